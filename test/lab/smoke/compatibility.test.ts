// Each stack in test/fixtures has the state and stack file of a real cluster, as one release wrote them. No host runs.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { RecordedCloud } from "../support/fixtures/recorded-cloud";
import { FIXTURES } from "../support/fixtures/recorder";
import { copyCheckout, lab, reportOn, Stack } from "../support/stack";

const STACKS = fs.readdirSync(FIXTURES).filter((name) => fs.existsSync(path.join(FIXTURES, name, "state.json")));

/** Deleting these touches no host that the stack still has. The `migration` suite shows that on a running cluster. */
const OF_ONE_NODE = /^delete .*:(Node|HostPreparation|Member|DistributionMember)::/;

let cloud: RecordedCloud | undefined;

async function openFixture(name: string) {
  const folder = await copyCheckout(name);
  fs.cpSync(path.join(FIXTURES, name), folder, { recursive: true });
  await cloud?.stop();
  cloud = new RecordedCloud(folder);
  await cloud.start();
  const stack = await Stack.open(name, folder, cloud.environment);
  await stack.pulumi("stack", "import", "--file", "state.json");
  return stack;
}

async function previewOf(stack: Stack) {
  const { code, stdout, output } = await stack.attempt(["preview", "--json"]);
  if (code !== 0) throw new Error(`pulumi preview failed:\n${output.slice(-4000)}`);
  return stdout;
}

const changesIn = (preview: string): string[] =>
  JSON.parse(preview)
    .steps.filter(({ op }) => op !== "same")
    .map(({ op, urn }) => `${op} ${urn}`);

/** Of Magnum, the groups and their servers. */
function nodesOf(name: string): string[] {
  const { resources } = JSON.parse(fs.readFileSync(path.join(FIXTURES, name, "state.json"), "utf8")).deployment;
  const { nodes = [], nodeGroups = {} } = resources.find(({ type }) => type === "pulumi:pulumi:Stack").outputs;
  const servers = Object.values<{ servers: object[] }>(nodeGroups).flatMap((group) => group.servers);
  return [...nodes, ...servers].map((node) => node.name).concat(Object.keys(nodeGroups));
}

async function nodesInReport(name: string, preview: string) {
  const { code, stdout, output } = await reportOn(preview, "--fail-on-destructive");
  if (code !== 0) throw new Error(`kubestead report failed:\n${output}`);
  // The picture also draws the nodes that stay as they are.
  const words = stdout.replace(/```mermaid[^]*?```/, "").split(/[^\w-]+/);
  return nodesOf(name).filter((node) => words.includes(node));
}

beforeAll(() => Promise.all([lab.installPlugin("command"), lab.installPlugin("openstack")]));

afterAll(() => cloud?.stop());

describe.each(STACKS)("what %s stored", (name) => {
  let preview: string;

  beforeAll(async () => {
    preview = await previewOf(await openFixture(name));
  });

  test("plans no disruption", async () => {
    const losses = changesIn(preview).filter((change) => /^\S*(delete|replace)/.test(change));
    expect(losses.filter((change) => !OF_ONE_NODE.test(change))).toEqual([]);
    expect(nodesOf(name)).not.toEqual([]);
    expect(await nodesInReport(name, preview)).toEqual([]);
  });

  test("changes only what kubestead keeps for itself", () => {
    const bookkeeping =
      /^(create .*:(BackupSchedule|CloudServices|Departures|Firewall|Intent|Ledger|Members|OtherMachines|Owner|Preparations|Protection|Releases|Rollout|Settings|VmInventory|Magnum(Roster|Lifetime|Upgrade))|update .*:(Readiness|InService|BackupSchedule))::/;
    expect(changesIn(preview).filter((change) => !bookkeeping.test(change) && !OF_ONE_NODE.test(change))).toEqual([]);
    expect(JSON.parse(preview).changeSummary.same).toBeGreaterThan(3);
  });
});

test("an edit to a stored cluster does name its nodes", async () => {
  const name = "cf2c6d6-adopted";
  const stack = await openFixture(name);
  const settings = parse(fs.readFileSync(stack.file, "utf8")).config["kubestead:cluster"];
  settings.kubernetes.kubelet.maxPods += 1;
  stack.write(settings);
  expect(await nodesInReport(name, await previewOf(stack))).toEqual(["cp1", "cp2", "cp3", "w1"]);
});

test("`up --target` of a node's old resources does not take the cluster's own with them", async () => {
  const stack = await openFixture("cf2c6d6-three-control-planes");
  const { stdout } = await stack.attempt(["preview", "--json", "--target", "**::cluster/cp1", "--target-dependents"]);
  expect(JSON.parse(stdout).changeSummary.same).toBeGreaterThan(10);
  expect(changesIn(stdout).filter((change) => change.startsWith("delete") && !OF_ONE_NODE.test(change))).toEqual([]);
});
