// A node group's whole life on the real Magnum API, with stand-ins for its two drivers that have no Heat.
import { BareApiServer } from "../../../lab/services/bare-api-server";
import { Kubectl } from "../support/cluster";
import { leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { lab, type Stack } from "../support/stack";

const OLD = "v1.36.8";
const NEW = "v1.37.3";
/** The OpenStack provider can ask about a cluster before Magnum has begun to make or delete it. The next run goes on. */
const EARLY_POLL = /unexpected state 'DELETE_COMPLETE'|become ready: .* got 400|become deleted: .* error state/;

beforeAll(startCloud);

describe.each([
  ["capi-helm", "ubuntu"],
  ["cluster-api", "flatcar"],
])("on the %s driver", (driver, distro) => {
  let stack: Stack;
  let api: BareApiServer | undefined;
  let kubectl: Kubectl;
  let version = OLD;

  function write(pool: object) {
    const basics = { externalNetwork: "public", flavor: "small", controlPlaneFlavor: "medium" };
    const template = { ...basics, image: `${distro}-${version}`, labels: { kube_tag: version } };
    stack.write({ name: distro, magnum: { cloud: "demo", template, nodeGroups: { pool } } });
  }
  const status = async () => JSON.parse((await stack.kubestead("status", "--json")).stdout);
  /** The names of the group's servers, oldest first, as the cloud has them afterwards. Each gets a Node. */
  async function apply(pool: object): Promise<string[]> {
    write(pool);
    stack.log = "";
    await stack.up();
    const names = (await status()).nodeGroups.find(({ name }) => name === "pool").servers.map(({ name }) => name);
    for (const name of api ? names : []) await kubectl.apply({ apiVersion: "v1", kind: "Node", metadata: { name } });
    return names;
  }
  let servers: string[];

  beforeAll(async () => void (stack = await openCloudStack(driver)));
  afterAll(() => api?.stop());

  test("a cluster is made from the default template, and its group grows", async () => {
    write({ count: 1 });
    await stack.up().catch((error) => expect(error.message).toMatch(EARLY_POLL));
    await stack.up();
    api = new BareApiServer(lab, new URL((await stack.outputs()).endpoint).hostname);
    await api.start(async (request) => ({
      certificate: await lab.cloud.client("demo", ["coe", "ca", "sign", distro, request]),
      ca: await lab.cloud.client("demo", ["coe", "ca", "show", distro]),
    }));
    kubectl = await Kubectl.of(stack);
    servers = await apply({ count: 3, min: 1 });
    expect([servers.length, (await status()).driver]).toEqual([3, driver]);
    expect((await stack.kubestead("status")).stdout).toMatch(
      new RegExp(`pool +worker +UPDATE_COMPLETE +3 +1[^]*${servers[0]} +pool`),
    );
  });

  test("a lower count drains no other server than the one that goes", async () => {
    const left = await apply({ count: 2, min: 1 });
    const gone = servers.filter((name) => !left.includes(name));
    const drained = servers.filter((name) => stack.log.includes(`${name}: draining`));
    expect([gone.length, drained, await kubectl.cordoned()]).toEqual([1, driver === "capi-helm" ? [] : gone, []]);
    servers = left;
  });

  test("a chosen server is replaced, or preview refuses that", async () => {
    const [older, newer] = servers;
    const pool = { count: 2, min: 2, remove: [newer] };
    if (driver === "capi-helm") {
      write(pool);
      return expect(await stack.failing("preview")).toContain("cannot remove a chosen server");
    }
    servers = await apply(pool);
    expect([servers.length, servers[0], servers.includes(newer)]).toEqual([2, older, false]);
    expect(stack.log).toContain(`${newer}: draining`);
  });

  test("a suspension needs consent, goes to zero, and comes back to the size", async () => {
    write({ count: 2, min: 1, suspended: true });
    expect(await stack.failing("preview")).toContain("set the group's deleteWhenSuspended");
    expect(await apply({ count: 2, min: 1, suspended: true, deleteWhenSuspended: true })).toEqual([]);
    for (const name of servers) expect(stack.log).toContain(`${name}: draining`);
    await stack.expectNoChanges("--refresh");
    servers = await apply({ count: 2, min: 1 });
    expect(servers).toHaveLength(2);
  });

  test("a new template upgrades the cluster, and the way back is refused", async () => {
    version = NEW;
    write({ count: 2, min: 1 });
    expect(await stack.pulumi("preview")).toContain("Magnum replaces its server");
    const upgraded = await apply({ count: 2, min: 1 });
    expect([upgraded.length, upgraded.filter((name) => servers.includes(name))]).toEqual([2, []]);
    expect((await stack.outputs()).nodeGroups.pool.servers.map(({ name }) => name)).toEqual(upgraded);
    await stack.expectNoChanges("--refresh");

    version = OLD;
    write({ count: 2, min: 1 });
    expect(await stack.failingUp()).toContain("was not upgraded to the template");
  });

  test("destroy leaves nothing", async () => {
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });
});

test("a template is corrected after its cluster has failed to be made, and is held once one has come of it", async () => {
  const stack = await openCloudStack("corrected");
  const basics = { externalNetwork: "public", flavor: "small", controlPlaneFlavor: "medium", image: `flatcar-${OLD}` };
  const write = (networkDriver: string, keyPair?: string) =>
    stack.write({ name: "corrected", magnum: { cloud: "demo", keyPair, template: { ...basics, networkDriver } } });
  write("flannel", "mistyped");
  expect(await stack.failingUp()).toContain("mistyped");
  write("flannel");
  expect(await stack.failingUp()).not.toContain("cannot change");
  expect(await os("coe", "cluster", "list")).toMatchObject([{ status: "CREATE_FAILED" }]);
  write("calico");
  // Once for the deletion, and once for the new cluster.
  for (let tries = 2; tries > 0; tries--) await stack.up().catch((error) => expect(error.message).toMatch(EARLY_POLL));
  await stack.up();
  await stack.expectNoChanges();
  write("cilium");
  expect(await stack.failing("preview")).toContain("template cannot change");
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});

test("a cluster from an existing template has that template's floating IPs", async () => {
  const template = ["--coe=kubernetes", `--image=ubuntu-${OLD}`, "--external-network=public", "--floating-ip-enabled"];
  const flavors = ["--flavor=small", "--master-flavor=medium", "--network-driver=calico"];
  await lab.cloud.client("demo", ["coe", "cluster", "template", "create", ...template, ...flavors, "given"]);
  const stack = await openCloudStack("given");
  stack.write({ name: "given", magnum: { cloud: "demo", existingTemplate: "given" } });
  await stack.up().catch((error) => expect(error.message).toMatch(EARLY_POLL));
  // Older providers send false for an input that is not set, so the input itself is what counts.
  const { resources } = JSON.parse(await stack.read("stack", "export")).deployment;
  expect(resources.find(({ type }) => type.endsWith("/cluster:Cluster")).inputs.floatingIpEnabled).toBe(true);
  await stack.destroy();
  await lab.cloud.client("demo", ["coe", "cluster", "template", "delete", "given"]);
});
