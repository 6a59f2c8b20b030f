import fc from "fast-check";
import { FAULTS, SimulatedStack, useSimulatedTime, type Wanted } from "../support/simulated-stack";

jest.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));
beforeAll(useSimulatedTime);

/** `npm test` tries a sample of the pairs of fault and step. The `faults` suite sets this to 1. */
const STRIDE = Number(process.env.FAULT_STRIDE ?? 47);
const base: Wanted = { nodes: ["cp1", "cp2", "cp3", "w1"], version: "1.33.4" };

const CHANGES: Record<string, [from: Wanted | undefined, to: Wanted]> = {
  create: [undefined, base],
  join: [{ ...base, nodes: ["cp1", "cp2"] }, base],
  remove: [base, { ...base, nodes: ["cp2", "cp3"] }],
  patch: [base, { ...base, revision: "1" }],
  upgrade: [base, { ...base, version: "1.34.3" }],
};

function releaseUpdates({ cluster }: SimulatedStack) {
  for (const name of ["cp2", "w1"].filter((each) => cluster.hosts.has(each))) cluster.hosts.get(name).updates = 1;
}

function expectConverged({ cluster, state, log }: SimulatedStack, wanted: Wanted, context: string) {
  const hosts = wanted.nodes.map((name) => cluster.hosts.get(name));
  const object = (end: string) => [...cluster.api.objects].find(([path]) => path.endsWith(end))?.[1];
  expect({
    context,
    broken: [...cluster.brokenPromises],
    nodes: cluster.api.nodes.map(({ metadata }) => metadata.name).sort(),
    etcd: [...cluster.etcd].sort(),
    cordoned: cluster.api.nodes.filter(({ spec }) => spec.unschedulable).map(({ metadata }) => metadata.name),
    out: object("outages")?.data ?? {},
    versions: [...new Set(hosts.map(({ running }) => running))],
    unpatched: hosts.filter((host) => wanted.revision && (host.updates > 0 || host.needsReboot)),
    strays: [...cluster.hosts.values()].filter((host) => !hosts.includes(host) && host.role),
    leaked: [...cluster.tokens].filter((token) => (JSON.stringify(state) + log).includes(token)),
  }).toEqual({
    ...{
      context,
      broken: [],
      nodes: wanted.nodes.toSorted(),
      etcd: wanted.nodes.filter((name) => name.startsWith("cp")).sort(),
    },
    ...{ cordoned: [], out: {}, versions: [wanted.version], unpatched: [], strays: [], leaked: [] },
  });
}

test.each(Object.entries(CHANGES))(
  "%s: after any fault at any step, the next run converges",
  async (title, [from, to]) => {
    async function prepared() {
      const stack = new SimulatedStack();
      if (from) expect(await stack.up(from)).toBeUndefined();
      releaseUpdates(stack);
      return stack;
    }
    const clean = await prepared();
    expect(await clean.up(to)).toBeUndefined();
    expectConverged(clean, to, "no fault");

    const pairs = Array.from({ length: clean.steps }, (_, step) =>
      FAULTS.map((kind) => ({ at: step + 1, kind })),
    ).flat();
    // A removal that stops after its drain must hold up the next, and few steps show that.
    const isVital = ({ kind }) => title === "remove" && kind === "cut before";
    const tried = pairs.filter((pair, index) => index % STRIDE === 0 || isVital(pair));
    for (const fault of tried) {
      const stack = await prepared();
      const first = await stack.up(to, fault);
      const context = `${fault.kind} at step ${fault.at}: ${first}`;
      expect([context, await stack.up(to)]).toEqual([context, undefined]);
      expectConverged(stack, to, context);
    }
    if (STRIDE === 1) process.stderr.write(`${title}: ${tried.length} faults at ${clean.steps} steps\n`);
  },
  1_800_000,
);

test.each([
  ["containerd", { containerd: { debug: { level: "warn" } } }],
  ["kubelet", { maxPods: 77 }],
])(
  "a setting of %s that failed at any step can be taken back",
  async (_title, edit) => {
    for (let at = 1, isPast = false; !isPast; at += Math.min(STRIDE, 7)) {
      const stack = new SimulatedStack();
      await stack.up(base);
      const first = await stack.up({ ...base, ...edit }, { at, kind: "failing" });
      isPast = stack.steps < at;
      expect([at, await stack.up(base)]).toEqual([at, undefined]);
      expectConverged(stack, base, `step ${at}: ${first}`);
    }
  },
  1_800_000,
);

describe("a new proxy, when containerd's restart takes the node's pods down", () => {
  const edited = { ...base, sources: { proxy: { url: "http://proxy:3128" } } };

  async function clusterThatLosesPods(seconds: number) {
    const stack = new SimulatedStack();
    await stack.up(base);
    const { cluster } = stack;
    const run = cluster.run.bind(cluster);
    const downAtEachRestart: number[] = [];
    cluster.run = (host, script, halfWay) => {
      if (script.includes("containerd-applied")) {
        host.downUntil = Date.now() + seconds * 1000;
        downAtEachRestart.push([...cluster.hosts.values()].filter((each) => !cluster.isUp(each)).length);
      }
      return run(host, script, halfWay);
    };
    return { stack, downAtEachRestart };
  }

  test("reaches each node only once the last is back", async () => {
    const { stack, downAtEachRestart } = await clusterThatLosesPods(40);
    expect(await stack.up(edited)).toBeUndefined();
    expect(downAtEachRestart).toEqual([1, 1, 1, 1]);
  });

  test("stops at a node that does not come back", async () => {
    const { stack, downAtEachRestart } = await clusterThatLosesPods(9999);
    expect(await stack.up(edited)).toContain("waiting for it to be Ready");
    expect(downAtEachRestart).toEqual([1]);
  });
});

test.each([
  [60, undefined, undefined],
  [600, undefined, expect.stringContaining("listing etcd's members failed: timed out")],
  [600, 900, undefined],
])("etcd that is busy for %i s is waited for, within apiTimeoutSeconds %s", async (seconds, limit, outcome) => {
  const stack = new SimulatedStack();
  await stack.up({ ...base, nodes: ["cp1"] });
  const run = stack.cluster.run.bind(stack.cluster);
  let busyUntil;
  stack.cluster.run = (host, script, halfWay) => {
    if (script.includes("member/list") && Date.now() < (busyUntil ??= Date.now() + seconds * 1000))
      throw new Error("timed out");
    return run(host, script, halfWay);
  };
  expect(await stack.up({ ...base, nodes: ["cp1", "cp2"], apiTimeoutSeconds: limit })).toEqual(outcome);
});

test("random edits and kills converge", async () => {
  const toggle = (name: string) => (wanted: Wanted) => ({
    nodes: wanted.nodes.includes(name) ? wanted.nodes.filter((each) => each !== name) : [...wanted.nodes, name],
  });
  const edits = {
    ...Object.fromEntries(["cp2", "cp3", "cp4", "w1", "w2"].map((name) => [name, toggle(name)])),
    upgrade: ({ version }) => ({ version: version.replace(/\d+$/, (patch) => `${Number(patch) + 1}`) }),
    patch: ({ revision = "" }) => ({ revision: `${revision}x` }),
    resize: ({ maxPods = 100 }) => ({ maxPods: maxPods + 1 }),
  };
  const turn = fc.record({
    edits: fc.subarray(Object.keys(edits), { minLength: 1, maxLength: 3 }),
    killAt: fc.integer({ min: 1, max: 150 }),
  });
  const property = fc.asyncProperty(fc.array(turn, { minLength: 2, maxLength: 5 }), async (turns) => {
    const stack = new SimulatedStack();
    let wanted = base;
    await stack.up(wanted);
    for (const { edits: chosen, killAt } of turns) {
      for (const name of chosen) wanted = { ...wanted, ...edits[name](wanted) };
      await stack.up(wanted, { at: killAt, kind: "killed after" });
      expect(await stack.up(wanted)).toBeUndefined();
      expectConverged(stack, wanted, chosen.join());
    }
  });
  await fc.assert(property, { seed: 20261225, numRuns: Math.ceil(200 / STRIDE), endOnFailure: true });
}, 1_800_000);
