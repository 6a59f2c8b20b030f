// A server's provider against a stand-in for Nova.
import { Session } from "../../clients/openstack/session";
import { UnreachableError } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { Turns } from "../../operations/disruption/turns";
import { adapt } from "../../providers/dispatch";
import { novaServer } from "../../providers/openstack/server";

const provider = adapt(novaServer as never);
let servers;
let actions: string[];
/** What each guest has in its membership file. One that is absent does not answer. */
let memberships: Record<string, string>;
let clusters = 0;

const addressOf = (name: string) => `10.0.0.1${name.slice(-1)}`;

function call(_service: string, path: string, { body }: { body? } = {}) {
  const [, collection, id, part] = path.split(/[/?]/);
  if (collection === "flavors") return { flavors: ["small", "large"].map((name) => ({ id: name, name })) };
  if (collection === "images") return { images: [{ id: "image" }] };
  if (id === "detail") return { servers: Object.values(servers) };
  if (part === undefined) return { server: servers[id] };
  if (part !== "action") return { instanceActions: [] };
  actions.push(`${id} ${Object.keys(body)}`);
  if (body.resize) servers[id].flavor.id = body.resize.flavorRef;
  if ("os-start" in body) servers[id].status = "ACTIVE";
  return {};
}

beforeEach(() => {
  const serverOf = (name: string) => ({
    id: name,
    name,
    status: "ACTIVE",
    created: "2026-01-01",
    flavor: { id: "small" },
    metadata: { "kubestead-rebuild": "0", "kubestead-host-key": `key of ${name}` },
    addresses: { net: [{ addr: addressOf(name) }] },
  });
  servers = Object.fromEntries(["cp1", "cp2", "cp3"].map((name) => [name, serverOf(name)]));
  actions = [];
  memberships = {};
  jest.spyOn(console, "log").mockImplementation(() => undefined);
  // Each test stands for a run of its own, so one failure must not stop the next.
  jest.spyOn(Turns.prototype, "stopAfter").mockImplementation(() => undefined);
  const session = { call: async (...args: [string, string]) => call(...args), list: Session.prototype.list };
  jest.spyOn(Session, "of").mockResolvedValue(session as never);
  jest.spyOn(Host.prototype, "connect").mockResolvedValue({} as never);
  jest.spyOn(Host.prototype, "run").mockImplementation(async function (this: Host, doing) {
    const membership = memberships[this.name];
    if (membership === undefined) throw new UnreachableError(`${this.name}: no answer.`);
    return { "reading its membership": membership, "reading its state": `membership ${membership}` }[doing] ?? "";
  });
});

const alone = {
  cloud: {},
  name: "cp1",
  serverId: "cp1",
  flavor: "small",
  image: "debian",
  userData: "#cloud-config",
  rebuild: 0,
  guest: { ssh: { host: addressOf("cp1") }, bootTimeoutSeconds: 1 },
  holds: {},
  dataDisks: [],
  rules: {},
};

function asNode() {
  const peerOf = (name: string) => {
    const address = addressOf(name);
    return { name, address, ssh: {}, vm: { server: { cloud: {}, name, address, hasFloatingIp: false } } };
  };
  const controlPlanes = Object.fromEntries(["cp1", "cp2", "cp3"].map((name) => [name, peerOf(name)]));
  const settings = { spec: { name: `cluster-${++clusters}` } };
  const upkeep = { controlPlane: true, settings, rules: { maxUnavailable: 1, timeoutSeconds: 1 } };
  return { ...alone, node: { name: "cp1", controlPlane: true, controlPlanes, upkeep } };
}

const update = (state: object, edit: object) => provider.update("cp1", state, { ...state, ...edit });

test("a stopped, a missing and a silent control plane may each hold the cluster", async () => {
  servers.cp2.status = "SHUTOFF";
  delete servers.cp3;
  await expect(update(asNode(), { rebuild: 1 })).rejects.toThrow(
    /cp1 was not rebuilt.*cp1: no answer.*cp2: it is SHUTOFF.*cp3: Nova lists no such server/s,
  );
  expect(actions).toEqual([]);
});

test("a server that says it has joined nothing is resized although its peers are not made yet", async () => {
  delete servers.cp2;
  delete servers.cp3;
  memberships.cp1 = "";
  await update(asNode(), { flavor: "large" });
  expect(actions).toEqual(["cp1 resize"]);
});

test("a rebuild that has reached a node is not taken back", async () => {
  servers.cp1.metadata["kubestead-rebuild"] = "1";
  const state = asNode();
  await expect(update(state, { node: { ...state.node, serial: 2 } })).rejects.toThrow("Put cp1.rebuild back");
});

test("a lost record of a rebuild does not wipe the server at its next resize", async () => {
  delete servers.cp1.metadata["kubestead-rebuild"];
  await expect(update({ ...alone, rebuild: 2 }, { flavor: "large" })).rejects.toThrow("would be wiped again");
  expect(actions).toEqual([]);
});

test("a resize by hand is undone only after a refresh has found it", async () => {
  servers.cp1.flavor.id = "large";
  memberships.cp1 = "";
  await expect(update(alone, { dataDisks: ["data"] })).rejects.toThrow("pulumi up --refresh");
  const { props } = await provider.read("cp1", alone);
  expect(novaServer.plan(props, alone).notes[0]).toContain("cp1 may be restarted");
  await provider.update("cp1", props, alone);
  expect(actions).toEqual(["cp1 resize"]);
});

test("one that is off is resized and started", async () => {
  servers.cp1.status = "SHUTOFF";
  memberships.cp1 = "v1 joined cp1 theirs";
  await update(alone, { flavor: "large" });
  expect(actions).toEqual(["cp1 resize", "cp1 os-start"]);
});

test("the older of two copies is not deleted on behalf of its old name", async () => {
  servers.copy = { ...servers.cp1, id: "copy", created: "2026-02-02" };
  const copy = { ...alone, serverId: "copy" };
  await provider.check({}, copy);
  await expect(provider.delete("cp1", alone)).rejects.toThrow("rename it with `aliases`");
  await provider.check(alone, alone);
  await expect(provider.delete("cp1", copy)).resolves.toBeUndefined();
});

test.each([
  [{ cp1: "v1 joined cp1 theirs" }, "it is a node of theirs"],
  [{}, "it may be a node, and cannot be asked"],
])("a server that no cluster has claimed asks its guest first (%#)", async (guests, refusal) => {
  memberships = guests;
  await expect(update(alone, { rebuild: 1 })).rejects.toThrow(refusal);
  expect(actions).toEqual([]);
});
