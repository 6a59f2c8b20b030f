// The order and the pace of a roll, on simulated hosts.
import { planLayout } from "../../model/layout/layout";
import { maxUnavailableOf } from "../../model/outages";
import { describeProgress } from "../../model/plan/waves";
import { inOrder, readPlans } from "../../model/report/plans";
import { edited, expectConverged, fileOnHosts, nodesOf, runningStack, succeeding } from "../support/simulated-clusters";
import type { SimulatedStack } from "../support/simulated-stack";

const WORKERS = ["w1", "w2", "w3", "w4", "w5", "w6"];
const zoneOf = (name: string) => (Number(name.at(-1)) % 2 === 1 ? "b" : "a");
const nodes = nodesOf(["cp1", ...WORKERS]).map((node) => ({ ...node, labels: { zone: zoneOf(node.name) } }));
const fileWith = (rules: object) =>
  edited(fileOnHosts("kubeadm"), { hosts: { nodes }, kubernetes: { allowApiDowntime: true, ...rules } });
const upgraded = (file) => edited(file, { kubernetes: { version: "1.34.3" } });
const drained = ({ cluster }: SimulatedStack) =>
  cluster.suffered.filter(({ what }) => what === "was drained").map(({ node }) => node);

test.each([
  ["50%", 6, 3],
  ["10%", 9, 1],
  ["25%", 11, 2],
  [4, 2, 4],
])("maxUnavailable %s of %i workers is %i", (given, workers, most) =>
  expect(maxUnavailableOf(given, workers)).toBe(most),
);

test.each([
  [" 25 % ", "25 %"],
  ["2", 2],
])("maxUnavailable may be written %j", (maxUnavailable, read) => {
  expect(planLayout(fileWith({ maxUnavailable })).config.kubernetes.maxUnavailable).toBe(read);
});

test.each([
  ...[0, "0%", "101%", "2.5%", "half"].map((maxUnavailable) => [
    { maxUnavailable },
    "kubernetes.maxUnavailable: must be",
  ]),
  [{ roll: { canaries: ["w11"] } }, 'kubernetes.roll.canaries[0]: there is no node "w11". Did you mean "w1"?'],
  [{ roll: { canaries: ["cp1"] } }, "cp1 does not have the role worker"],
])("%j is refused", (rules, message) => expect(() => planLayout(fileWith(rules))).toThrow(message));

test("a percentage takes that share of the workers out, and no more", async () => {
  const file = fileWith({ maxUnavailable: "50%" });
  const stack = await runningStack(file);
  await succeeding(stack.up(upgraded(file)));
  expect(stack.cluster.mostNodesOut).toBe(3);
  await expectConverged(stack, upgraded(file));
});

test("the canary goes first, and then one zone after another", async () => {
  const file = fileWith({ maxUnavailable: "100%", roll: { byLabel: "zone", canaries: ["w5"], pauseSeconds: 900 } });
  const stack = await runningStack(file);
  const plans = readPlans((await stack.preview(upgraded(file))).printed);
  expect(plans.flatMap(({ notes }) => notes).join()).toMatch(/w5 will go first.*900 s.*by their label zone/);
  expect(inOrder(plans, []).at(-1).isOrdered).toBe(false);

  const start = stack.cluster.now;
  const { printed } = await succeeding(stack.up(upgraded(file)));
  const [controlPlane, canary, ...others] = drained(stack);
  expect([controlPlane, canary, others.map(zoneOf).join("")]).toEqual(["cp1", "w5", "aaabb"]);
  expect(stack.cluster.mostNodesOut).toBe(3);
  expect(stack.cluster.now - start).toBeGreaterThan(900_000);
  expect(printed).toContainEqual(
    expect.stringMatching(/^The upgrade to 1.34.3: 1 of 7 nodes done, about 1\d min to go$/),
  );
});

test("a canary that fails during its pause stops the roll", async () => {
  const file = fileWith({ roll: { canaries: ["w5"] } });
  const stack = await runningStack(file);
  const { steps } = await stack.clone().up(upgraded(file));
  const lastOfCanary = steps.findLastIndex((step) => /PATCH .*nodes\/w5/.test(step));
  const { strike } = stack;
  let count = 0;
  stack.strike = (...args) => {
    if (count++ === lastOfCanary) stack.cluster.crash(stack.cluster.hosts.get("w5"), true);
    return strike.apply(stack, args);
  };
  const { error } = await stack.up(upgraded(file));
  expect(error).toMatch(/w5: changed, and failing/);
  expect(drained(stack)).toEqual(["cp1", "w5"]);
});

test("after a failure, every node that is still cordoned is named", async () => {
  const file = fileWith({ maxUnavailable: 3 });
  const stack = await runningStack(file);
  const { error } = await stack.up(upgraded(file), { fault: { at: /^w2: kubeadm upgrade/, kind: "failing" } });
  expect(stack.cluster.nodesOut().map(({ name }) => name)).toEqual(["w2"]);
  expect(error).toMatch(/w2: drained and cordoned/);
  expect(error).toMatch(/w4, w5, w6: not changed, and in service/);
});

test.each([
  ["kubeadm", { kubernetes: { version: "1.34.3" } }],
  ["kubeadm", { kubernetes: { containerd: { version: "2.1.4" } } }],
  ["k3s", { k3s: { version: "v1.34.3+k3s1" } }],
] as const)("on %s, a download for %j that fails costs no drain", async (distribution, edit) => {
  const file = fileOnHosts(distribution);
  const stack = await runningStack(file);
  const { error } = await stack.up(edited(file, edit), { fault: { at: /^w2: fetching/, kind: "failing" } });
  expect(error).toContain("w2");
  expect(stack.cluster.suffered).toEqual([]);
});

test("the time that is left follows from the nodes that are done", () => {
  const controlPlanes = { took: [100, 140], left: 1 };
  expect(describeProgress(controlPlanes, { took: [], left: 4 }, 2)).toBe("2 of 7 nodes done, about 6 min to go");
  expect(describeProgress({ took: [90], left: 0 }, { took: [10], left: 5 }, 2)).toBe(
    "2 of 7 nodes done, about 30 s to go",
  );
});
