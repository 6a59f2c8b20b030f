import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { debian } from "../../../lab/build/debian";
import { GATEWAY } from "../../../lab/network";
import { CHECKOUT } from "../../../lab/paths";
import { run } from "../../../lab/processes";
import { openCloudStack, startCloud } from "../support/openstack";
import { copyExample, devSettings, lab, type Stack } from "../support/stack";

const EXAMPLES = path.join(CHECKOUT, "examples");
const files = fs.readdirSync(EXAMPLES, { recursive: true }).filter((file) => /Pulumi\.\w+\.yaml$/.test(`${file}`));
// Pulumi always makes providers, and refuses to unless their parents and inputs are targets too.
const PARENTS_OF_PROVIDERS = ["index:Cluster", "openstack:Fleet", "openstack:Cloud"];
let stack: Stack;

/** The example's bundle, from the lab's servers. */
async function makeBundle(settings) {
  const key = fs.readFileSync(path.join(await debian("trixie"), "repository/key.asc"), "utf8");
  lab.upstream.publish({ "debian/trixie": path.join(await debian("trixie"), "repository") });
  settings.sources = {
    ...devSettings().sources,
    apt: [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key }],
  };
  settings.offline.images = [];
  stack.write(settings);
  await run(lab.network.inside([process.execPath, "entry/cli.js", "bundle", "create", stack.file]), {
    cwd: stack.folder,
    env: await lab.environment(),
  });
}

beforeAll(async () => {
  await Promise.all([
    startCloud(),
    lab.installPlugin("kubernetes"),
    lab.installPlugin("command"),
    lab.installPlugin("random"),
  ]);
  stack = await openCloudStack("examples");
  fs.writeFileSync(path.join(stack.folder, "pull-secret.json"), '{"auths":{"registry.example":{"auth":"eDp5"}}}');
});

test.each(files)("%s can be previewed, and left unmade by --target", async (file) => {
  const settings = parse(fs.readFileSync(path.join(EXAMPLES, file), "utf8").replace("mycloud", "demo")).config[
    "kubestead:cluster"
  ];
  if (settings.offline) await makeBundle(settings);
  stack.write(settings);
  expect(await stack.preview()).toContainEqual(
    expect.stringMatching(/^create (Members|ExistingCluster|MagnumNodeGroup|OpenShiftCheck)/),
  );
  stack.write({ ...settings, addons: undefined, passwords: undefined });
  await stack.up(...PARENTS_OF_PROVIDERS.map((type) => `--target=**:${type}::cluster`));
  expect(await stack.read("stack", "export")).not.toContain("pulumi-nodejs:dynamic/");
  await stack.destroy();
});

test.each(["other-clusters", "openshift-component"])("the program %s can be previewed", async (name) => {
  const program = await openCloudStack(name, await copyExample(name));
  fs.copyFileSync(path.join(stack.folder, "pull-secret.json"), path.join(program.folder, "pull-secret.json"));
  program.writeConfig({ "openstack:cloud": "demo" });
  expect(await program.preview()).not.toEqual([]);
});

test("the policies judge OpenStack's own resources", async () => {
  const settings = parse(
    fs.readFileSync(path.join(EXAMPLES, "nova/Pulumi.prod.yaml"), "utf8").replace("mycloud", "demo"),
  ).config["kubestead:cluster"];
  stack.write(settings);
  await stack.pulumi("preview", "--policy-pack", "policies");
  settings.openstack.allowFrom = ["0.0.0.0/0"];
  settings.pools.control.antiAffinity = "none";
  stack.write(settings);
  const { output } = await stack.attempt(["preview", "--policy-pack", "policies"]);
  for (const problem of [
    "SSH is open to the world",
    "the API is open to the world",
    "prod-control-1 is in no anti-affinity group",
  ])
    expect(output).toContain(problem);
});
