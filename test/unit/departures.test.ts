// Nodes that leave, and the move from resources for each node to those for all, on simulated hosts.
import { readPlans } from "../../model/report/plans";
import { asBeforeLedgers } from "../support/former-state";
import {
  edited,
  expectConverged,
  fileOnHosts,
  NODES,
  nodesOf,
  runningStack,
  succeeding,
  withNodes,
} from "../support/simulated-clusters";
import type { Outcome, SimulatedStack } from "../support/simulated-stack";

const without = (file, ...names: string[]) =>
  withNodes(
    file,
    NODES.filter((each) => !names.includes(each)),
  );
const announced = ({ printed }: Outcome) =>
  readPlans(printed).flatMap(({ steps }) =>
    steps.filter(({ loss }) => loss === "membership").flatMap(({ nodes }) => nodes),
  );
const membersOf = ({ cluster }: SimulatedStack) => [...cluster.hosts.values()].filter((host) => cluster.isMember(host));

describe.each(["kubeadm", "k3s", "microk8s"] as const)("on %s", (distribution) => {
  const file = fileOnHosts(distribution);

  test("the number of resources does not depend on the number of nodes", async () => {
    const small = await runningStack(withNodes(file, ["cp1", "w1"]));
    expect(Object.keys((await runningStack(file)).state).sort()).toEqual(Object.keys(small.state).sort());
  });

  test("a host that has left is not contacted by the next edit", async () => {
    const stack = await runningStack(file);
    await succeeding(stack.up(without(file, "w1")));
    const { steps } = await succeeding(stack.up(without(file, "w1", "w2")));
    expect(steps.filter((step) => step.startsWith("w1: "))).toEqual([]);
  });

  test("a removal that has failed is announced until it is done, and one beside it is not done twice", async () => {
    const stack = await runningStack(file);
    const smaller = without(file, "w1", "w2");
    stack.cluster.workloads.protectedNodes.add("w2");
    expect((await stack.up(smaller)).error).toContain("disruption budget");
    expect(announced(await stack.preview(smaller))).toEqual(["w2"]);

    stack.cluster.workloads.protectedNodes.clear();
    const { steps } = await succeeding(stack.up(smaller));
    expect(steps.filter((step) => step.startsWith("w1: "))).toEqual([]);
    await expectConverged(stack, smaller);
    expect((await stack.preview(smaller)).changes).toEqual([]);
  });

  test("a host leaves a second time, and is forgotten at the next edit", async () => {
    const stack = await runningStack(file);
    for (const each of [without(file, "w2"), file, without(file, "w2"), without(file, "w1", "w2")]) {
      await succeeding(stack.up(each));
      await expectConverged(stack, each);
    }
    const { leaving } = Object.entries(stack.state).find(([key]) => key.startsWith("Ledger "))[1].outputs;
    expect(leaving.map(({ machine }) => machine.name)).toEqual(["w1"]);
  });

  test("another host cannot take the address of one that has not left yet", async () => {
    const stack = await runningStack(file);
    stack.cluster.workloads.protectedNodes.add("w2");
    await stack.up(without(file, "w2"));
    const nodes = [...nodesOf(NODES.slice(0, -1)), { name: "w9", address: "192.168.1.22", role: "worker" }];
    expect((await stack.up(edited(file, { hosts: { nodes } }))).error).toContain("has not left yet");
  });

  test("destroy also resets a host whose removal has failed", async () => {
    const stack = await runningStack(file);
    stack.cluster.workloads.protectedNodes.add("w2");
    await stack.up(without(file, "w2"));
    await succeeding(stack.destroy());
    expect(membersOf(stack)).toEqual([]);
  });

  test("destroy passes over a host that has left, and was reinstalled since", async () => {
    const stack = await runningStack(file);
    await succeeding(stack.up(without(file, "w2")));
    stack.cluster.hosts.get("w2").disks += 1;
    await succeeding(stack.destroy());
    expect(membersOf(stack)).toEqual([]);
  });

  test("labels that were set before a kill go again when the edit is taken back", async () => {
    const stack = await runningStack(file);
    const nodes = nodesOf(NODES).map((node) => ({ ...node, labels: { tier: "gold" } }));
    await stack.up(edited(file, { hosts: { nodes } }), { fault: { at: /PATCH .*nodes\/w2/, kind: "killed after" } });
    expect(stack.cluster.api.node("w2").metadata.labels.tier).toBe("gold");
    await succeeding(stack.up(file));
    expect(stack.cluster.api.nodes.filter(({ metadata }) => metadata.labels.tier)).toEqual([]);
  });

  describe("a state with resources for each node", () => {
    let stack: SimulatedStack;
    beforeEach(async () => asBeforeLedgers((stack = await runningStack(file))));

    test("moves without a change to any host or Node, even while a host is down", async () => {
      stack.cluster.crash(stack.cluster.hosts.get("w2"), true);
      expect(readPlans((await stack.preview(file)).printed)).toEqual([]);
      const { steps } = await succeeding(stack.up(file));
      expect(steps.filter((step) => !/: (GET|reading|checking|asking) /.test(step))).toEqual([]);
      expect(Object.keys(stack.state).filter((key) => key.endsWith(" in Node"))).toEqual([]);
      expect((await stack.preview(file)).changes).toEqual([]);
    });

    test("takes a join and a removal in the same run", async () => {
      const next = withNodes(file, ["cp1", "cp2", "cp3", "w1", "w3"]);
      const preview = await stack.preview(next);
      expect(announced(preview)).toEqual(["w2"]);
      expect(readPlans(preview.printed).flatMap(({ joining }) => joining.map(({ node }) => node))).toEqual(["w3"]);
      await succeeding(stack.up(next));
      await expectConverged(stack, next);
    });

    test("can be destroyed as it is", async () => {
      await succeeding(stack.destroy());
      expect(membersOf(stack)).toEqual([]);
    });

    test("loses no node to an `up --target` of its old resources", async () => {
      const targets = (key: string) => key.includes(" cluster/w1 ");
      const { error } = await stack.up(file, { targets, targetDependents: true });
      expect(error).toContain("--target can no longer name one node");
      await expectConverged(stack, file);
    });
  });
});
