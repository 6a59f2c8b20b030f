const js = require("@eslint/js");
const typescript = require("typescript-eslint");

/** Imports point only down this list. */
const LAYERS = ["cli", "policies", "components", "providers", "operations", "clients", "model"];
const IO_MODULES = {
  regex: "^(node:)?(fs|child_process|net|tls|http|https|dns)(/.*)?$",
  message: "No I/O here.",
};

function restrict(files, folders, mayDoIo) {
  const upward = { regex: `^(\\.\\.?/)+(${[...folders, "lab", "test"].join("|")})(/|$)`, message: "Import downward." };
  return {
    files,
    rules: { "no-restricted-imports": ["error", { patterns: mayDoIo ? [upward] : [upward, IO_MODULES] }] },
  };
}

const globals = ["require", "module", "exports", "process", "console", "__dirname"];

module.exports = typescript.config(
  { ignores: ["dist/", "dist.*/", "entry/library.d.ts"] },
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "writable"])) } },
  { files: ["test/**/*.ts"], extends: [typescript.configs.recommended] },
  {
    files: ["**/*.ts"],
    ignores: ["test/**"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "tsconfig.check.json", tsconfigRootDir: __dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "VariableDeclarator[id.type=ArrayPattern] > ArrayExpression.init:not(:has(> SpreadElement))",
          message: "Declare each on its own line.",
        },
        { selector: "ObjectExpression > SpreadElement > ObjectExpression", message: "Write each key on its own line." },
      ],
      "no-nested-ternary": "error",
      "@typescript-eslint/no-non-null-assertion": "error",
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }],
    },
  },
  restrict(["index.ts"], [], false),
  ...LAYERS.map((layer, index) =>
    restrict([`${layer}/**/*.ts`], LAYERS.slice(0, index), layer === "cli" || layer === "clients"),
  ),
);
