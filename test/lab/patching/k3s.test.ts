import { bareApi, startHost } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { K3S_SOURCES, publishK3s } from "../support/k3s";
import { lab, Stack, storedState } from "../support/stack";

const hosts = ["s1", "s2", "s3", "a1"].map((name, index) => lab.node({ name, number: 31 + index }));
const [s1, , s3, a1] = hosts;
const OLD = "v1.34.3+k3s1";
const STOP = "v1.35.6+k3s1";
const NEW = "v1.36.2+k3s1";
const mirror = "http://10.77.0.1:5000/docker.io";
let stack: Stack;
let kubectl: Kubectl;

function settings(names: string[], k3s = {}, more = {}) {
  const nodes = hosts
    .filter(({ name }) => names.includes(name))
    .map(({ name, address }) => ({ name, address, role: name === "a1" ? "worker" : "both" }));
  const sources = { registries: { "docker.io": mirror } };
  return {
    name: "pi",
    k3s: { version: OLD, timeoutSeconds: 25, ...K3S_SOURCES, ...k3s },
    sources,
    hosts: { ssh: { user: "deploy" }, nodes },
    ...more,
  };
}
const ALL = hosts.map(({ name }) => name);
const starts = () => Promise.all(hosts.map((host) => host.shell("grep -cE '^k3s (server|agent)' /var/log/stand-in")));

beforeAll(async () => {
  publishK3s(OLD, STOP, NEW);
  await bareApi.start();
  await Promise.all(hosts.map((host) => startHost(host)));
  [stack, kubectl] = [await Stack.open("k3s"), await Kubectl.with(bareApi.kubeconfigFile)];
});

afterAll(() => Promise.all([lab.removeNodes(), bareApi.stop()]));

test("one server and an agent are installed with the mirror, and grow to three servers", async () => {
  stack.write(settings(["s1", "a1"]));
  await stack.up();
  stack.write(settings(ALL));
  await stack.up();
  expect(await kubectl.readyNodes()).toEqual(["a1", "s1", "s2", "s3"]);
  expect(await starts()).toEqual(["1", "1", "1", "1"]);
  expect(await a1.shell("cat /etc/rancher/k3s/registries.yaml")).toContain("docker.io/$1");
  expect((await stack.outputs()).endpoint).toBe(`https://${s1.address}:6443`);
  await stack.expectNoChanges("--refresh");
  expect(storedState() + stack.log).not.toContain((await s1.shell("cat /var/lib/rancher/k3s/server/token")).slice(-32));
});

test("another stack adopts it with no restart, and its destroy leaves it running", async () => {
  const other = await Stack.open("k3s-adopter");
  other.write(settings(ALL));
  expect(await other.up()).toContain("has the cluster already");
  await other.destroy();
  expect(await starts()).toEqual(["1", "1", "1", "1"]);
  expect(await kubectl.readyNodes()).toHaveLength(4);
});

test("an upgrade by two minors takes servers first at each stop, and then patches", async () => {
  await a1.shell("touch /run/reboot-required");
  stack.write(settings(ALL, { version: NEW }, { patching: { revision: "1" } }));
  const output = await stack.up();
  const moves = [STOP, NEW].flatMap((version) => ALL.map((name) => `${name}: moving to k3s ${version}`));
  expect([...new Set(output.match(/\w+: moving to k3s v[\w.+]+/g))]).toEqual(moves);
  expect((await kubectl.get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
    Array(4).fill(NEW),
  );
  expect((await stack.outputs()).patching).toMatchObject({ a1: { rebooted: true }, s1: { rebooted: false } });
  expect(await kubectl.cordoned()).toEqual([]);
});

test("a version that cannot be downloaded costs no drain, and can be taken back", async () => {
  stack.write(settings(ALL, { version: "v1.36.99+k3s1" }, { patching: { revision: "1" } }));
  const output = await stack.failingUp();
  expect(output).toContain("fetching k3s failed");
  expect(output).not.toContain("draining");
  expect(await kubectl.cordoned()).toEqual([]);
  stack.write(settings(ALL, { version: NEW }, { patching: { revision: "1" } }));
  await stack.up();
  expect([await kubectl.cordoned(), await kubectl.readyNodes()]).toEqual([[], ALL.toSorted()]);
  await stack.expectNoChanges();
});

test("an agent with a fresh disk joins again, although the server remembers its password", async () => {
  await a1.shell("k3s-agent-uninstall.sh && rm -r /etc/rancher/node");
  await stack.up("--refresh");
  expect(await kubectl.readyNodes()).toHaveLength(4);
});

test("the first server and the agent leave, and destroy uninstalls the rest", async () => {
  stack.write(settings(["s2", "s3"], { version: NEW }));
  await stack.up();
  expect(await kubectl.nodeNames()).toEqual(["s2", "s3"]);
  await stack.destroy();
  for (const host of [s1, s3, a1]) expect(await host.shell("command -v k3s || echo gone")).toBe("gone");
});
