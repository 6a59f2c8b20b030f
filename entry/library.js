module.exports = require("./compile").load("components");
