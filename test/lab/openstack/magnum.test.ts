import { until } from "../../../lab/processes";
import { BareApiServer } from "../../../lab/services/bare-api-server";
import { Kubectl } from "../support/cluster";
import { leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { copyExample, DESTROY, lab, type Stack, storedState } from "../support/stack";

const template = {
  image: "fedora-coreos",
  externalNetwork: "public",
  flavor: "small",
  controlPlaneFlavor: "medium",
  dockerVolume: "5Gi",
  labels: { tier: "normal", site: "lab" },
};
const big = { flavor: "large", dockerVolume: "60Gi", labels: { tier: "big", gpu: "yes" } };
let stack: Stack;
let api: BareApiServer | undefined;
let kubectl: Kubectl;
/** The cluster has an API only while a test runs one for it. */
let allowUndrained = true;

function write(nodeGroups: object, changes = {}) {
  const network = { cidr: "10.30.0.0/24", mtu: 1400, external: "public" };
  stack.write({
    name: "coe",
    magnum: { cloud: "demo", template, network, drain: { timeoutSeconds: 8 }, allowUndrained, nodeGroups, ...changes },
  });
}

async function apply(nodeGroups: object) {
  write(nodeGroups);
  await stack.up();
  await stack.expectNoChanges();
  return (await stack.outputs()).nodeGroups;
}

const group = (name: string) => os("coe", "nodegroup", "show", "coe", name);
const servers = async (part: string) => (await os("server", "list")).filter(({ Name }) => Name.includes(part));

/** Heat's templates put every volume in the default zone, and the lab's Nova attaches none across zones. */
const setSecondZone = (flag: string) =>
  lab.cloud.clientBatch(
    "admin",
    ["compute4", "compute5"].map((host) => ["compute", "service", "set", flag, host, "nova-compute"]),
  );

beforeAll(async () => {
  await startCloud();
  await setSecondZone("--disable");
  stack = await openCloudStack("magnum");
});

afterAll(() => Promise.all([api?.stop(), setSecondZone("--enable")]));

test("a cluster is made with a big-worker group", async () => {
  write({ "big-worker": { ...big, max: 1 } });
  // The OpenStack provider can ask for a new cluster before Magnum has stored it. The next run then finds it.
  await stack
    .up()
    .catch((error) => expect(error.message).toMatch(/unexpected state 'DELETE_COMPLETE'|become ready: .* got 400/));
  const { "big-worker": made } = await apply({ "big-worker": { ...big, max: 1 } });
  expect(await group("big-worker")).toMatchObject({
    flavor_id: "large",
    docker_volume_size: 60,
    node_count: 1,
    stack_id: made.stackId,
  });
  expect(made).toMatchObject({ labelsAdded: { gpu: "yes" }, labelsOverridden: { tier: "normal" }, labelsSkipped: {} });
  expect(made.serverIds).toEqual((await servers("big-worke")).map(({ ID }) => ID));
  expect(made.servers[0].address).toMatch(/^10\.30\.0\./);
  expect(made.addresses).toHaveLength(1);
  expect((await os("network", "show", "coe")).mtu).toBe(1400);
  expect(storedState() + stack.log).not.toMatch(/client-key-data|PRIVATE KEY/);
});

test("it grows from 1 to 2 past its old maximum, while the default workers go to 0", async () => {
  await apply({ "big-worker": { ...big, count: 2, min: 2, max: 4 }, "default-worker": { count: 0 } });
  expect(await group("big-worker")).toMatchObject({ node_count: 2, min_node_count: 2, max_node_count: 4 });
  expect(await servers("big-worke")).toHaveLength(2);
  expect((await group("default-worker")).node_count).toBe(0);
});

test("an unknown node, an immutable field and a change to the cluster are refused, and nothing changes", async () => {
  const before = await group("big-worker");
  write({ "big-worker": { ...big, count: 1, remove: ["no-such-node"] } });
  expect(await stack.failingUp()).toContain("cannot remove no-such-node, which is not in the group");
  write({ "big-worker": { ...big, flavor: "small", count: 2 } });
  expect(await stack.failing("preview")).toContain("Magnum cannot change a group's flavor");
  write({ "big-worker": { ...big, count: 2 } }, { labels: { late: "yes" } });
  expect(await stack.failing("preview")).toContain("labels cannot change");
  expect(await group("big-worker")).toEqual(before);
});

test("without consent, no server is removed while the API does not answer", async () => {
  write({ "big-worker": { ...big, count: 1 } }, { allowUndrained: false });
  const [, newer] = (await stack.outputs()).nodeGroups["big-worker"].servers;
  expect(await stack.pulumi("preview")).toContain(`${newer.name} will be drained and removed`);
  expect(await stack.failingUp()).toContain("set magnum.allowUndrained");
  expect(await servers("big-worke")).toHaveLength(2);
});

test("the kubeconfig opens a real API server that has a certificate from Magnum", async () => {
  api = new BareApiServer(lab, new URL((await stack.outputs()).endpoint).hostname);
  await api.start(async (request) => ({
    certificate: await lab.cloud.client("demo", ["coe", "ca", "sign", "coe", request]),
    ca: await lab.cloud.client("demo", ["coe", "ca", "show", "coe"]),
  }));
  allowUndrained = false;
  kubectl = await Kubectl.of(stack);
  for (const { Name: name } of await servers("big-worke"))
    await kubectl.apply({ apiVersion: "v1", kind: "Node", metadata: { name } });
  expect(await kubectl.nodeNames()).toHaveLength(2);
});

test("it shrinks by naming the older node, which must be drained first", async () => {
  const [older, newer] = (await stack.outputs()).nodeGroups["big-worker"].servers;
  expect(older.name).toMatch(/node-0$/);
  const spec = { nodeName: older.name, containers: [{ name: "app", image: "app" }] };
  await kubectl.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "loose" }, spec });
  const groups = { "big-worker": { ...big, count: 1, remove: [older.name] } };
  write(groups);
  expect(await stack.failingUp()).toContain("default/loose has no controller");
  expect(await servers("big-worke")).toHaveLength(2);

  const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "app", uid: "1", controller: true }];
  await kubectl.run("patch", "pod", "loose", "-p", JSON.stringify({ metadata: { ownerReferences } }));
  // Killed once Magnum has the request, so the next run finds the named server gone. Its log tells that at once,
  // where the client can take longer to answer than the resize takes.
  const resizes = () => lab.cloud.log("magnum").split("/actions/resize").length;
  const earlier = resizes();
  await stack.killUp(/resizing to 1/, () => until("the request", 60, () => resizes() > earlier));
  await until("the server to go", 300, async () => (await servers("big-worke")).length === 1);
  await apply(groups);
  expect((await servers("big-worke")).map(({ ID }) => ID)).toEqual([newer.id]);
  expect(stack.log).toContain(`${older.name}: draining 1 pod`);
});

test("it is suspended, resumed, and resized to zero while suspended", async () => {
  const cordoned = async () => (await kubectl.get("node", (await servers("big-worke"))[0].Name)).spec.unschedulable;
  const { "big-worker": asleep } = await apply({ "big-worker": { ...big, suspended: true } });
  expect((await os("stack", "show", asleep.stackId)).stack_status).toBe("SUSPEND_COMPLETE");
  expect([(await servers("big-worke"))[0].Status, await cordoned()]).toEqual(["SUSPENDED", true]);

  await apply({ "big-worker": big });
  expect([(await servers("big-worke"))[0].Status, await cordoned()]).toEqual(["ACTIVE", undefined]);

  await lab.cloud.client("demo", ["stack", "suspend", "--wait", asleep.stackId]);
  await apply({ "big-worker": { ...big, count: 0 } });
  expect(await group("big-worker")).toMatchObject({ node_count: 0, status: "UPDATE_COMPLETE", max_node_count: null });
  expect(await servers("big-worke")).toEqual([]);
  await api?.stop();
  allowUndrained = true;
});

test("three groups in one up all succeed, as big-worker is deleted", async () => {
  const groups = await apply({
    one: {},
    two: { count: 0, labels: { only: "this" }, mergeLabels: false },
    three: { count: 0, role: "ingress" },
  });
  const listed = await os("coe", "nodegroup", "list", "coe");
  expect(listed.map(({ name }) => name).sort()).toEqual(["default-master", "default-worker", "one", "three", "two"]);
  expect(listed.filter(({ status }) => !status.endsWith("_COMPLETE"))).toEqual([]);
  expect(groups.two.labelsSkipped).toEqual(template.labels);
});

test("a rebuild brings the new group up before the old one goes, and a failure gives Magnum's and Heat's reasons", async () => {
  const others = {
    two: { count: 0, labels: { only: "this" }, mergeLabels: false },
    three: { count: 0, role: "ingress" },
  };
  write({ ...others, one: { dockerVolume: "20000Gi", rebuild: 1 } });
  expect(await stack.failingUp()).toMatch(/one-r1: CREATE_FAILED.*Magnum: .*Heat: .*quota/is);
  expect(await servers("-one-")).toHaveLength(1);

  stack.log = "";
  await apply({ ...others, one: { flavor: "medium", rebuild: 1 } });
  expect(stack.log).toMatch(/one-r1: making.*one: deleting/s);
  expect((await servers("-one-")).map(({ Flavor }) => Flavor)).toEqual(["medium"]);
});

test("a new template upgrades the control plane and then each group, and status shows them", async () => {
  Object.assign(template.labels, { kube_tag: "v1.37.3" });
  stack.log = "";
  await apply({ one: { flavor: "medium", rebuild: 1 } });
  expect(stack.log).toMatch(/coe: upgrading to the template.*one-r1: upgrading to the template/s);
  expect((await group("one-r1")).labels.kube_tag).toBe("v1.37.3");
  expect((await stack.kubestead("status")).stdout).toMatch(/on the heat driver[^]*one-r1 +worker +UPDATE_COMPLETE +1/);
});

test("another program adopts a group of the existing cluster, and leaves its size to the autoscaler", async () => {
  const isDone = async () =>
    /COMPLETE/.test((await group("batch")).status) &&
    /COMPLETE/.test((await os("coe", "cluster", "show", "coe")).status);
  await lab.cloud.client("demo", [
    "coe",
    "nodegroup",
    "create",
    "coe",
    "batch",
    "--flavor",
    "medium",
    "--node-count",
    "0",
  ]);
  await until("the group", 300, isDone);
  const other = await openCloudStack("adopter", await copyExample("magnum-components"), { OS_CLOUD: "demo" });
  other.writeConfig({ "magnum-components:cluster": "coe" });
  await other.up();
  expect(await group("batch")).toMatchObject({ node_count: 0, max_node_count: 10 });
  await other.expectNoChanges("--refresh");
  await other.destroy();
  expect((await os("coe", "nodegroup", "list", "coe")).map(({ name }) => name)).not.toContain("batch");
});

test("a refresh finds nothing; destroy asks for a drain of one group, but not of the whole cluster", async () => {
  allowUndrained = false;
  write({ one: { flavor: "medium", rebuild: 1 } });
  await stack.up("--refresh");
  await stack.expectNoChanges();

  expect(await stack.failing(...DESTROY, "--target", "**/one-r1", "--target-dependents")).toContain("allowUndrained");
  expect(await servers("-one-")).toHaveLength(1);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
