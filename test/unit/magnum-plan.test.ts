import * as http from "node:http";
import type { AddressInfo } from "node:net";
import { nodeGroupSchema } from "../../model/config/magnum";
import { kubeconfigFor } from "../../model/kubeconfig";
import { planGroup, planGroupDeletions, planNewGroup } from "../../model/plan/magnum";
import { MagnumNodes } from "../../operations/magnum/nodes";

const servers = [0, 1, 2].map((n) => ({ id: `id-${n}`, name: `big-${n}`, address: "" }));
const group = (wanted: object) => ({ name: "big", wanted: nodeGroupSchema.parse({ count: 3, ...wanted }) });
const planOf = (before: object, after: object, suspended = false, driver = "heat") =>
  planGroup({ ...group(before), facts: { count: 3, suspended, servers, driver } }, group(after));
const summary = ({ steps }) =>
  steps.map(({ node, loss, certain, why }) => `${node} ${certain ? "will" : "may"} ${loss}: ${why}`);

describe("the plan of a group", () => {
  test.each([
    [{}, {}, []],
    [{}, { count: 5, max: 9 }, []],
    [{ autoscaled: true }, { autoscaled: true, count: 1 }, []],
    [{}, { count: 2 }, ["big-2 will membership: nodeGroups.big.count"]],
    [
      {},
      { count: 1, remove: ["id-0"] },
      ["big-0 will membership: nodeGroups.big.remove", "big-2 will membership: nodeGroups.big.count"],
    ],
    [
      { autoscaled: true },
      { autoscaled: true, count: 1, max: 2 },
      ["big-2 may membership: nodeGroups.big.max", "any server of big may membership: nodeGroups.big.max"],
    ],
    [{}, { suspended: true }, servers.map(({ name }) => `${name} will pods: nodeGroups.big.suspended`)],
  ])("from %j to %j", (before, after, steps) => expect(summary(planOf(before, after))).toEqual(steps));

  test("is empty for one that stays suspended or resumes", () => {
    expect(planOf({ suspended: true }, { suspended: true }, true).steps).toEqual([]);
    expect(planOf({ suspended: true }, {}, true).steps).toEqual([]);
  });

  test("on capi-helm cannot say which servers go, unless all do, and refuses to name one", () => {
    const onHelm = (after: object) => summary(planOf({}, after, false, "capi-helm"));
    expect(onHelm({ count: 2 })).toEqual(servers.map(({ name }) => `${name} may membership: nodeGroups.big.count`));
    expect(onHelm({ count: 0 })).toEqual(servers.map(({ name }) => `${name} will membership: nodeGroups.big.count`));
    expect(() => onHelm({ count: 2, remove: ["big-0"] })).toThrow("cannot remove a chosen server");
  });

  test.each(["cluster-api", "capi-helm"])("on %s suspends only with consent, by deleting", (driver) => {
    expect(() => planOf({}, { suspended: true }, false, driver)).toThrow("set the group's deleteWhenSuspended");
    expect(summary(planOf({}, { suspended: true, deleteWhenSuspended: true, min: 1 }, false, driver))).toEqual(
      servers.map(({ name }) => `${name} will membership: nodeGroups.big.suspended`),
    );
  });

  test("that is adopted can name no server", () => {
    expect(summary(planNewGroup(group({}), true))).toEqual(["any server of big may membership: nodeGroups.big.count"]);
    expect(planNewGroup(group({}), false).steps).toEqual([]);
  });

  test("that is rebuilt or taken out names its servers", () => {
    const listed = (key: string, ...names: string[]) => ({ key, autoscaled: false, servers: names });
    const before = { one: listed("one", "one-0"), two: listed("two", "two-0"), three: listed("three", "three-0") };
    expect(summary(planGroupDeletions(before, { "one-r1": listed("one"), three: before.three }))).toEqual([
      "one-0 will membership: nodeGroups.one.rebuild",
      "two-0 will membership: nodeGroups.two is taken out",
    ]);
  });
});

describe("a group's nodes", () => {
  const cordons: Record<string, boolean> = {};
  let answers = true;
  let kubeconfig: string;
  let lease;

  const nodeOf = (name: string) => ({
    metadata: { name, annotations: cordons[name] ? { "kubestead/cordoned": "true" } : {} },
    spec: { unschedulable: cordons[name] },
    status: { conditions: [{ type: "Ready", status: "True" }] },
  });

  function answer(method: string, path: string, body): [number, object] {
    const name = /^\/api\/v1\/nodes\/(.+)/.exec(path)?.[1];
    if (!answers) return [503, { kind: "Status", message: "away" }];
    if (name && method === "PATCH" && body.spec) cordons[name] = Boolean(body.spec.unschedulable);
    if (name) return [200, nodeOf(name)];
    if (path === "/api/v1/nodes") return [200, { metadata: {}, items: servers.map(({ name }) => nodeOf(name)) }];
    if (["/api/v1/pods", "/api/v1/persistentvolumes"].includes(path)) return [200, { metadata: {}, items: [] }];
    if (path.includes("/leases") && method !== "GET") lease = method === "DELETE" ? undefined : { ...lease, ...body };
    if (path.includes("/leases") && (lease || method === "DELETE")) return [200, lease ?? {}];
    return [404, { kind: "Status", reason: "NotFound", message: "not found" }];
  }

  const api = http.createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const [status, body] = answer(request.method, request.url.split("?")[0], text && JSON.parse(text));
    response.writeHead(status, { "content-type": "application/json", connection: "close" }).end(JSON.stringify(body));
  });

  const nodesFor = (plan, allowUndrained = false) => {
    const request = { name: "big", clusterId: "c", kubeconfig, timeoutSeconds: 5, drain: { timeoutSeconds: 5 } };
    return new MagnumNodes({ ...request, allowUndrained } as never, plan);
  };

  beforeAll(async () => {
    jest.spyOn(console, "log").mockImplementation(() => undefined);
    await new Promise<void>((resolve) => api.listen(0, "127.0.0.1", resolve));
    const server = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
    kubeconfig = kubeconfigFor("c", { server }, "admin", { token: "t" });
  });
  afterEach(() => (answers = true));
  afterAll(() => api.close());

  test("are drained before their servers go, and are back in service if the cloud fails", async () => {
    const nodes = nodesFor(planOf({}, { count: 1 }));
    const located = await nodes.locate(servers.slice(1), "membership");
    const failing = nodes.remove(located, async () => {
      expect(cordons).toEqual({ "big-1": true, "big-2": true });
      throw new Error("UPDATE_FAILED");
    });
    await expect(failing).rejects.toThrow("UPDATE_FAILED");
    expect(cordons).toEqual({ "big-1": false, "big-2": false });
  });

  test("that a killed run left cordoned come back", async () => {
    cordons["big-0"] = true;
    await nodesFor({ steps: [] }).readmit(servers);
    expect(cordons["big-0"]).toBe(false);
  });

  test("are not taken out beyond the plan", async () => {
    await expect(nodesFor(planOf({}, { count: 2 })).locate(servers.slice(1), "membership")).rejects.toThrow(
      "big-1 would be removed",
    );
  });

  test("are not taken for absent when the API does not answer", async () => {
    answers = false;
    const plan = planOf({}, { count: 2 });
    expect((await nodesFor(plan, true).locate(servers.slice(2), "membership")).nodes).toEqual([]);

    let now = Date.now();
    const clock = jest.spyOn(Date, "now").mockImplementation(() => (now += 100_000));
    await expect(nodesFor(plan).locate(servers.slice(2), "membership")).rejects.toThrow("set magnum.allowUndrained");
    clock.mockRestore();
  });
});
