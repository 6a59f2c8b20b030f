// A plain `require`, so that Node can see the names for an `import`.
require("./compile").compile();
module.exports = require("../dist/components/index.js");
