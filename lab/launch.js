// Plain JavaScript, because it runs before anything is installed.
const fs = require("node:fs");

function obstacle() {
  if (process.platform !== "linux") return "The lab needs Linux: its hosts are systemd-nspawn containers.";
  if (process.getuid() !== 0) return "The lab needs root, to make network namespaces and containers.";
  if (!fs.existsSync("/usr/bin/apt-get")) return "The lab needs Debian or Ubuntu: it installs its tools with apt.";
  return undefined;
}

if (obstacle() !== undefined) {
  console.error(`${obstacle()} Run it as root on a disposable Debian or Ubuntu machine.

Without the lab you can still:
  npm test                                  lint, types and unit tests
  npx kubestead check Pulumi.dev.yaml       validate a stack file and print its layout (after npm ci)
  pulumi up                                 build a cluster on your own hosts, as README.md describes`);
  process.exit(1);
}

require("../scripts/install");
require("tsx/cjs");
require("./cli.ts");
