// Builds a real cluster of one node, and keeps what this release stored for it as test/fixtures/NAME.
import * as fs from "node:fs";
import * as path from "node:path";
import { CHECKOUT } from "../../lab/paths";
import { run } from "../../lab/processes";
import { merge } from "../../model/objects";
import { devSettings, lab, Stack } from "./support/stack";

const solo = lab.node({ name: "solo", number: 61 });

// Certificates near their end would be due for renewal, and the preview would not be empty.
const CENTURY = "876000h";
const SETTINGS = {
  kubernetes: {
    endpoint: { virtualIp: "10.77.0.60" },
    kubeadm: { cluster: { certificateValidityPeriod: CENTURY, caCertificateValidityPeriod: CENTURY } },
    ...{ backup: {}, encryptSecrets: true, auditLog: {} },
  },
  hosts: { nodes: [{ name: solo.name, address: solo.address, role: "both" }] },
  // A bundle that serves nothing is small enough for git.
  offline: { bundle: "site.bundle", platforms: [{ os: "debian-13" }], serve: [], manifests: ["app.yaml"] },
  patching: { revision: "1" },
  hooks: { afterCluster: { nodes: { run: "kubectl get nodes" } } },
};

/** Pulumi notes where in the recording machine's files each resource was declared. */
const withoutPaths = (state: string) =>
  JSON.stringify(JSON.parse(state), (key, value) => (/^(sourcePosition|stackTrace)$/.test(key) ? undefined : value), 1);

async function record(name: string) {
  await lab.down();
  await lab.up();
  await Promise.all([solo.powerOn(), lab.installPlugin("command")]);
  const stack = await Stack.open(name);
  stack.write(merge(devSettings(), SETTINGS));
  fs.writeFileSync(path.join(stack.folder, "app.yaml"), "kind: ConfigMap\n");
  const create = [process.execPath, "entry/cli.js", "bundle", "create", stack.file] as const;
  await run(lab.network.inside(create), { cwd: stack.folder, env: await lab.environment() });
  await stack.up();

  const folder = path.join(CHECKOUT, "test/fixtures", name);
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, "state.json"), withoutPaths(await stack.read("stack", "export")));
  for (const file of [stack.file, path.join(stack.folder, "site.bundle")])
    fs.copyFileSync(file, path.join(folder, path.basename(file)));
}

const [name = ""] = process.argv.slice(2);
if (!/^[a-z][a-z-]*$/.test(name) || fs.existsSync(path.join(CHECKOUT, "test/fixtures", name))) {
  console.error("Usage: npx tsx test/lab/record-fixture.ts NAME, with a new name in lower case");
  process.exit(1);
}
process.umask(0o022);
void record(name).finally(() => lab.down());
