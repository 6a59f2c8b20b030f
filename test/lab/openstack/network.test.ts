import { KEYSTONE_TLS, PASSWORD } from "../../../lab/openstack/settings";
import { merge } from "../../../model/objects";
import { leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { lab, type Stack, storedState } from "../support/stack";

const network = { cidr: "10.20.0.0/24", dns: ["192.0.2.53"], external: "public" };
const settings = (changes = {}, cloud: object = { cloud: "demo" }) => ({
  name: "net",
  openstack: { ...cloud, image: "debian-13", network: { ...network, ...changes } },
});
let stack: Stack;

beforeAll(async () => {
  await startCloud();
  stack = await openCloudStack("network");
});

test.each([
  [{ external: "pubilc" }, "Cannot find the external network pubilc"],
  [{ existing: "nte", dns: undefined }, "Cannot find the network nte"],
])("a mistyped network in %j is named once for 50 servers, and is not held", async (typo, message) => {
  const servers = { openstack: { allowFrom: ["192.0.2.0/24"] }, pools: { worker: { count: 50, flavor: "small" } } };
  stack.write(merge(settings(typo), servers));
  const errors = (await stack.failingUp()).match(/error: .*/g);
  expect(errors).toEqual([expect.stringMatching(`^error: ${message}: `)]);
  expect(await stack.read("stack", "export")).not.toContain("kubestead:Guard");
});

test("an MTU above the cloud's maximum is refused with that maximum", async () => {
  stack.write(settings({ mtu: 9000, cidr: "10.19.0.0/24" }));
  expect(await stack.failingUp()).toContain("maximum is 8950");
});

test("the values of a network that was never made can be let go", async () => {
  stack.write(settings());
  expect(await stack.failing("preview")).toMatch(/Guard resource 'cluster' .* see docs\/troubleshooting.md/);
  await stack.pulumi("destroy", "--yes", "--target", "**:Guard::cluster", "--target-dependents");
  expect(await stack.preview()).toEqual(["create Guard cluster"]);
});

test("the network has 1400 from its first moment, and 1450 is set in place", async () => {
  stack.write(settings({ mtu: 1400 }));
  await stack.up();
  const made = await os("network", "show", "net");
  expect(made.mtu).toBe(1400);
  expect((await os("subnet", "show", "net")).dns_nameservers).toEqual(["192.0.2.53"]);
  expect((await os("router", "show", "net")).interfaces_info).toEqual([
    expect.objectContaining({ ip_address: "10.20.0.1" }),
  ]);
  await stack.expectNoChanges("--refresh");

  stack.write(settings({ mtu: 1450 }));
  await stack.up();
  expect(await os("network", "show", "net")).toMatchObject({ id: made.id, mtu: 1450 });
  expect((await stack.outputs()).network).toMatchObject({ id: made.id, mtu: 1450 });
  await stack.expectNoChanges();
  expect(storedState() + stack.log).not.toContain(PASSWORD);
});

test("an edit that would replace the network is refused, even without a preview", async () => {
  stack.write(settings({ mtu: 1450, cidr: "10.21.0.0/24" }));
  expect(await stack.failingUp()).toContain('network.cidr cannot change from "10.20.0.0/24" to "10.21.0.0/24"');
  expect((await os("subnet", "show", "net")).cidr).toBe("10.20.0.0/24");
});

test("another stack reads that network's MTU, and the cloud's default, with an application credential in OS_*", async () => {
  const { id, secret } = await os("application", "credential", "create", "ci");
  const env = {
    OS_AUTH_URL: KEYSTONE_TLS,
    OS_CACERT: lab.cloud.caFile,
    OS_REGION_NAME: "RegionOne",
    OS_APPLICATION_CREDENTIAL_ID: id,
    OS_APPLICATION_CREDENTIAL_SECRET: secret,
  };
  const reader = await openCloudStack("reader", undefined, env);
  const plain = await openCloudStack("plain", undefined, env);
  reader.write(settings({ existing: "net", dns: undefined }, {}));
  plain.write({ ...settings({ external: undefined }, {}), name: "plain" });
  await Promise.all([reader.up(), plain.up()]);
  expect([(await reader.outputs()).network.mtu, (await plain.outputs()).network.mtu]).toEqual([1450, 8950]);
  await Promise.all([reader.destroy(), plain.destroy()]);
  expect((await os("network", "show", "net")).mtu).toBe(1450);
  expect(storedState()).not.toContain(secret);
  await lab.cloud.client("demo", ["application", "credential", "delete", id]);
});

test("destroy leaves nothing", async () => {
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
