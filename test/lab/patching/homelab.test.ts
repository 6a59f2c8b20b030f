// Three servers and four agents on k3s, with Longhorn, metrics-server and a local-path volume, and no drain setting.
import { Daemon, until } from "../../../lab/processes";
import { bareApi, startHost, startStandIn } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { K3S_SOURCES, publishK3s } from "../support/k3s";
import { Longhorn } from "../support/longhorn";
import { lab, Stack } from "../support/stack";

const NAMES = ["pi1", "pi2", "pi3", "nuc1", "nuc2", "pi4", "gpu1"];
const hosts = NAMES.map((name, index) => lab.node({ name, number: 51 + index }));
const servers = hosts.slice(0, 3);
const gpu1 = hosts[6];
const OLD = "v1.35.6+k3s1";
const NEW = "v1.36.2+k3s1";
const VIRTUAL_IP = "10.77.0.50";
const workloads = new Daemon(lab.folder, "bare-workloads");
let stack: Stack;
let kubectl: Kubectl;
let longhorn: Longhorn;

const settings = {
  name: "home",
  k3s: { version: OLD, virtualIp: VIRTUAL_IP, timeoutSeconds: 60, ...K3S_SOURCES },
  pools: { small: {} },
  hosts: {
    ssh: { user: "deploy" },
    nodes: hosts.map(({ name, address }, index) => ({
      name,
      address,
      ...(name.startsWith("nuc") ? { pool: "small" } : { role: index < 3 ? "both" : "worker" }),
    })),
  },
};
function edit(k3s: object, more = {}) {
  Object.assign(settings.k3s, k3s);
  stack.write(Object.assign(settings, more));
}
const starts = () =>
  Promise.all(hosts.map(async (host) => Number(await host.shell("grep -cE '^k3s (server|agent)' /var/log/stand-in"))));
const holders = async () => {
  const held = await Promise.all(servers.map((host) => host.shell(`ip -o address show to ${VIRTUAL_IP}`)));
  return servers.filter((_host, index) => held[index] !== "");
};

beforeAll(async () => {
  publishK3s(OLD, NEW);
  await bareApi.start();
  await Promise.all(hosts.map((host) => startHost(host)));
  [stack, kubectl] = [await Stack.open("homelab"), await Kubectl.with(bareApi.kubeconfigFile)];
  longhorn = new Longhorn(kubectl);
  startStandIn(workloads, "bare-workloads.ts", bareApi.kubeconfigFile);
});

afterAll(() => Promise.all([longhorn.controller.stop(), workloads.stop(), lab.removeNodes(), bareApi.stop()]));

test("one server holds the virtual IP, another takes it over, and flannel gets the node's own interface", async () => {
  await gpu1.shell("apt-get install -y --no-install-recommends iproute2");
  await gpu1.shell("ip link add outside type veth peer outside2 && ip link set outside up && ip link set outside2 up");
  await gpu1.shell("ip address add 192.0.2.2/24 dev outside && ip route replace default via 192.0.2.1");
  edit({});
  await stack.up();
  expect((await stack.outputs()).endpoint).toBe(`https://${VIRTUAL_IP}:6443`);
  expect(await servers[0].shell("cat /etc/rancher/k3s/config.yaml.d/50-*")).toContain(VIRTUAL_IP);
  const device = await gpu1.shell(`ip -o address show to ${gpu1.address} | awk '{print $2}'`);
  expect(await gpu1.shell("cat /etc/rancher/k3s/config.yaml.d/40-*")).toContain(`flannel-iface: ${device}`);

  await until("one holder", 30, async () => (await holders()).length === 1);
  const [first] = await holders();
  await first.shell("systemctl stop kubestead-keepalived");
  await until("another holder", 30, async () => (await holders()).some((host) => host !== first));
  await first.shell("systemctl start kubestead-keepalived");
});

test("flags for a pool and for a node restart those nodes alone, as the preview says", async () => {
  const before = await starts();
  edit({ pools: { small: { snapshotter: "native" } }, nodes: { gpu1: { "default-runtime": "nvidia" } } });
  expect(await stack.pulumi("preview")).toMatch(/nuc1.*nuc2.*k3s\.pools\.small\.snapshotter/);
  await stack.up();
  expect((await starts()).map((count, index) => count - before[index])).toEqual([0, 0, 0, 1, 1, 0, 1]);
  expect((await kubectl.get("node", "gpu1")).metadata.annotations["k3s.io/node-args"]).toContain(
    '"--default-runtime","nvidia"',
  );
  await stack.expectNoChanges();
});

test("it is upgraded and patched with no drain setting", async () => {
  await longhorn.install(bareApi.kubeconfigFile, ["nuc1", "nuc2", "gpu1"]);
  await longhorn.addVolume("media", ["nuc1", "nuc2", "gpu1"]);
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: ["pi4"] }];
  await kubectl.apply({
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name: "pvc-notes" },
    spec: {
      capacity: { storage: "1Gi" },
      accessModes: ["ReadWriteOnce"],
      local: { path: "/var/lib/rancher/k3s/storage/notes" },
      claimRef: { namespace: "default", name: "notes" },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  });
  await kubectl.run("patch", "pv", "pvc-notes", "--subresource=status", "-p", '{"status":{"phase":"Bound"}}');
  await hosts[5].shell("install -D /etc/hostname /var/lib/rancher/k3s/storage/notes/file");
  const scratchPod = async () => (await kubectl.get("-n", "kube-system", "pod", "metrics-server")).metadata.uid;
  const before = await scratchPod();

  await Promise.all([hosts[3], hosts[5]].map((host) => host.shell("touch /run/reboot-required")));
  edit({ version: NEW }, { patching: { revision: "1" } });
  await stack.up();
  expect((await kubectl.get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
    Array(7).fill(NEW),
  );
  expect((await stack.outputs()).patching).toMatchObject({ nuc1: { rebooted: true }, pi4: { rebooted: true } });
  expect((await longhorn.list("volumes")).map(({ status }) => status.robustness)).toEqual(["healthy"]);
  expect(await scratchPod()).not.toBe(before);
  expect(await kubectl.cordoned()).toEqual([]);
}, 900_000);

test("a node with a local-path volume leaves only with consent", async () => {
  settings.hosts.nodes.splice(5, 1);
  edit({});
  expect(await stack.failingUp()).toContain("The claim default/notes would lose its volume pvc-notes");
  expect([await kubectl.cordoned(), await hosts[5].shell("ls /var/lib/rancher/k3s/storage")]).toEqual([[], "notes"]);
  edit({ drain: { discardLocalVolumes: true } });
  await stack.up();
  expect(await kubectl.nodeNames()).not.toContain("pi4");
});

test("Longhorn forgets a dead node, whose replica has healthy twins", async () => {
  await gpu1.shell("systemctl stop k3s-agent");
  settings.hosts.nodes.pop();
  edit({ nodes: {} });
  await stack.up();
  expect((await longhorn.list("nodes")).map(({ metadata }) => metadata.name)).toEqual(["nuc1", "nuc2"]);
  expect((await longhorn.list("replicas")).map(({ spec }) => spec.nodeID)).toEqual(["nuc1", "nuc2"]);
});
