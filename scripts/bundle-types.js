// Writes the published types as one file that needs no package but Pulumi's SDK, under any compiler settings.
const fs = require("node:fs");
const path = require("node:path");
const { rollup } = require("rollup");
const { dts } = require("rollup-plugin-dts");

const ROOT = path.resolve(__dirname, "..");

/** Without the optional package, its `Provider` is then `any` and no error. */
const excuseOptional = (code) => code.replace(/^import .* from '@pulumi\/kubernetes';$/m, "// @ts-ignore\n$&");

async function bundleTypes() {
  const bundle = await rollup({
    input: path.join(ROOT, "dist/components/index.d.ts"),
    external: [/^@pulumi\//, /^node:/],
    plugins: [dts({ respectExternal: true })],
    onwarn: () => undefined,
  });
  const { output } = await bundle.generate({ format: "es" });
  const license = fs.readFileSync(path.join(ROOT, "node_modules/zod/LICENSE"), "utf8");
  const notice = `/*\nThis file includes the types of zod, under this license:\n\n${license}*/\n`;
  fs.writeFileSync(path.join(ROOT, "entry/library.d.ts"), notice + excuseOptional(output[0].code));
}

void bundleTypes();
