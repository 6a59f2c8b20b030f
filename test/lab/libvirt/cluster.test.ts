// Kubernetes on emulated guests. Slow, so it has only what needs a cluster.
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { GATEWAY } from "../../../lab/network";
import { Kubectl } from "../support/cluster";
import { contentsOf, EMULATED, local, removeHypervisors, startHypervisors } from "../support/libvirt";
import { devSettings, lab, Stack } from "../support/stack";

const [CONTROL, WORKER] = ["vm-control-1", "vm-worker-1"];
let stack: Stack;
let kubectl: Kubectl;
let settings;

jest.setTimeout(3600_000);

beforeAll(async () => {
  const { qcow2 } = await startHypervisors(local);
  const repository = path.join(await debian("trixie"), "repository");
  lab.upstream.publish({ "debian/trixie": repository });
  const apt = [
    {
      url: `http://${GATEWAY}/debian/trixie`,
      suite: "./",
      key: fs.readFileSync(path.join(repository, "key.asc"), "utf8"),
    },
  ];
  const timeouts = { controlPlaneComponentHealthCheck: "15m", kubeletHealthCheck: "10m", kubernetesAPICall: "5m" };
  const noElection = { extraArgs: [{ name: "leader-elect", value: "false" }] };
  stack = await Stack.open("vms");
  settings = {
    name: "vm",
    kubernetes: {
      version: "1.34.3",
      timeoutSeconds: 1200,
      kubeadm: {
        init: { timeouts },
        join: { timeouts },
        cluster: { controllerManager: noElection, scheduler: noElection },
      },
    },
    sources: { ...devSettings().sources, apt },
    libvirt: { ...EMULATED, uri: local.uri, image: qcow2, network: { cidr: "10.78.4.0/24", mtu: 1400 } },
    pools: { control: { role: "control-plane", memory: "3Gi" }, worker: { cpus: 1, memory: "1536Mi" } },
  };
  stack.write(settings);
});

afterAll(removeHypervisors);

test("a control plane and a worker go from a bare image to Ready, with an MTU of 1400", async () => {
  expect(await stack.up()).toContain("carries packets of 1350 bytes, and DNS answers");
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.readyNodes()).toEqual([CONTROL, WORKER]);
  expect(await stack.ssh(WORKER, "cat /sys/class/net/eth0/mtu")).toBe("1400");
  await stack.pulumi("preview", "--expect-no-changes");
});

test("restarting or rebuilding the only control plane is refused at preview", async () => {
  const withControl = (pool) =>
    stack.write({ ...settings, pools: { ...settings.pools, control: { ...settings.pools.control, ...pool } } });
  withControl({ memory: "4Gi" });
  expect(await stack.failing("preview")).toContain("set kubernetes.allowApiDowntime");
  withControl({ rebuild: 1 });
  expect(await stack.failing("preview")).toContain("a rebuild would erase the cluster");
});

test("more memory drains the worker, restarts it, and brings the same node back", async () => {
  const before = await kubectl.get("node", WORKER);
  settings.pools.worker.memory = "2Gi";
  stack.write(settings);

  expect(await stack.up()).toMatch(/draining[\s\S]*shutting down[\s\S]*starting[\s\S]*is back/);

  const after = await kubectl.get("node", WORKER);
  expect(after.metadata.uid).toBe(before.metadata.uid);
  expect(parseInt(after.status.capacity.memory)).toBeGreaterThan(1_900_000);
  expect(after.spec.unschedulable).toBeUndefined();
  expect(await kubectl.readyNodes()).toContain(WORKER);
});

test("a rebuilt worker is drained, and joins again as a new system", async () => {
  const before = await kubectl.get("node", WORKER);
  settings.pools.worker.rebuild = 1;
  stack.write(settings);

  expect(await stack.up()).toMatch(/draining[\s\S]*installing containerd[\s\S]*joining as a worker[\s\S]*is back/);

  expect((await kubectl.get("node", WORKER)).metadata.uid).not.toBe(before.metadata.uid);
  expect(await kubectl.readyNodes()).toContain(WORKER);
  await stack.pulumi("preview", "--expect-no-changes");
});

test("a lower count drains the worker and removes its node and VM", async () => {
  settings.pools.worker.count = 0;
  stack.write(settings);
  expect(await stack.up()).toContain(`${WORKER}: draining`);
  expect(await kubectl.nodeNames()).toEqual([CONTROL]);
  expect((await contentsOf(local)).filter((name) => name.includes(WORKER))).toEqual([]);
});

test("destroy needs no running VM, and leaves nothing", async () => {
  await local.virsh("destroy", CONTROL);
  await stack.destroy();
  expect(await contentsOf(local)).toEqual([]);
});
