// The preview against what really happens on the nodes. Each test starts from where the last one ended.
import { setTimeout as sleep } from "node:timers/promises";
import { DEV_NODES } from "../../../lab/dev";
import { GATEWAY } from "../../../lab/network";
import { until } from "../../../lab/processes";
import { merge } from "../../../model/objects";
import type { Kubectl } from "../support/cluster";
import { runningCluster } from "../support/running-cluster";
import { devSettings, lab, type Stack, storedState } from "../support/stack";

const hosts = DEV_NODES.filter(({ name }) => ["cp1", "w1", "w2"].includes(name)).map((spec) => lab.node(spec));
const [, w1, w2] = hosts;
const ALL = ["cp1", "w1", "w2"];
const PROXY_PASSWORD = "pr0xy-n0t-for-the-state";
const SUDO_PASSWORD = "sud0-n0t-for-the-state";

const listed = hosts.map(({ name, address }) => ({ name, address, role: name === "cp1" ? "both" : "worker" }));
let settings = merge(devSettings(), { kubernetes: { allowApiDowntime: true }, hosts: { nodes: listed } });
let stack: Stack;
let kubectl: Kubectl;

function edit(changes) {
  settings = merge(settings, changes);
  stack.write(settings);
}

const PROGRAMS = "containerd|kubelet|etcd|kube-apiserver|kube-proxy";
const processesOn = () => Promise.all(hosts.map((host) => host.shell(`pgrep -lx '${PROGRAMS}'`)));

function restartedIn(report: string) {
  const line = /^- Restarted in turn \(\d+\): (.*)$/m.exec(report)?.[1] ?? "";
  return [...line.matchAll(/`([^`]+)`/g)].map(([, name]) => name);
}

const drainedIn = (output: string) => [...new Set(output.match(/\w+(?=: draining)/g))];

/** Reads the report as a reviewer would, runs `up`, and says on which nodes a process was replaced. */
async function reviewAndApply() {
  const { code, output: report } = await stack.report([]);
  expect([code, report]).toEqual([0, expect.any(String)]);
  const before = await processesOn();
  const output = await stack.up();
  const after = await processesOn();
  const restarted = ALL.filter((_name, index) => before[index] !== after[index]);
  return { report, announced: restartedIn(report), restarted, drained: drainedIn(output) };
}

beforeAll(async () => {
  ({ stack, kubectl } = await runningCluster(hosts, settings));
}, 1_800_000);

afterAll(() => Promise.all(hosts.map((host) => host.remove())));

describe("the nodes that the report names are those whose processes restart", () => {
  test("none for a sysctl, whose old value comes back when it is taken out", async () => {
    const read = () => w1.shell("sysctl -n net.ipv4.tcp_keepalive_time");
    const original = await read();
    const without = settings;
    edit({ kubernetes: { sysctls: { "net.ipv4.tcp_keepalive_time": 601 } } });
    const diff = await stack.pulumi("preview", "--diff");
    expect(diff.split("\n").length).toBeLessThan(120);

    const outcome = await reviewAndApply();

    expect(outcome).toMatchObject({ announced: [], restarted: [], drained: [] });
    expect(outcome.report).toContain("Changed in place (3)");
    expect(await read()).toBe("601");
    stack.write((settings = without));
    await stack.up();
    expect(await read()).toBe(original);
  });

  test("none for the settings of future joins, nor for the file's first secret", async () => {
    edit({
      kubernetes: { kubeadm: { join: { nodeRegistration: { imagePullPolicy: "Always" } } } },
      hosts: { ssh: { sudoPassword: await stack.encrypt(SUDO_PASSWORD) } },
    });
    expect(await reviewAndApply()).toMatchObject({ announced: [], restarted: [], drained: [] });
  });

  test("the control plane for a flag of the API server, with a word on the API", async () => {
    const extraArgs = [{ name: "event-ttl", value: "2h0m0s" }];
    edit({ kubernetes: { kubeadm: { cluster: { apiServer: { extraArgs } } } } });
    const outcome = await reviewAndApply();
    expect(outcome).toMatchObject({ announced: ["cp1"], restarted: ["cp1"], drained: [] });
    expect(outcome.report).toContain("The API will be away");
  });

  test("all, undrained, for kube-proxy", async () => {
    edit({ kubernetes: { kubeProxy: { iptables: { syncPeriod: "41s" } } } });
    expect(await reviewAndApply()).toMatchObject({ announced: ALL, restarted: ALL, drained: [] });
  });

  test("the control plane alone for its next flag, although kubeadm would restart kube-proxy with it", async () => {
    const extraArgs = [{ name: "event-ttl", value: "3h0m0s" }];
    edit({ kubernetes: { kubeadm: { cluster: { apiServer: { extraArgs } } } } });
    expect(await reviewAndApply()).toMatchObject({ announced: ["cp1"], restarted: ["cp1"], drained: [] });
  });

  test("all, drained in the report's order, for a kubelet setting, with its old and new value", async () => {
    edit({ kubernetes: { kubelet: { maxPods: 77 } } });
    const outcome = await reviewAndApply();
    expect(outcome).toMatchObject({ announced: ALL, restarted: ALL, drained: ALL });
    expect(outcome.report).toContain("`kubernetes.kubelet.maxPods`: not set to `77`");
  });

  test("all, undrained, for a proxy, whose password the report lacks", async () => {
    const url = await stack.encrypt(`http://me:${PROXY_PASSWORD}@${GATEWAY}:3128`);
    edit({ sources: { proxy: { url, noProxy: [GATEWAY] } } });
    const outcome = await reviewAndApply();
    expect(outcome).toMatchObject({ announced: ALL, restarted: ALL, drained: [] });
    expect(outcome.report).toContain("sources.proxy.url");
    expect(outcome.report).not.toContain(PROXY_PASSWORD);
  });
});

test("a failed update that drops the file's secrets leaves none in the state", async () => {
  const broken = structuredClone(settings);
  delete broken.sources.proxy;
  delete broken.hosts.ssh.sudoPassword;
  broken.kubernetes.containerd.config.version = "no number";
  stack.write(broken);

  expect(await stack.failingUp()).toContain("containerd refuses kubernetes.containerd.config");

  expect(storedState()).toContain("its last change did not finish");
  for (const secret of [PROXY_PASSWORD, SUDO_PASSWORD]) expect(storedState() + stack.log).not.toContain(secret);
  stack.write(settings);
  expect(drainedIn(await stack.up())).toEqual(["cp1"]);
  expect(await kubectl.cordoned()).toEqual([]);
});

test("an edit that is taken back after a kill brings its node back, as the report says it may", async () => {
  const before = settings;
  edit({ kubernetes: { kubelet: { maxPods: 66 } } });
  await stack.killUp(/cp1: applying the new settings/, () => sleep(0));
  expect(await kubectl.cordoned()).toEqual(["cp1"]);

  stack.write((settings = before));
  expect((await stack.report([])).output).toContain("an unfinished edit is taken back");

  expect(drainedIn(await stack.up())).toEqual(["cp1"]);
  expect(await kubectl.cordoned()).toEqual([]);
  expect((await kubectl.get("node", "cp1")).status.capacity.pods).toBe("77");
  await stack.expectNoChanges();
});

test("a node that leaves is drained, obeys a disruption budget, and stays in the report until it has left", async () => {
  edit({ kubernetes: { drain: { timeoutSeconds: 5 } } });
  await stack.up();
  await kubectl.serve("guarded", "w2");
  await kubectl.run("create", "poddisruptionbudget", "never", "--selector=app=guarded", "--min-available=1");
  edit({ hosts: { nodes: listed.slice(0, 2) } });

  expect(await stack.failingUp()).toMatch(/default\/guarded-\S+: .*budget never/);
  expect(await kubectl.readyNodes()).toEqual(ALL);
  expect(await kubectl.cordoned()).toEqual([]);

  await kubectl.run("delete", "deployment,poddisruptionbudget", "--all", "--cascade=foreground");
  edit({ kubernetes: { drain: { timeoutSeconds: 120 } } });
  expect((await stack.report([])).output).toContain("`w2` will be drained and removed");
  expect(await stack.up()).toContain("w2: draining");
  expect(await kubectl.nodeNames()).toEqual(["cp1", "w1"]);
  expect(await w2.shell("pgrep -x kubelet; true")).toBe("");
});

test("a host that was removed while it was down does not register again until the file lists it", async () => {
  await w1.powerOff();
  edit({ hosts: { nodes: listed.slice(0, 1) } });
  const removal = await stack.attempt(["up", "--yes", "--skip-preview"], { KUBESTEAD_FORGET_HOSTS: "w1" });
  expect(removal.output).toContain("w1: has left the cluster");

  await w1.powerOn();
  const wasRefused = async () =>
    (await w1.shell("journalctl -b -u kubelet")).includes("w1 was removed from this cluster");
  await until("its kubelet to be refused", 90, wasRefused);
  expect(await kubectl.nodeNames()).toEqual(["cp1"]);

  edit({ hosts: { nodes: listed.slice(0, 2) } });
  await stack.up();
  expect(await kubectl.readyNodes()).toEqual(["cp1", "w1"]);
});
