// Ways in which a run once put a cluster at risk, each on simulated hosts.
import { Longhorn } from "../../lab/simulation/longhorn";
import {
  edited,
  expectConverged,
  fileOnHosts,
  fileOnLibvirt,
  NODES,
  runningStack,
  succeeding,
  withNodes,
} from "../support/simulated-clusters";
import type { SimulatedStack } from "../support/simulated-stack";
import { judgeEdit } from "../support/simulated-truth";

const kubeadm = fileOnHosts("kubeadm");
const DISTRIBUTIONS = ["kubeadm", "k3s", "microk8s"] as const;
const KUBELET = { kubernetes: { kubelet: { maxPods: 77 } } };
const CONTAINERD = { kubernetes: { containerd: { config: { debug: { level: "warn" } } } } };

const without = (file, name: string) =>
  withNodes(
    file,
    NODES.filter((each) => each !== name),
  );
const outOf = ({ cluster }: SimulatedStack) => cluster.nodesOut().map(({ name }) => name);
const killedAfterDraining = (name: string) => ({
  fault: { at: new RegExp(`/pods/${name}\\.\\d+/eviction`), kind: "killed after" as const },
});

describe("with maxUnavailable: 2", () => {
  const twoAtOnce = { kubernetes: { maxUnavailable: 2 } };
  const hosts = edited(withNodes(kubeadm, [...NODES, "w3"]), twoAtOnce);
  const vms = edited(fileOnLibvirt(3, 3), twoAtOnce);
  const changes = [
    ["a change to containerd", hosts, CONTAINERD],
    ["a resize of VMs", vms, { pools: { worker: { cpus: 4 } } }],
    ["a rebuild of VMs", vms, { pools: { worker: { rebuild: 1 } } }],
  ] as const;

  test.each(changes)("%s takes out two workers at once, and no more", async (_title, file, edit) => {
    const stack = await runningStack(file);
    await succeeding(stack.up(edited(file, edit)));
    await expectConverged(stack, edited(file, edit));
    expect(stack.cluster.mostNodesOut).toBe(2);
  });

  test.each(changes)("%s leaves each of Longhorn's volumes a replica", async (_title, file, edit) => {
    const stack = await runningStack(file);
    const [a, b, c] = [...stack.cluster.hosts.keys()].filter((name) => !stack.cluster.etcd.has(name));
    stack.cluster.longhorn = new Longhorn(stack.cluster, { ab: [a, b], bc: [b, c], ca: [c, a] });
    await succeeding(stack.up(edited(file, edit)));
    await expectConverged(stack, edited(file, edit));
    expect(stack.cluster.mostNodesOut).toBe(1);
  });
});

describe.each(DISTRIBUTIONS)("on %s", (distribution) => {
  const file = fileOnHosts(distribution);

  test("a host whose join was killed leaves again when it is taken out of the file", async () => {
    const stack = await runningStack(without(file, "w1"));
    await stack.up(file, { fault: { at: /PATCH \/api\/v1\/nodes\/w1/, kind: "killed after" } });
    expect(stack.cluster.api.node("w1")).toBeDefined();
    await succeeding(stack.up(without(file, "w1")));
    await expectConverged(stack, without(file, "w1"));
  });

  test("the whole cluster is destroyed whatever the budgets say", async () => {
    const stack = await runningStack(file);
    for (const name of NODES) stack.cluster.workloads.protectedNodes.add(name);
    await succeeding(stack.destroy());
    expect([...stack.cluster.hosts.values()].filter((host) => stack.cluster.isMember(host))).toEqual([]);
    expect(stack.state).toEqual({});
  });

  test("a node that an unfinished removal has drained counts as out", async () => {
    const stack = await runningStack(file);
    await stack.up(without(file, "w2"), killedAfterDraining("w2"));
    expect(outOf(stack)).toEqual(["w2"]);
    const patched = edited(without(file, "w2"), { patching: { revision: "1", reboot: "always" } });
    await stack.up(patched);
    expect([...stack.cluster.brokenPromises]).toEqual([]);
    await succeeding(stack.up(without(file, "w2")));
    await succeeding(stack.up(patched));
    await expectConverged(stack, patched);
  });

  test("a removal that is taken back after a kill brings its node back", async () => {
    const stack = await runningStack(file);
    await stack.up(without(file, "w2"), killedAfterDraining("w2"));
    expect(outOf(stack)).toEqual(["w2"]);
    await succeeding(stack.up(file));
    await expectConverged(stack, file);
  });

  test("a host that was removed while it was dead stays out, until the stack file has it again", async () => {
    const stack = await runningStack(file);
    const host = stack.cluster.hosts.get("w2");
    stack.cluster.crash(host, true);
    await succeeding(stack.up(without(file, "w2")));
    stack.cluster.switchOn(host);
    expect(stack.cluster.api.node("w2")).toBeUndefined();
    stack.wait(60_000);
    await succeeding(stack.up(file));
    await expectConverged(stack, file);
  });

  test("a drain ends although an evicted pod's successor comes back to the node", async () => {
    const stack = await runningStack(file);
    stack.cluster.workloads.tolerantNodes.add("w2");
    await succeeding(stack.up(without(file, "w2")));
    expect(stack.cluster.suffered.filter(({ what }) => what === "was drained")).toHaveLength(1);
    await expectConverged(stack, without(file, "w2"));
  });
});

test("an edit that is taken back after a kill brings its node back, and the preview warns of that", async () => {
  const stack = await runningStack(kubeadm);
  await stack.up(edited(kubeadm, KUBELET), killedAfterDraining("w1"));
  expect(outOf(stack)).toEqual(["w1"]);
  expect((await judgeEdit(stack, kubeadm)).lies).toEqual([]);
  await expectConverged(stack, kubeadm);
});

test.each(["failing", "killed before"] as const)(
  "encryption that is half on stays on, after a run %s",
  async (kind) => {
    const encrypting = edited(kubeadm, { kubernetes: { encryptSecrets: true } });
    const stack = await runningStack(kubeadm);
    await stack.up(encrypting, { fault: { at: /^cp2: restarting its API server/, kind } });
    expect(stack.cluster.hasEncryptedSecrets).toBe(true);

    expect((await stack.up(kubeadm)).error).toContain("encryptSecrets");
    await succeeding(stack.up(encrypting));
    await expectConverged(stack, encrypting);
  },
);

test.each([
  ["kubeadm", { kubernetes: { version: "1.34.3" } }],
  ["k3s", { k3s: { version: "v1.34.3+k3s1" } }],
] as const)("a control plane of %s does not restart just after another has failed", async (distribution, upgrade) => {
  const file = edited(fileOnHosts(distribution), upgrade);
  const start = await runningStack(fileOnHosts(distribution));
  const { steps } = await succeeding(start.clone().up(file));
  const restart = steps.findIndex((step) => /^cp2: (kubeadm upgrade|restarting k3s)/.test(step));
  expect(restart).toBeGreaterThan(0);
  for (let at = restart - 10; at <= restart; at++) {
    const stack = start.clone();
    await stack.up(file, { fault: { at, kind: "rebooting" } });
    expect([at, ...stack.cluster.brokenPromises]).toEqual([at]);
  }
});

test("a member of etcd does not restart when another has failed while the Lease was confirmed", async () => {
  const file = edited(kubeadm, { kubernetes: { version: "1.34.3" } });
  const start = await runningStack(kubeadm);
  const { steps } = await succeeding(start.clone().up(file));
  const restart = steps.findIndex((step) => step.startsWith("cp3: moving etcd"));
  expect(restart).toBeGreaterThan(0);
  for (let at = restart - 6; at <= restart; at++) {
    const stack = start.clone();
    await stack.up(file, { fault: { at, kind: "rebooting" } });
    expect([at, ...stack.cluster.brokenPromises]).toEqual([at]);
  }
});

test("a run that has lost its Lease stops", async () => {
  const stack = await runningStack(kubeadm);
  const { error } = await stack.up(edited(kubeadm, KUBELET), {
    fault: { at: /^cp2: kubeadm upgrade/, kind: "asleep" },
  });
  expect(error).toContain("Lease");
  await expectConverged(stack, edited(kubeadm, KUBELET));
});

test("a node that is added with --target does not join with a newer version than the cluster's", async () => {
  const stack = await runningStack(kubeadm);
  const after = edited(withNodes(kubeadm, [...NODES, "w3"]), { kubernetes: { version: "1.34.3" } });
  const targets = (key: string) => /^(Preflight|Ledger|Preparations|Members) /.test(key);
  expect((await stack.up(after, { targets })).error).toContain("newer version than the cluster");
  await expectConverged(stack, kubeadm);
  await succeeding(stack.up(after));
  await expectConverged(stack, after);
});

test("control planes that another operator has rebuilt already are not rebuilt again", async () => {
  const rebuilt = edited(fileOnLibvirt(), { pools: { control: { rebuild: 1 } } });
  const stack = await runningStack(fileOnLibvirt());
  const oldState = { ...stack.state };
  await succeeding(stack.up(rebuilt));
  stack.state = oldState;
  await succeeding(stack.up(rebuilt));
  await expectConverged(stack, rebuilt);
  expect(stack.cluster.suffered.filter(({ loss }) => loss === "disk")).toHaveLength(3);
});

test("control planes that are switched off are not rebuilt", async () => {
  const file = fileOnLibvirt();
  const stack = await runningStack(file);
  for (const name of stack.cluster.etcd) stack.hypervisorAt().stop(name);
  await stack.up(edited(file, { pools: { control: { rebuild: 1 } } }));
  expect([...stack.cluster.brokenPromises]).toEqual([]);
  expect(stack.cluster.suffered.filter(({ loss }) => loss === "disk")).toEqual([]);
});

test.each(DISTRIBUTIONS.flatMap((kind) => [[kind, "w1"] as const, [kind, "cp3"] as const]))(
  "on %s, a half-removed %s holds up no roll once its removal is taken back",
  async (kind, name) => {
    const file = fileOnHosts(kind);
    const stack = await runningStack(file);
    const { steps } = await stack.clone().up(without(file, name));
    const next = edited(file, { sources: { proxy: { url: "http://proxy.example.test:3128" } } });
    for (let at = Math.max(steps.length - 14, 1); at <= steps.length; at++) {
      const killed = stack.clone();
      await killed.up(without(file, name), { fault: { at, kind: "killed after" } });
      await succeeding(killed.up(next));
      expect(outOf(killed)).toEqual([]);
    }
  },
  120_000,
);
