#!/usr/bin/env node
require("./compile").load("cli/main");
