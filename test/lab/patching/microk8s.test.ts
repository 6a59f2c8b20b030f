import { bareApi, standIn, startHost } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { lab, Stack } from "../support/stack";

// One's name and address are each a prefix of another's.
const hosts = Object.entries({ m1: 4, m12: 41, m2: 42, w1: 43 }).map(([name, number]) => lab.node({ name, number }));
const [m1, m12, m2, w1] = hosts;
let stack: Stack;
let kubectl: Kubectl;

function write(chosen = hosts, channel = "1.33/stable", more = {}) {
  const nodes = chosen.map(({ name, address }) => ({ name, address, role: name === "w1" ? "worker" : "both" }));
  stack.write({ name: "home", microk8s: { channel, timeoutSeconds: 10 }, hosts: { nodes }, ...more });
}
const joins = async () =>
  (await Promise.all(hosts.map((host) => host.shell("grep -s '^microk8s join' /var/log/stand-in || true"))))
    .join("\n")
    .split("\n")
    .filter(Boolean);

beforeAll(async () => {
  const programs = {
    "/usr/local/bin/snap": standIn("microk8s/snap"),
    "/etc/stand-in/microk8s": standIn("microk8s/microk8s"),
    "/etc/systemd/system/snapd.service": "[Service]\nExecStart=/usr/bin/sleep infinity\n",
  };
  await bareApi.start();
  await Promise.all(hosts.map((host) => startHost(host, programs)));
  [stack, kubectl] = [await Stack.open("microk8s"), await Kubectl.with(bareApi.kubeconfigFile)];
  // The owner's cluster is m12 and m2. m1, first in the file, has only had the snap installed.
  await m12.shell("touch /etc/stand-in/founder");
  for (const host of [m12, m2, m1]) await host.shell("snap install microk8s --channel 1.33/stable");
  const { urls } = JSON.parse(await m12.shell("/snap/bin/microk8s add-node"));
  await m2.shell(`/snap/bin/microk8s join ${urls[1]} && rm /var/log/stand-in`);
});

afterAll(() => Promise.all([lab.removeNodes(), bareApi.stop()]));

test("a refused join shows its own error, and an exit code of 0 is not taken for a join", async () => {
  await w1.shell("touch /etc/stand-in/unresolvable");
  await m1.shell("touch /etc/stand-in/half-join");
  write();
  const output = await stack.failingUp("--continue-on-error");
  expect(output).toContain("does not resolve");
  expect(output).toMatch(/m1: gave up .* it has not registered/);
  expect(output).not.toContain("Invalid token");
});

test("only the missing nodes join, each with a new token, and a second run does nothing", async () => {
  await w1.shell("rm /etc/stand-in/unresolvable");
  await stack.up();
  expect(await kubectl.readyNodes()).toEqual(["m1", "m12", "m2", "w1"]);
  const tokens = (await joins()).map((line) => line.split("/")[1]);
  expect(new Set(tokens).size).toBe(4);
  for (const token of tokens) expect(stack.log).not.toContain(token);
  await stack.up("--refresh", "--expect-no-changes");
  expect(await joins()).toHaveLength(4);
});

test("a channel two minors on is rolled out by way of the one between", async () => {
  write(hosts, "1.35/stable");
  expect(await stack.up()).toMatch(/w1: moving to MicroK8s 1.34\/stable[^]*m1: moving to MicroK8s 1.35\/stable/);
  expect((await kubectl.get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
    Array(4).fill("v1.35.1"),
  );
});

test("the snap is held, and patching refreshes it in turn, through a proxy", async () => {
  const prepare = "echo 2 >/etc/stand-in/revision && touch /etc/stand-in/no-route && systemctl start snapd";
  await Promise.all(hosts.map((host) => host.shell(prepare)));
  const sources = { proxy: { url: "http://10.77.0.1:3128", noProxy: ["10.77.0.1"] } };
  write(hosts, "1.35/stable", { sources, patching: { revision: "1" } });
  expect(await stack.up()).toMatch(/m2: draining[^]*m2: 1 package \(microk8s\) changed/);
  for (const host of hosts) expect(await host.shell("snap list microk8s")).toMatch(/ 2 1.35.stable .*held/);
  expect(await w1.shell("cat /var/snap/microk8s/current/args/containerd-env")).toMatch(
    /HTTPS_PROXY=http.*\nNO_PROXY=.*10.152.183.0/,
  );
});

test("a control plane that has left by hand is not taken for the cluster, and joins again", async () => {
  await Promise.all(hosts.map((host) => host.shell("rm /etc/stand-in/no-route")));
  write(hosts, "1.35/stable");
  await stack.up();
  await m1.shell("/snap/bin/microk8s leave");
  expect(await stack.up("--refresh")).toContain("m1: joining as a control plane");
  expect(await kubectl.readyNodes()).toEqual(["m1", "m12", "m2", "w1"]);
});

test("a node leaves, the only voter of two cannot, and destroy uninstalls only what kubestead installed", async () => {
  write([m1, m12, w1], "1.35/stable");
  expect(await stack.up()).toContain("m2: has left, but still holds the cluster's keys");
  expect(await kubectl.nodeNames()).toEqual(["m1", "m12", "w1"]);
  expect(await m2.shell("snap list microk8s")).not.toContain("held");

  write([m1, w1], "1.35/stable");
  expect(await stack.failingUp()).toContain("Add a third control plane first");
  expect(await kubectl.cordoned()).toEqual([]);
  await stack.destroy();
  const installed = await Promise.all(hosts.map((host) => host.shell("snap list >/dev/null && echo yes || echo no")));
  expect(installed).toEqual(["yes", "yes", "yes", "no"]);
});
