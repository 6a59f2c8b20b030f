import fc from "fast-check";
import { nodeGroupSchema } from "../../model/config/magnum";
import { planResize } from "../../model/magnum/node-group";
import { GroupView } from "../../operations/magnum/group-view";
import { prepareResize } from "../../operations/magnum/resize";
import { GroupSteps } from "../../operations/magnum/steps";
import { guard } from "../../providers/guard";
import { problemsOf, SEEDED } from "../support/settings";

const serversOf = (count: number) =>
  Array.from({ length: count }, (_, n) => ({ id: `id-${n}`, name: `big-${n}`, address: "" }));
const resize = (size: number, wanted: object, gone: string[] = []) =>
  planResize({ name: "big", node_count: size }, serversOf(size), nodeGroupSchema.parse(wanted), gone);

describe("a resize", () => {
  test("refuses an unknown node, but not one that has gone", () => {
    expect(() => resize(2, { remove: ["big-7"] })).toThrow("cannot remove big-7, which is not in the group");
    expect(resize(2, { count: 2, remove: ["big-7"] }, ["big-7"])).toEqual({ count: 2, leaving: [] });
  });

  test("leaves the size to an autoscaler", () => {
    expect(resize(5, { count: 1, autoscaled: true })).toEqual({ count: 5, leaving: [] });
  });

  test("names every server that goes, so Heat never picks one", () => {
    const property = fc.property(fc.nat(8), fc.subarray(serversOf(6)), (count, named) => {
      const { leaving } = resize(6, { count, remove: named.map(({ id }) => id) });
      expect(leaving).toEqual(expect.arrayContaining(named));
      expect(6 - leaving.length).toBe(Math.min(count, 6 - named.length));
    });
    fc.assert(property, SEEDED);
  });

  test("is not taken for done while Magnum shows its old status", async () => {
    const old = { uuid: "u", status: "UPDATE_COMPLETE", node_count: 1, updated_at: "1" };
    const answers = [old, old, { ...old, status: "UPDATE_FAILED", updated_at: "2" }];
    const view = {
      name: "big",
      magnum: { resize: async () => undefined },
      get: async () => answers.shift(),
      failure: async () => new Error("no valid host"),
    };
    await expect(new GroupSteps(view, 30).resize({ count: 2, leaving: [] })).rejects.toThrow("no valid host");
  });
});

test("without Heat, a group's servers are told by their names", async () => {
  const server = (name: string) => ({ id: name, name, created: "", addresses: {} });
  const magnum = {
    session: { urlOf: async () => undefined },
    cluster: async () => ({ stack_id: "kube-x1" }),
    groups: async () => [{ name: "big" }, { name: "big-gpu" }],
  };
  const view = new GroupView(magnum, "big");
  view.nova.servers = async () => ["kube-x1-big-abc", "kube-x1-big-gpu-def", "kube-x2-big-abc"].map(server);
  expect(await view.servers({ name: "big", stack_id: "kube-x1" })).toMatchObject([{ name: "kube-x1-big-abc" }]);
});

test("with the label auto_scaling_enabled and no Heat, a new count is refused before any drain", async () => {
  const cluster = { stack_id: "kube-ab123", labels: { auto_scaling_enabled: "true" } };
  const resizing = {
    cluster,
    group: { name: "big", node_count: 2 },
    servers: serversOf(2),
    ...resize(2, { count: 1 }),
  };
  const wanted = nodeGroupSchema.parse({ count: 1 });
  await expect(prepareResize({}, {}, { ...resizing, wanted })).rejects.toThrow("steer it by min and max");
});

test("a running cluster keeps the pod network that was the default, and may change only its image and labels", async () => {
  const hold = (value: object, more = {}) => ({ holds: { template: { value, reason: "no", ...more } } });
  const today = { mayChange: ["image"], defaults: { networkDriver: "calico" } };
  const stored = hold({ image: "a", networkDriver: "flannel" });
  const kept = await guard.examine(stored, hold({ image: "a" }, today));
  const fresh = await guard.examine(undefined, hold({ image: "a" }, today));
  expect([kept, fresh].map(({ holds }) => holds.template.value.networkDriver)).toEqual(["flannel", "calico"]);
  const refusals = (before, value: object) =>
    guard.refusals(before, hold({ networkDriver: "flannel", ...value }, today)).length;
  expect([refusals(stored, { image: "a" }), refusals(kept, { image: "b" })]).toEqual([0, 0]);
  expect([refusals(stored, { image: "b" }), refusals(kept, { image: "a", networkDriver: "calico" })]).toEqual([1, 1]);
});

test.each([
  [{ big: { count: 5, max: 3 } }, "count: 5 is above max (3)"],
  [{ "default-worker": { suspended: true } }, "shares its Heat stack with the control plane"],
  [{ "default-master": {} }, "cannot resize the control plane"],
])("%j is refused", (nodeGroups, problem) => {
  expect(problemsOf({ name: "prod", magnum: { existing: "c", nodeGroups } }).join()).toContain(problem);
});
