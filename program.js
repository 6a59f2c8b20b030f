module.exports = require("./entry/compile").load("index");
