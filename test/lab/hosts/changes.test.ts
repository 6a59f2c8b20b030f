// One cluster, edited step by step. Each test starts from where the last one ended.
import { DEV_NODES } from "../../../lab/dev";
import { until } from "../../../lab/processes";
import { Kubectl } from "../support/cluster";
import { runningCluster } from "../support/running-cluster";
import { devSettings, lab, type Stack } from "../support/stack";

const hosts = DEV_NODES.map((spec) => lab.node(spec));
const [cp1, cp2, cp3, w1, w2] = hosts;
const settings = devSettings();
let stack: Stack;
let kubectl: Kubectl;
let destroyedKubeconfig: string;

function declare(...nodes: typeof hosts) {
  settings.hosts.nodes = nodes.map(({ name, address }) => ({
    name,
    address,
    role: name.startsWith("cp") ? "control-plane" : "worker",
  }));
  stack.write(settings);
}

const starts = (host: typeof cp1) => host.shell("systemctl show --value -p InvocationID kubelet containerd");
const leftovers = (host: typeof cp1) =>
  host.shell(`find /etc/kubernetes /var/lib/etcd /etc/cni/net.d /var/lib/kubestead -type f 2>/dev/null; ip -o link | grep -E 'cni|flannel'
    iptables-save | grep -E 'KUBE|FLANNEL'; pgrep -l 'kube|etcd|flannel|shim|keepalived'; ip -o address | grep 10.77.0.10/; true`);

/** Whichever control plane boots first holds the virtual IP, and keeps it when the others come back. */
async function moveEndpointToCp1() {
  const keepalived = (verb: string) =>
    Promise.all([cp2, cp3].map((host) => host.shell(`systemctl ${verb} kubestead-keepalived`)));
  await keepalived("stop");
  await until("cp1 to hold the endpoint", 30, async () => (await cp1.shell("ip -o address")).includes("10.77.0.10/"));
  await keepalived("start");
}

beforeAll(async () => {
  [{ stack, kubectl }] = await Promise.all([runningCluster([cp1, cp2, cp3, w1], settings), w2.powerOn()]);
});

afterAll(() => Promise.all(hosts.map((host) => host.remove())));

test("a worker whose join outlives a killed run is adopted, not joined again", async () => {
  declare(cp1, cp2, cp3, w1, w2);
  await stack.killUp(/w2: joining/, () =>
    until("kubeadm to start", 60, async () => (await w2.shell("pgrep -x kubeadm; true")) !== ""),
  );

  const output = await stack.up();

  expect(output).toContain("w2: is in the cluster");
  expect(output).not.toMatch(/: (joining|resetting)/);
  expect(await kubectl.readyNodes()).toContain("w2");
});

test("labels, taints and a role change in place, and others' are kept", async () => {
  await kubectl.run("label", "node", "w1", "theirs=kept");
  settings.pools = {
    fast: { labels: { disk: "ssd", tier: "pool" }, taints: [{ key: "fast", effect: "PreferNoSchedule" }] },
  };
  Object.assign(settings.hosts.nodes[3], { pool: "fast", labels: { tier: "own" } });
  settings.hosts.nodes[1].role = "both";
  stack.write(settings);
  expect((await stack.report([])).stdout).toContain("Changed in place (2): `cp2`, `w1`");
  await stack.up();
  const marked = await kubectl.get("node", "w1");
  expect(marked.metadata.labels).toMatchObject({ disk: "ssd", tier: "own", theirs: "kept" });
  expect(marked.spec.taints).toEqual([{ key: "fast", effect: "PreferNoSchedule" }]);
  expect((await kubectl.get("node", "cp2")).spec.taints).toBeUndefined();

  await kubectl.run("label", "node", "w1", "disk-");
  await stack.up("--refresh");
  expect((await kubectl.get("node", "w1")).metadata.labels.disk).toBe("ssd");

  declare(cp1, cp2, cp3, w1, w2);
  await stack.up();
  const plain = await kubectl.get("node", "w1");
  expect(plain.metadata.uid).toBe(marked.metadata.uid);
  expect(Object.keys(plain.metadata.labels).filter((key) => !key.includes("/"))).toEqual(["theirs"]);
  expect(plain.spec.taints).toBeUndefined();
});

test("an edit that cannot be rolled is refused at preview", async () => {
  const edited = structuredClone(settings);
  edited.kubernetes.podCidr = "10.200.0.0/16";
  stack.write(edited);
  expect(await stack.failing("preview")).toContain("kubernetes.podCidr cannot be changed on a running cluster");

  edited.kubernetes = { ...settings.kubernetes, verison: "1.37.3" };
  stack.write(edited);
  const refusal = await stack.failing("preview");
  expect(refusal).toContain('kubestead:cluster.kubernetes.verison: unknown key. Did you mean "version"?');
  expect(refusal).not.toMatch(/^\s+at /m);
});

test("a containerd setting that breaks it is undone, reaches one host only, and can be taken back", async () => {
  const edited = structuredClone(settings);
  edited.kubernetes.containerd.config.plugins["io.containerd.grpc.v1.cri"].containerd = {
    default_runtime_name: "missing",
  };
  stack.write(edited);

  const failure = await stack.failingUp();

  expect(failure.match(/containerd does not run with the new settings/g)).toHaveLength(1);
  for (const host of hosts)
    expect(await host.shell("grep -c missing /etc/containerd/config.toml; systemctl is-active containerd")).toBe(
      "0\nactive",
    );
  expect(await kubectl.cordoned()).toHaveLength(1);

  stack.write(settings);
  // Pulumi prints each message as it comes, and again at the end.
  const [, messages] = (await stack.up()).split("Diagnostics:");
  expect(messages.match(/: draining/g)).toHaveLength(1);
  expect(await kubectl.cordoned()).toEqual([]);
  expect(await stack.preview()).toEqual([]);
});

test("a disruption budget stops a removal, is named, and leaves the node as it was", async () => {
  await kubectl.serve("guarded", "w2");
  await kubectl.run("create", "poddisruptionbudget", "never", "--selector=app=guarded", "--min-available=1");
  settings.kubernetes.drain = { timeoutSeconds: 4 };
  declare(cp1, cp2, cp3, w1);

  expect(await stack.failingUp()).toMatch(/default\/guarded-\S+: .*budget never/);

  expect((await kubectl.get("node", "w2")).spec.unschedulable).toBeUndefined();
  expect(await kubectl.readyNodes()).toContain("w2");
  await kubectl.run("delete", "poddisruptionbudget", "never");
  delete settings.kubernetes.drain;
  stack.write(settings);
  await stack.up();
  expect(await kubectl.nodeNames()).not.toContain("w2");
});

test("a new host is not touched by an up whose --target leaves its preflight out", async () => {
  declare(cp1, cp2, cp3, w1, w2);
  expect(await stack.failingUp("--target", "**::cluster/workers")).toContain("w2 has not been checked yet");
  expect(await w2.shell("ls /var/lib/kubestead 2>/dev/null; true")).toBe("");
});

test("a worker is added and another removed, with no change on the other nodes", async () => {
  const others = [cp1, cp2, cp3];
  const before = await Promise.all(others.map(starts));
  declare(cp1, cp2, cp3, w2);
  expect(await stack.preview()).toEqual([
    "update Departures cluster",
    "update Firewall cluster",
    "update Intent cluster",
    "update Ledger cluster",
    "update Members cluster",
    "update Preflight cluster",
    "update Preparations control-planes",
    "update Preparations workers",
    "update Readiness cluster",
    "update Rollout cluster",
  ]);

  await stack.up();

  expect(await kubectl.nodeNames()).toEqual(["cp1", "cp2", "cp3", "w2"]);
  expect(await kubectl.readyNodes()).toContain("w2");
  expect(await Promise.all(others.map(starts))).toEqual(before);
  expect(await leftovers(w1)).toBe("");
});

test("with the first control plane switched off, the endpoint answers and a worker joins", async () => {
  await moveEndpointToCp1();
  await cp1.powerOff();
  const answers = async () =>
    (await kubectl.run("--request-timeout=3s", "get", "--raw", "/readyz").catch(() => "")) === "ok";
  await until("the endpoint to answer", 60, answers);

  declare(cp1, cp2, cp3, w2, w1);
  await stack.up();

  expect(await kubectl.readyNodes()).toContain("w1");
});

test("a removal that would cost etcd its quorum is refused", async () => {
  declare(cp1, cp2, w2, w1);
  expect(await stack.failingUp()).toContain(
    "etcd would have 1 of 2 members running, and needs 2. Bring back or remove cp1 first, or use `kubestead etcd restore`.",
  );
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp1", "cp2", "cp3"]);
});

test("a dead control plane is removed from etcd and the API by the survivors", async () => {
  declare(cp2, cp3, w2, w1);
  expect(await stack.up()).toContain("cp1: was not reset");
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp2", "cp3"]);
  expect(await kubectl.nodeNames()).toEqual(["cp2", "cp3", "w1", "w2"]);
});

test("it joins again with its stale disk, and a live control plane leaves", async () => {
  await cp1.powerOn();
  declare(cp1, cp2, w2, w1);
  await stack.up();
  await until("the endpoint to answer", 30, () => kubectl.run("get", "--raw", "/readyz").then(Boolean, () => false));
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp1", "cp2"]);
  expect(await kubectl.nodeNames()).toEqual(["cp1", "cp2", "w1", "w2"]);
  expect(await leftovers(cp3)).toBe("");
});

test("destroy waits for no budget, and leaves nothing on the hosts", async () => {
  destroyedKubeconfig = (await stack.outputs()).kubeconfig;
  await kubectl.run("rollout", "status", "deployment/guarded", "--timeout=120s");
  await kubectl.run("create", "poddisruptionbudget", "never", "--selector=app=guarded", "--min-available=1");

  expect(await stack.destroy()).not.toContain("draining");
  for (const host of hosts) expect(await leftovers(host)).toBe("");
});

test("up works on them again, and a run killed during a control plane's join is finished by the next", async () => {
  declare(cp1, cp2, cp3, w1);
  // The worst moment: etcd knows of the new member, and kubeadm dies with Pulumi.
  await stack.killUp(/joining as a control plane/, async () => {
    const kill = "test -e /etc/kubernetes/manifests/etcd.yaml && pkill -KILL -x kubeadm && echo killed; true";
    await until("a join to reach etcd", 120, async () =>
      (await Promise.all([cp2, cp3].map((host) => host.shell(kill)))).includes("killed"),
    );
  });

  const output = await stack.up();

  expect(output).toMatch(/cp[23]: resetting/);
  expect(output).not.toContain("kubeadm init");
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.readyNodes()).toEqual(["cp1", "cp2", "cp3", "w1"]);
  expect(await kubectl.etcdMembers("cp1")).toEqual(["cp1", "cp2", "cp3"]);
  expect((await stack.outputs()).kubeconfig === destroyedKubeconfig).toBe(false);
  expect((await kubectl.get("deployments")).items).toEqual([]);
  expect(await stack.preview()).toEqual([]);
});
