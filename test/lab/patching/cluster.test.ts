import * as path from "node:path";
import { DEV_NODES } from "../../../lab/dev";
import { until } from "../../../lab/processes";
import { AptSuite } from "../../../lab/services/apt-suite";
import type { Kubectl } from "../support/cluster";
import { Longhorn } from "../support/longhorn";
import { runningCluster } from "../support/running-cluster";
import { sampling } from "../support/sampling";
import { devSettings, lab, Stack, UP } from "../support/stack";
import { expectHandoverResetsConnections } from "../support/virtual-ip";

const hosts = DEV_NODES.slice(0, 4).map((spec) => lab.node(spec));
const [cp1, cp2, cp3, w1] = hosts;
const updates = new AptSuite(lab, "lab-updates");
const security = new AptSuite(lab, "lab-security");
const REBOOT = "touch /run/reboot-required";
const settings = devSettings();
let stack: Stack, kubectl: Kubectl, longhorn: Longhorn, service: string;
let revision = 0;

function revise(patching = {}, rules = {}) {
  const kubernetes = { ...settings.kubernetes, ...rules };
  stack.write({ ...settings, kubernetes, patching: { revision: `r${++revision}`, hold: ["held-*"], ...patching } });
}
const bootIds = () => Promise.all(hosts.map((host) => host.shell("cat /proc/sys/kernel/random/boot_id")));
const versionOf = (host, name: string) => host.shell(`dpkg-query -W -f '\${Version}' ${name}`);
const historyOf = async (name: string) =>
  JSON.parse((await stack.kubestead("history", "--json")).stdout).filter(({ node }) => node === name);
const outcomes = async () => (await stack.outputs()).patching;

beforeAll(async () => {
  for (const node of settings.hosts.nodes.slice(0, 3)) node.role = "both";
  // Patching has more to do with this containerd than with upstream's.
  settings.kubernetes.containerd.version = "distribution";
  ({ stack, kubectl } = await runningCluster(hosts, settings));
  service = await kubectl.serveWithBudget("web");

  for (const name of ["quiet", "loud", "held-back", "kubelet", "fragile"]) await updates.release(name, "1");
  await security.release("urgent", "1");
  const install = (host, names: string) =>
    host.shell(
      `printf '%s\\n' '${updates.sourceLine}' '${security.sourceLine}' >/etc/apt/sources.list.d/lab.list && apt-get update && apt-get install -y ${names}`,
    );
  await Promise.all([
    install(cp1, "loud"),
    install(cp2, "quiet urgent"),
    install(cp3, "held-back kubelet"),
    install(w1, "loud fragile"),
  ]);
});

afterAll(() => Promise.all([longhorn?.controller.stop(), lab.removeNodes()]));

test("status shows pending updates and a new kernel, and changes nothing", async () => {
  for (const name of ["quiet", "held-back", "kubelet"]) await updates.release(name, "2");
  await updates.release("loud", "2", REBOOT);
  const kernel = '/boot/vmlinuz-99.0-$(uname -r | sed "s/.*-//")';
  const lists = await cp2.shell(`touch ${kernel} && cat /var/lib/apt/lists/*Release | sha256sum`);
  const { nodes, etcd, drift } = JSON.parse((await stack.kubestead("status", "--json")).stdout);
  expect(nodes.map(({ updates }) => updates.map(({ name }) => name))).toEqual([
    ["loud"],
    ["quiet"],
    ["held-back"],
    ["loud"],
  ]);
  expect(nodes[1]).toMatchObject({
    state: "Ready",
    rebootDue: expect.stringContaining("kernel 99.0"),
    certificatesExpire: expect.any(String),
  });
  expect([etcd.filter(({ healthy }) => healthy).length, drift]).toEqual([3, []]);
  expect(await cp2.shell(`rm ${kernel} && cat /var/lib/apt/lists/*Release | sha256sum`)).toBe(lists);
});

test("only nodes with updates are touched, only some reboot, one is out at a time, and a Service answers", async () => {
  await cp2.shell("echo mine >/etc/quiet.conf");
  const before = await bootIds();
  revise({
    beforeDrain: ['echo "before $KUBESTEAD_NODE" >>/root/hooks'],
    afterReboot: ["echo 'after $(x)' >>/root/hooks"],
  });
  const calls = await sampling(
    () => cp3.shell(`curl -sf -m 3 http://${service}/`),
    () => sampling(() => kubectl.cordoned(), stack.up),
  );
  expect(calls.failures).toBe(0);
  expect(new Set(calls.result.values.map(String))).toEqual(new Set(["", "cp1", "cp2", "w1"]));
  expect((await bootIds()).map((id, index) => id !== before[index])).toEqual([true, false, false, true]);
  expect(await outcomes()).toMatchObject({
    cp1: { packages: [{ name: "loud", from: "1", to: "2" }], rebooted: true },
    cp2: { packages: [{ name: "quiet" }], rebooted: false },
    cp3: { packages: [], rebooted: false },
  });
  expect([await versionOf(cp3, "kubelet"), await versionOf(cp3, "held-back"), await versionOf(cp2, "quiet")]).toEqual([
    "1",
    "1",
    "2",
  ]);
  expect(await cp2.shell("cat /etc/quiet.conf")).toBe("mine");
  expect(await w1.shell("cat /root/hooks")).toBe("before w1\nafter $(x)");
  expect(await cp1.shell("apt-mark showhold")).toContain("containerd");
});

test("when the virtual IP moves, no node is left with a connection to its last holder", () =>
  expectHandoverResetsConnections(stack, settings.kubernetes.endpoint.virtualIp, hosts));

test("a second run does nothing, nor does a new revision", async () => {
  await stack.expectNoChanges();
  revise();
  expect(await stack.up()).not.toContain("draining");
});

test("as an existing cluster it takes security updates alone, inside the window, and keeps the user's cordon", async () => {
  await Promise.all([security.release("urgent", "2"), updates.release("quiet", "3"), kubectl.run("cordon", "cp2")]);
  const other = await Stack.open("existing");
  const nodes = [{ name: "cp2.example.com", address: "198.18.0.1", role: "worker", ssh: { host: cp2.address } }];
  const write = (patching: object) =>
    other.write({
      name: "theirs",
      existing: { kubeconfigFile: path.join(stack.folder, "kubeconfig") },
      hosts: { nodes },
      patching,
    });
  const hour = (ahead: number) => `${(new Date().getUTCHours() + 9 + ahead) % 24}:00`;
  write({ revision: "1", securityOnly: true, window: { start: hour(3), end: hour(4), timeZone: "Asia/Tokyo" } });
  expect(await other.failingUp()).toContain("not started, since the maintenance window is");
  write({ revision: "1", securityOnly: true, window: { start: hour(0), end: hour(2), timeZone: "Asia/Tokyo" } });
  await other.up();
  await other.destroy();
  expect([await versionOf(cp2, "urgent"), await versionOf(cp2, "quiet"), await kubectl.cordoned()]).toEqual([
    "2",
    "2",
    ["cp2"],
  ]);
  await Promise.all([kubectl.run("uncordon", "cp2"), cp2.shell("apt-mark hold quiet")]);
});

test("turning this stack's own cluster into an existing one is refused, since that would destroy it", async () => {
  stack.write({ ...settings, kubernetes: undefined, existing: { kubeconfigFile: "kubeconfig" } });
  expect(await stack.failingUp()).toContain("this stack built it");
  expect(await kubectl.readyNodes()).toHaveLength(4);
});

test("a run killed after the drain is finished by the next", async () => {
  await updates.release("fragile", "2", `sleep 6; ${REBOOT}`);
  revise();
  await stack.killUp(/w1: upgrading/, () => until("dpkg", 60, async () => (await versionOf(w1, "fragile")) === "2"));
  expect(await kubectl.cordoned()).toEqual(["w1"]);
  expect(await historyOf("w1")).toMatchObject([{ rebooted: true }, { packages: [] }, { isFinished: false }]);
  await stack.up();
  expect(await historyOf("w1")).toMatchObject([
    { revision: "r1", packages: [{ name: "loud", from: "1", to: "2" }], rebooted: true, isFinished: true },
    { revision: "r2", packages: [], rebooted: false, isFinished: true },
    { revision: "r3", packages: [{ name: "fragile", from: "1", to: "2" }], rebooted: true, isFinished: true },
  ]);
  expect(await kubectl.cordoned()).toEqual([]);
  expect((await outcomes()).w1).toMatchObject({ packages: [{ name: "fragile", to: "2" }], rebooted: true });
});

test("a budget that can never be met stops the roll, unless the pod selector spares its pod", async () => {
  await kubectl.serve("stubborn", "w1");
  await kubectl.run("create", "poddisruptionbudget", "never", "--selector=app=stubborn", "--min-available=1");
  await updates.release("fragile", "3");
  revise({}, { drain: { timeoutSeconds: 5 } });
  expect(await stack.failingUp()).toMatch(/default\/stubborn-.*budget never[^]*w1: not changed, and in service/);
  expect(await kubectl.cordoned()).toEqual([]);
  revise({ podSelector: "app!=stubborn" });
  await stack.up();
  await kubectl.run("delete", "deployment/stubborn", "pdb/never");
});

test("a package whose script fails stops the roll, and so does a node that does not come back", async () => {
  await updates.release("fragile", "4", "echo the disk is on fire >&2; exit 1");
  revise();
  expect(await stack.failingUp()).toMatch(/the disk is on fire[^]*w1: drained and cordoned/);

  await updates.release("fragile", "5", `${REBOOT}; ln -s /dev/null /etc/systemd/system/ssh.service`);
  revise({}, { timeoutSeconds: 15 });
  expect(await stack.failingUp()).toMatch(/w1: gave up after 15 s of waiting for it to come back from its reboot/);

  await w1.powerOff();
  w1.removeFile("/etc/systemd/system/ssh.service");
  await w1.powerOn();
  revise();
  await stack.up();
  expect([await kubectl.cordoned(), await versionOf(w1, "fragile")]).toEqual([[], "5"]);
});

describe("with Longhorn", () => {
  const STORES = ["cp2", "cp3", "w1"];
  const watched = (work: () => Promise<string>) =>
    sampling(async () => (await longhorn.list("nodes")).filter(({ spec }) => spec.evictionRequested).length, work);

  beforeAll(async () => {
    longhorn = new Longhorn(kubectl);
    await longhorn.install(path.join(stack.folder, "kubeconfig"), STORES);
    await longhorn.addVolume("three", STORES);
    await longhorn.addVolume("idle", ["cp2", "w1"], "detached");
  });

  test("a reboot copies no data, and ends with healthy volumes", async () => {
    await w1.shell(REBOOT);
    revise();
    expect(new Set((await watched(stack.up)).values)).toEqual(new Set([0]));
    expect((await longhorn.list("volumes")).map(({ status }) => status.robustness)).toEqual(["unknown", "healthy"]);
  });

  test("what can never succeed is refused before the cordon", async () => {
    await updates.release("fragile", "6");
    await longhorn.put("VolumeAttachment", "three", {
      volume: "three",
      attachmentTickets: { ui: { type: "longhorn-api", nodeID: "w1" } },
    });
    revise({ evictReplicas: "always" });
    const { result, values } = await sampling(() => kubectl.cordoned(), stack.failingUp);
    expect(result).toMatch(/Volume three was attached by hand[^]*No other node can take the replica of volume three/);
    expect(values.flat()).toEqual([]);
    await longhorn.run("delete", "volumeattachments.longhorn.io", "three");
    await longhorn.removeVolume("three", STORES);
  });

  test("a strict-local replica is refused before the cordon, naming the policy", async () => {
    await longhorn.addVolume("local", ["w1"], "attached", { dataLocality: "strict-local" });
    revise();
    const { result, values } = await sampling(() => kubectl.cordoned(), stack.failingUp);
    expect([result, values.flat()]).toEqual([
      expect.stringMatching(/volume local is strict-local.*node-drain-policy/),
      [],
    ]);
    await longhorn.removeVolume("local", ["w1"]);
  });

  test("a last replica is moved first, and scheduling is put back", async () => {
    await longhorn.addVolume("single", ["w1"]);
    revise();
    expect((await watched(stack.up)).values).toContain(1);
    expect((await longhorn.list("replicas")).map(({ spec }) => spec.nodeID)).not.toContain("w1");
    for (const { spec } of await longhorn.list("nodes"))
      expect(spec).toMatchObject({ allowScheduling: true, evictionRequested: false });
  });

  test("a volume that stays degraded keeps the next node in, and a second operator is kept out", async () => {
    await longhorn.addVolume("pair", ["cp3", "w1"]);
    await longhorn.run("annotate", "volumes.longhorn.io", "pair", "stand-in/stuck=yes");
    await Promise.all([updates.release("fragile", "7"), security.release("held-back", "3")]);
    revise({ hold: [] }, { drain: { storageTimeoutSeconds: 25 } });
    const second = await Stack.open("second");
    const existing = { kubeconfigFile: path.join(stack.folder, "kubeconfig"), drain: { storageTimeoutSeconds: 1 } };
    second.write({
      name: "theirs",
      existing,
      hosts: { nodes: settings.hosts.nodes.slice(0, 1) },
      patching: { revision: "1" },
    });
    const first = stack.failingUp();
    await until("the first run", 120, async () => (await kubectl.cordoned()).length > 0);
    const waited = second.attempt(UP);
    const holder = async () =>
      (await kubectl.get("lease", "-n", "kube-system", "kubestead-operator")).spec.holderIdentity;
    const { result, values } = await sampling(holder, () => first);
    expect(result).toMatch(/volume pair is degraded[^]*w1: not changed/);
    expect(new Set(values.slice(0, 15)).size).toBe(1);
    expect((await waited).code).toBe(0);
    await longhorn.run("annotate", "volumes.longhorn.io", "pair", "stand-in/stuck-");
  });

  test("removing a node moves its replicas", async () => {
    settings.hosts.nodes.pop();
    stack.write(settings);
    await stack.up();
    expect((await longhorn.list("replicas")).map(({ spec }) => spec.nodeID)).not.toContain("w1");
    expect((await longhorn.list("nodes")).map(({ metadata }) => metadata.name)).toEqual(["cp2", "cp3"]);
  });
});
