// Keeps dist/ in step with the sources. Pulumi starts dynamic providers in plain Node, so they must be compiled, and
// every way into kubestead passes through here so that none runs stale code.
const { execFileSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const nodeModule = require("node:module");
const os = require("node:os");
const path = require("node:path");

const ROOT = path.resolve(__dirname, "..");
const DIST = path.join(ROOT, "dist");
const TSCONFIG = path.join(ROOT, "tsconfig.json");
const STAMP = "sources.sha256";

function filesBelow(place) {
  if (!fs.statSync(path.join(ROOT, place)).isDirectory()) return [place];
  const names = fs.readdirSync(path.join(ROOT, place)).filter((name) => !name.startsWith("."));
  return names.sort().flatMap((name) => filesBelow(`${place}/${name}`));
}

function hashOfSources() {
  const hash = createHash("sha256");
  for (const file of ["tsconfig.json", ...require(TSCONFIG).include].flatMap(filesBelow)) {
    hash.update(`${file}\0`).update(fs.readFileSync(path.join(ROOT, file)));
  }
  return hash.digest("hex");
}

function isBuiltFrom(hash) {
  const stamp = path.join(DIST, STAMP);
  return fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === hash;
}

function compile() {
  // An installed package has no sources.
  if (!fs.existsSync(TSCONFIG)) return;
  const hash = hashOfSources();
  if (isBuiltFrom(hash)) return;

  const scratch = fs.mkdtempSync(`${DIST}.`);
  const fresh = `${scratch}.new`;
  try {
    const tsc = [require.resolve("typescript/bin/tsc"), "-p", TSCONFIG, "--noCheck", "--outDir", fresh];
    execFileSync(process.execPath, tsc, { stdio: ["ignore", 2, 2] });
    fs.writeFileSync(path.join(fresh, STAMP), hash);
    if (isBuiltFrom(hash)) return;
    if (fs.existsSync(DIST)) fs.renameSync(DIST, path.join(scratch, "old"));
    fs.renameSync(fresh, DIST);
  } catch (error) {
    // Another process may have got there first.
    if (!isBuiltFrom(hash)) throw error;
  } finally {
    for (const folder of [scratch, fresh]) fs.rmSync(folder, { recursive: true, force: true });
  }
}

exports.compile = compile;

exports.load = (name) => {
  compile();
  // Node has a compile cache from 22 on. Its default folder is in /tmp, where another user could plant code.
  nodeModule.enableCompileCache?.(path.join(os.homedir(), ".cache/kubestead/compile"));
  const loaded = require(path.join(DIST, name));
  // Node writes it at exit, but Pulumi kills a provider.
  nodeModule.flushCompileCache?.();
  return loaded;
};

if (require.main === module) compile();
