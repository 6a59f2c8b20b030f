// What only the real engine can show of previews and renames. No host is contacted.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { parse, stringify } from "yaml";
import { pulumiFolders } from "../../../lab/build/go-programs";
import { CHECKOUT } from "../../../lab/paths";
import { attempt, run } from "../../../lab/processes";
import { reportOn, UP } from "../support/stack";

let folder: string;
const inProject = (...parts: string[]) => path.join(folder, ...parts);

async function pulumi(args: string[], program: object = {}, variables = {}) {
  const env = {
    PATH: [...(await pulumiFolders()), process.env.PATH].join(path.delimiter),
    PULUMI_HOME: inProject("home"),
    PULUMI_BACKEND_URL: `file://${folder}`,
    PULUMI_CONFIG_PASSPHRASE: "test",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    CHECKOUT,
    PROGRAM: JSON.stringify(program),
    ...variables,
  };
  fs.writeFileSync(inProject("deeds"), "");
  const result = await attempt(["pulumi", "--non-interactive", "--color=never", ...args], { cwd: folder, env });
  const deeds = new Set(fs.readFileSync(inProject("deeds"), "utf8").split("\n").filter(Boolean));
  return { ...result, failed: result.code !== 0, deeds: [...deeds].sort() };
}

async function succeeding(args: string[], program?: object, variables?: object) {
  const result = await pulumi(args, program, variables);
  if (result.failed) throw new Error(result.output);
  return result;
}

async function report(program?: object, flags: string[] = [], variables?: object) {
  const { stdout } = await pulumi(["preview", "--json", ...flags], program, variables);
  return reportOn(stdout);
}

async function openProject(main: string) {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-stubbed-"));
  fs.mkdirSync(inProject("hosts"));
  fs.cpSync(path.join(__dirname, "stubbed-hosts/provider.js"), inProject("node_modules/kubestead/provider.js"));
  fs.symlinkSync(path.join(CHECKOUT, "node_modules/@pulumi"), inProject("node_modules/@pulumi"));
  fs.copyFileSync(path.join(CHECKOUT, "Pulumi.yaml"), inProject("Pulumi.yaml"));
  fs.writeFileSync(inProject("package.json"), "{}");
  fs.writeFileSync(inProject("program.js"), `module.exports = require(${JSON.stringify(main)});`);
  await succeeding(["stack", "init", "prod"]);
}

async function editState(edit: (resources) => unknown[]) {
  const state = JSON.parse((await succeeding(["stack", "export"])).stdout);
  state.deployment.resources = edit(state.deployment.resources);
  fs.writeFileSync(inProject("edited.json"), JSON.stringify(state));
  await succeeding(["stack", "import", "--file", "edited.json"]);
}

const stoppedBy = (text: string) => ({ failed: true, output: expect.stringContaining(text), deeds: [] });
const aliasIn = ({ stdout }) => JSON.parse(/`aliases: (\[.*\])`/.exec(stdout)[1]);

beforeAll(() => run([process.execPath, "entry/compile.js"], { cwd: CHECKOUT }));

test("the report on a stack file with secrets has the old and new values, and no secret", async () => {
  await openProject(path.join(CHECKOUT, "program.js"));
  const file = inProject("Pulumi.prod.yaml");
  const { encryptionsalt } = parse(fs.readFileSync(file, "utf8"));
  const write = async (maxPods: number, password: string) => {
    const nodes = [
      { name: "cp1", address: "192.0.2.11", role: "both" },
      { name: "node01.datacenterberlin", address: "192.0.2.21", role: "worker" },
    ];
    const kubernetes = { version: "1.37.3", endpoint: { host: "api.example.org" }, kubelet: { maxPods } };
    const cluster = { name: "edge", kubernetes: { ...kubernetes, allowApiDowntime: true }, hosts: { nodes } };
    fs.writeFileSync(file, stringify({ encryptionsalt, config: { "kubestead:cluster": cluster } }));
    await succeeding(["config", "set", "--secret", "--path", "cluster.hosts.ssh.password", password]);
  };
  await write(110, "hunter2");
  await succeeding(UP);
  expect((await report()).stdout.trim()).toBe("### `prod`: no changes");

  await write(200, "hunter3");
  const { stdout } = await report();
  expect(stdout).toContain("Restarted in turn (2): `cp1`, `node01.datacenterberlin`");
  expect(stdout).toContain("- `hosts.ssh.password`: `[secret]` to `[secret]`");
  expect(stdout).toContain("- `kubernetes.kubelet.maxPods`: `110` to `200`");
  expect(stdout + (await succeeding(["stack", "export"])).stdout).not.toContain("hunter");
  fs.rmSync(folder, { recursive: true });
});

describe.each(["kubeadm", "k3s"])("a program with a %s cluster", (distribution) => {
  let saved: string;
  beforeAll(async () => {
    await openProject(path.join(__dirname, "stubbed-hosts/components.js"));
    await succeeding(UP, { distribution });
    saved = `${folder}.saved`;
    fs.cpSync(folder, saved, { recursive: true });
  });
  afterEach(() => {
    fs.rmSync(folder, { recursive: true });
    fs.cpSync(saved, folder, { recursive: true });
  });
  afterAll(() => [folder, saved].forEach((each) => fs.rmSync(each, { recursive: true })));

  test("names a node that is given to no cluster, and no other", async () => {
    const { output } = await succeeding(["preview"], { distribution }, { FORGOTTEN: "w9" });
    expect(new Set(output.match(/The node \w+ is in no cluster/g))).toEqual(new Set(["The node w9 is in no cluster"]));
  });

  test("needs no alias for a renamed node", async () => {
    const program = { distribution, worker: "batch" };
    expect((await report(program)).stdout).not.toContain("`w1`");
    expect((await succeeding(UP, program)).deeds).toEqual([]);
  });

  test.each(["edge", undefined])("stops a renamed cluster whose clusterName is %s", async (clusterName) => {
    const program = { distribution, cluster: "site", clusterName };
    const reported = await report(program);
    expect(reported.code).toBe(1);
    expect(await pulumi(UP, program)).toMatchObject(stoppedBy("is new to this stack's state"));
    const aliased = { ...program, clusterName: "edge", aliases: { site: aliasIn(reported) } };
    expect((await succeeding(UP, aliased)).deeds).toEqual([]);
  });

  test("resets no host of a renamed cluster with --continue-on-error", async () => {
    const result = await pulumi([...UP, "--continue-on-error"], { distribution, cluster: "site" });
    expect(result).toMatchObject(stoppedBy("is new to this stack's state"));
  });

  test("takes its hosts back after its state was lost", async () => {
    await editState(() => []);
    expect(await pulumi(UP, { distribution })).toMatchObject(stoppedBy("KUBESTEAD_RECLAIM_CLUSTER=edge"));
    const { deeds } = await succeeding(UP, { distribution }, { KUBESTEAD_RECLAIM_CLUSTER: "edge" });
    expect(deeds).toEqual(["create cp1", "create w1"]);
  });

  test("still removes a node, and destroys the cluster", async () => {
    const program = { distribution, worker: "" };
    expect((await succeeding(UP, program)).deeds).toEqual(["reset w1"]);
    expect((await succeeding(["destroy", "--yes", "--run-program"], program)).deeds).toEqual(["reset cp1"]);
  });

  test("names a host that a refresh could not ask, and one that joins again", async () => {
    fs.rmSync(inProject("hosts/w1"));
    const { code, stdout } = await report({ distribution }, ["--refresh"], { SWITCHED_OFF: "cp1" });
    expect(code).toBe(1);
    expect(stdout).toMatch(/Could not be checked\*\*\n\n- `cp1: it is off.`[^]*Joining \(1\): `w1`/);
    expect(stdout).not.toMatch(/removed|alias/);
  });
});
