// Kubernetes on emulated guests. An emulated control plane has no CPU to spare, so edits to nodes are in rolling.test.ts.
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { GATEWAY } from "../../../lab/network";
import { Kubectl } from "../support/cluster";
import { contentsOf, EMULATED, local, removeHypervisors, startHypervisors } from "../support/libvirt";
import { devSettings, lab, Stack } from "../support/stack";

const CONTROL = "vm-control-1";
const WORKER = "vm-worker-1";
let stack: Stack;

let settings;

jest.setTimeout(3600_000);

/** Under emulation a probe's handshake is dear, and a restart for a late answer only makes the load worse. */
function slowProbes(name: string, ...probes: string[]) {
  const patient = { periodSeconds: 30, timeoutSeconds: 30, failureThreshold: 40 };
  const container = { name, ...Object.fromEntries(probes.map((probe) => [probe, patient])) };
  return { [`${name}.yaml`]: { spec: { containers: [container] } } };
}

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
      version: "1.37.3",
      timeoutSeconds: 1200,
      apiTimeoutSeconds: 900,
      // QEMU translates a program afresh for each address that it is loaded at.
      sysctls: { "kernel.randomize_va_space": "0" },
      kubeadm: {
        init: { timeouts },
        join: { timeouts },
        cluster: { controllerManager: noElection, scheduler: noElection, encryptionAlgorithm: "ECDSA-P256" },
        patches: {
          ...slowProbes("etcd", "livenessProbe", "readinessProbe"),
          ...slowProbes("kube-apiserver", "livenessProbe", "readinessProbe"),
          ...slowProbes("kube-scheduler", "livenessProbe", "readinessProbe"),
          ...slowProbes("kube-controller-manager", "livenessProbe"),
        },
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
  const kubectl = await Kubectl.of(stack);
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

test("destroy needs no running VM, and leaves nothing", async () => {
  await local.virsh("destroy", CONTROL);
  await stack.destroy();
  expect(await contentsOf(local)).toEqual([]);
});
