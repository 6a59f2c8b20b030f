import fc from "fast-check";
import { Longhorn } from "../../lab/simulation/longhorn";
import { asBeforeLedgers } from "../support/former-state";
import {
  edited,
  expectConverged,
  fileOnHosts,
  fileOnLibvirt,
  runningStack,
  succeeding,
  withNodes,
} from "../support/simulated-clusters";
import { type Fault, FAULTS, SimulatedStack } from "../support/simulated-stack";

/** `npm test` tries a sample of the pairs of fault and step. The `faults` suite sets this to 1. */
const STRIDE = Number(process.env.FAULT_STRIDE ?? 97);
const TIME_LIMIT_MS = 3_600_000;

const base = fileOnHosts("kubeadm", ["cp1", "cp2", "cp3", "w1"]);
const k3s = fileOnHosts("k3s", ["cp1", "cp2", "cp3", "w1"]);
const microk8s = fileOnHosts("microk8s", ["cp1", "cp2", "cp3", "w1"]);
const vms = fileOnLibvirt(3, 1);
const twoAtOnce = edited(fileOnHosts("kubeadm", ["cp1", "w1", "w2", "w3"]), {
  kubernetes: { maxUnavailable: 2, allowApiDowntime: true },
});
const inZones = edited(twoAtOnce, { kubernetes: { roll: { byLabel: "kubernetes.io/hostname", canaries: ["w3"] } } });
const twoVmsAtOnce = edited(fileOnLibvirt(1, 3), { kubernetes: { maxUnavailable: 2 } });

const CONTAINERD = { kubernetes: { containerd: { config: { debug: { level: "warn" } } } } };
const KUBELET = { kubernetes: { kubelet: { maxPods: 77 } } };
const PROXY = { sources: { proxy: { url: "http://proxy:3128" } } };

interface Change {
  from?: object;
  to: object;
  /** Changes the machines before the run. */
  arrange?(stack: SimulatedStack): void;
  /** The next run has the old stack file. */
  isTakenBack?: boolean;
  faults?: readonly Fault["kind"][];
  /** By default, a step that only reads gets one of the faults, in turn, and any other step gets all. */
  density?: "every pair" | "a third";
}

const ONLY_READS = /: (GET |reading |listing |checking |virsh (\S*(list|dumpxml|refresh)|dom|.*kubestead-logs))/;

function faultsFor(steps: string[], { faults = FAULTS, density }: Change): Fault[] {
  const pairs = steps.flatMap((step, index) => {
    const kinds = density !== "every pair" && ONLY_READS.test(step) ? [faults[index % faults.length]] : faults;
    return kinds.map((kind) => ({ at: index + 1, kind }));
  });
  // Neither stride shares a factor with the number of faults, so a sample has every kind. It has the middle pair too.
  const stride = density === "a third" && faults === FAULTS ? 3 * STRIDE : STRIDE;
  return pairs.filter((_pair, index) => (index - Math.floor(pairs.length / 2)) % stride === 0);
}

function releaseUpdates({ cluster }: SimulatedStack) {
  for (const name of ["cp2", "w1"]) cluster.hosts.get(name).system.updates = 1;
}

/** Any two of the three workers hold both replicas of some volume. */
function installLonghorn({ cluster }: SimulatedStack) {
  const [a, b, c] = [...cluster.hosts.values()]
    .filter(({ system }) => system.role === "worker")
    .map(({ name }) => name);
  cluster.longhorn = new Longhorn(cluster, { ab: [a, b], bc: [b, c], ca: [c, a] });
}

const editOf = (from: object, edit: object, more: Partial<Change> = {}): Change => ({
  from,
  to: edited(from, edit),
  ...more,
});
const takenBack = (change: Change): Change => ({
  ...change,
  isTakenBack: true,
  faults: ["killed before", "killed after", "failing"],
});

const CHANGES: Record<string, Change> = {
  create: { to: base, density: "every pair" },
  join: { from: withNodes(base, ["cp1", "cp2"]), to: base, density: "every pair" },
  remove: { from: base, to: withNodes(base, ["cp2", "cp3"]), density: "every pair" },
  patch: editOf(base, { patching: { revision: "1" } }, { arrange: releaseUpdates, density: "every pair" }),
  upgrade: editOf(base, { kubernetes: { version: "1.34.3" } }, { density: "every pair" }),
  "k3s upgrade": editOf(k3s, { k3s: { version: "v1.34.3+k3s1" } }),
  "k3s remove": { from: k3s, to: withNodes(k3s, ["cp2", "cp3"]) },
  "MicroK8s upgrade": editOf(microk8s, { microk8s: { channel: "1.34/stable" } }),
  "VM restart": editOf(vms, { pools: { control: { cpus: 4 }, worker: { cpus: 4 } } }, { density: "a third" }),
  "VM rebuild": editOf(vms, { pools: { control: { rebuild: 1 }, worker: { rebuild: 1 } } }, { density: "a third" }),
  "two at once": editOf(twoAtOnce, CONTAINERD),
  "two at once with Longhorn": editOf(twoAtOnce, CONTAINERD, { arrange: installLonghorn }),
  "two VMs at once with Longhorn": editOf(
    twoVmsAtOnce,
    { pools: { worker: { cpus: 4 } } },
    { arrange: installLonghorn, density: "a third" },
  ),
  "migration with a removal": { from: base, to: withNodes(base, ["cp1", "cp2", "cp3"]), arrange: asBeforeLedgers },
  "zones and a canary": editOf(inZones, CONTAINERD),
  "containerd taken back": takenBack(editOf(base, CONTAINERD)),
  "kubelet taken back": takenBack(editOf(base, KUBELET)),
  "proxy taken back": takenBack(editOf(base, PROXY)),
  "audit log taken back": takenBack(editOf(base, { kubernetes: { auditLog: {} } })),
  "patching taken back": takenBack(editOf(base, { patching: { revision: "1" } }, { arrange: releaseUpdates })),
  "join taken back": takenBack({ from: withNodes(base, ["cp1", "cp2"]), to: base }),
  "removal taken back": takenBack({ from: base, to: withNodes(base, ["cp2", "cp3"]) }),
  "k3s setting taken back": takenBack(editOf(k3s, { k3s: { server: { disable: ["traefik"] } } })),
  "VM restart taken back": takenBack(editOf(vms, { pools: { control: { cpus: 4 }, worker: { cpus: 4 } } })),
};

test.each(Object.entries(CHANGES))(
  "%s: after any fault at any step, the next run converges",
  async (title, change) => {
    const { from, to, arrange, isTakenBack } = change;
    const start = from ? await runningStack(from) : new SimulatedStack();
    arrange?.(start);
    const clean = start.clone();
    const { steps } = await succeeding(clean.up(to));
    await expectConverged(clean, to, "no fault");

    const tried = faultsFor(steps, change);
    const failures: string[] = [];
    for (const fault of tried) {
      const stack = start.clone();
      const first = await stack.up(to, { fault });
      const context = `${fault.kind} at step ${fault.at} (${first.steps[fault.at - 1]}): ${first.error}`;
      try {
        await succeeding(stack.up(isTakenBack ? from : to));
        await expectConverged(stack, isTakenBack ? from : to);
      } catch (error) {
        failures.push(`${context}\n${error.message}`);
      }
    }
    if (process.env.FAULT_STRIDE !== undefined)
      process.stderr.write(`${title}: ${steps.length} steps, ${tried.length} faults, ${failures.length} failures\n`);
    expect(failures.slice(0, 20).join("\n\n")).toBe("");
  },
  TIME_LIMIT_MS,
);

test("a removal that stops after its drain holds up the next", async () => {
  const to = withNodes(base, ["cp2", "cp3"]);
  const stack = await runningStack(base);
  expect((await stack.up(to, { fault: { at: /kubeadm reset/, kind: "cut before" } })).error).toBeDefined();
  await succeeding(stack.up(to));
  await expectConverged(stack, to);
});

describe("a new proxy, when containerd's restart takes the node's pods down", () => {
  async function upWithOutagesOf(seconds: number) {
    const stack = await runningStack(base);
    for (const host of stack.cluster.hosts.values()) host.containerdOutageMs = seconds * 1000;
    const { error } = await stack.up(edited(base, PROXY));
    const { suffered, mostNodesOut } = stack.cluster;
    return { error, mostNodesOut, restarted: suffered.map(({ node }) => node) };
  }

  test("reaches each node only once the last is back", async () => {
    expect(await upWithOutagesOf(40)).toEqual({ mostNodesOut: 1, restarted: ["cp1", "cp2", "cp3", "w1"] });
  });

  test("stops at a node that does not come back", async () => {
    const { error, restarted } = await upWithOutagesOf(9999);
    expect(error).toContain("waiting for it to be Ready");
    expect(restarted).toEqual(["cp1"]);
  });
});

test.each([
  [60, undefined, undefined],
  [600, undefined, expect.stringContaining("listing etcd's members failed: timed out")],
  [600, 900, undefined],
])("etcd that is busy for %i s is waited for, within apiTimeoutSeconds %s", async (seconds, limit, outcome) => {
  const stack = await runningStack(withNodes(base, ["cp1"]));
  const { cluster } = stack;
  const run = cluster.run.bind(cluster);
  let busyUntil;
  cluster.run = (host, script, failsHalfWay) => {
    if (script.includes("member/list") && cluster.now < (busyUntil ??= cluster.now + seconds * 1000))
      throw new Error("timed out");
    return run(host, script, failsHalfWay);
  };
  const file = edited(withNodes(base, ["cp1", "cp2"]), { kubernetes: { apiTimeoutSeconds: limit } });
  expect((await stack.up(file)).error).toEqual(outcome);
});

test(
  "random edits and kills converge",
  async () => {
    const toggle = (name: string) => (file) => {
      const names = file.hosts.nodes.map((node) => node.name);
      return withNodes(file, names.includes(name) ? names.filter((each) => each !== name) : [...names, name]);
    };
    const nextPatch = (version: string) => version.replace(/\d+$/, (patch) => `${Number(patch) + 1}`);
    const edits = {
      ...Object.fromEntries(["cp2", "cp3", "cp4", "w1", "w2"].map((name) => [name, toggle(name)])),
      upgrade: (file) => edited(file, { kubernetes: { version: nextPatch(file.kubernetes.version) } }),
      patch: (file) => edited(file, { patching: { revision: `${file.patching?.revision ?? ""}x` } }),
      resize: (file) =>
        edited(file, { kubernetes: { kubelet: { maxPods: (file.kubernetes.kubelet?.maxPods ?? 100) + 1 } } }),
    };
    const turn = fc.record({
      edits: fc.subarray(Object.keys(edits), { minLength: 1, maxLength: 3 }),
      killAt: fc.integer({ min: 1, max: 150 }),
    });
    const property = fc.asyncProperty(fc.array(turn, { minLength: 2, maxLength: 5 }), async (turns) => {
      let file = edited(base, { kubernetes: { allowApiDowntime: true } });
      const stack = await runningStack(file);
      for (const { edits: chosen, killAt } of turns) {
        for (const name of chosen) file = edits[name](file);
        await stack.up(file, { fault: { at: killAt, kind: "killed after" } });
        await succeeding(stack.up(file));
        await expectConverged(stack, file, chosen.join());
      }
    });
    await fc.assert(property, { seed: 20261225, numRuns: Math.max(3, Math.ceil(200 / STRIDE)), endOnFailure: true });
  },
  TIME_LIMIT_MS,
);
