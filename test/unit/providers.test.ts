import { execFileSync } from "node:child_process";
import * as path from "node:path";
import { providerStub } from "../../components/managed";
import { adapt } from "../../providers/dispatch";
import { PROVIDERS } from "../../providers/kinds";
import { UNKNOWN } from "../../model/unknown";
import { opened, pack } from "../../model/stored-state";
import { planOf } from "../support/settings";

const provider = (kind: keyof typeof PROVIDERS) => adapt(PROVIDERS[kind] as never);
const machine = { name: "w1", address: "10.0.0.2", ssh: { host: "10.0.0.2" }, trust: { hostKey: "k", machineId: "m" } };
const listed = { address: machine.address, controlPlane: false, marks: { labels: {}, taints: [] } };
const members = {
  owner: "c",
  nodes: { w1: listed },
  serials: "",
  machines: { w1: machine },
  cluster: { id: "c", controlPlanes: { cp1: {} } },
};
const withNode = (changes: object) => ({ ...members, nodes: { w1: { ...listed, ...changes } } });
const refusals = async (kind, before, after) =>
  (await provider(kind).check!(before, after)).failures!.map(({ reason }) => reason);

test("the stub in users' state never changes, and loads the provider by package name", () => {
  expect(providerStub("Member")).toBe(
    'exports.handler = () => require("module").createRequire(process.cwd() + "/")("kubestead/provider").providerFor("Member");',
  );
  const code = `const stub = {}; ((exports) => { ${providerStub("Member")} })(stub); console.log(Object.keys(stub.handler()).join())`;
  expect(execFileSync(process.execPath, ["-e", code], { cwd: path.join(__dirname, "../.."), encoding: "utf8" })).toBe(
    "check,diff,create,update,read,delete\n",
  );
});

test("new credentials are stored without touching the node, and replace nothing", async () => {
  const inputs = { ...members, machines: { w1: { ...machine, ssh: { ...machine.ssh, password: "new" } } } };
  expect(await provider("Members").diff!("members", members, inputs)).toEqual({ changes: true });
  expect(await provider("Members").update!("members", members, inputs)).toEqual({
    outs: { ...inputs, formatVersion: 1 },
  });
});

test("edits that would lose a node or the cluster are refused", async () => {
  expect(await refusals("Members", members, withNode({ controlPlane: true }))).toEqual([
    expect.stringContaining("between worker and control plane"),
  ]);
  expect(await refusals("Members", members, withNode({ address: "10.0.0.3" }))).toHaveLength(1);
  expect(await refusals("Members", members, withNode({ address: UNKNOWN }))).toEqual([]);
  expect(
    await refusals("Preflight", { hosts: { w1: machine } }, { hosts: { w9: { ...machine, name: "w9" } } }),
  ).toEqual([expect.stringContaining("w9 would take the address of w1")]);
  const init = (name: string) => ({ ...planOf(), cluster: { id: "c", controlPlanes: { [name]: {} } } });
  expect(await refusals("ClusterInit", init("cp1"), init("cp2"))).toEqual([
    expect.stringContaining("would remove every control plane"),
  ]);
});

test("state from a newer kubestead is refused, without a stack trace", async () => {
  await expect(provider("Members").delete!("members", { ...members, formatVersion: 99 })).rejects.toMatchObject({
    message: expect.stringContaining("newer kubestead"),
    stack: "",
  });
});

test.each([
  [2, 10],
  [3, 100_000],
])("packed inputs are no change to a resource that stored them plainly, in format %i", async (formatVersion, size) => {
  const { cluster, machines, ...own } = members;
  const spec = { name: "n".repeat(size) };
  const inputs = { ...own, packed: pack({ cluster, machines, spec }) };
  expect(inputs.packed.length).toBeLessThan(1000);
  expect(await provider("Members").diff!("members", members, inputs)).toEqual({ changes: false });
  expect(await provider("Members").update!("members", members, inputs)).toEqual({ outs: { ...inputs, formatVersion } });
  expect(opened({ ...inputs, formatVersion })).toMatchObject({ ...members, spec });
});
