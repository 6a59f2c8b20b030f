module.exports = require("./compile").load("providers/dispatch");
