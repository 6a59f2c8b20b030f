require("./compile").load("policies/pack");
