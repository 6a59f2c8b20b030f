import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Kubectl } from "../support/cluster";
import { asAdmin, containerSettings, leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { copyExample, lab, type Stack, storedState } from "../support/stack";

const CONTROL = ["nova-control-1", "nova-control-2", "nova-control-3"];
const network = { cidr: "10.77.0.0/24", mtu: 1400, dns: ["10.77.0.1"], external: "public" };
const shared = { cloud: "demo", image: "debian-13", flavor: "medium", allowFrom: ["198.51.100.0/24"] };
let stack: Stack;
let kubectl: Kubectl;

function write({ control = {}, worker = {}, openstack = {} } = {}) {
  stack.write({
    name: "nova",
    ...containerSettings(),
    openstack: { ...shared, network, bastion: { flavor: "small" }, ...openstack },
    pools: {
      control: { role: "control-plane", count: 3, ...control },
      worker: { zones: ["east"], disk: "20Gi", dataDisks: { data: "1Gi" }, ...worker },
    },
  });
}

const setOctavia = (flag: string) => lab.cloud.client("admin", ["service", "set", flag, "octavia"]);

beforeAll(async () => {
  await startCloud();
  lab.cloud.startDataPlane();
  stack = await openCloudStack("nova");
});

afterAll(async () => {
  await setOctavia("--enable");
  await lab.cloud.stopDataPlane();
  await lab.removeNodes();
});

test("three control planes land on three hosts behind a load balancer, and a cluster forms on them", async () => {
  write();
  expect(await stack.preview()).toEqual(
    expect.arrayContaining(["create NovaServer control-3", "create Members cluster"]),
  );
  expect(await stack.up()).toContain("carries packets of 1350 bytes");

  const servers = await asAdmin("server", "list", "--all-projects", "--long");
  expect(new Set(servers.filter(({ Name }) => CONTROL.includes(Name)).map(({ Host }) => Host)).size).toBe(3);
  const members = await os("loadbalancer", "member", "list", "nova-api");
  expect(members.map(({ address }) => address).sort()).toEqual(["10.77.0.11", "10.77.0.12", "10.77.0.13"]);
  expect((await stack.outputs()).endpoint).toMatch(/^https:\/\/203\.0\.113\.\d+:6443$/);
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.readyNodes()).toEqual([...CONTROL, "nova-worker-1"]);
  expect(await stack.ssh("nova-worker-1", "cat /sys/class/net/eth0/mtu")).toBe("1400");
  expect(await os("floating", "ip", "list")).toHaveLength(2);
  expect((await os("volume", "show", "nova-worker-1.data")).availability_zone).toBe("east");
  await stack.expectNoChanges();
});

test("only what the cluster needs is let in", async () => {
  const allowed = async (group: string) =>
    (await os("security", "group", "rule", "list", "--ingress", group))
      .map(
        (rule) =>
          `${rule["IP Protocol"]} ${rule["Port Range"]} ${rule["Remote Security Group"] ? "group" : rule["IP Range"]}`,
      )
      .sort();
  expect(await allowed("nova-nodes")).toEqual([
    "icmp  group",
    "tcp 10250:10250 group",
    "tcp 22:22 10.77.0.9/32",
    "udp 8472:8472 group",
  ]);
  expect(await allowed("nova-control-plane")).toEqual(["tcp 2379:2380 group", "tcp 6443:6443 10.77.0.0/24"]);
  expect(await allowed("nova-bastion")).toEqual(["tcp 22:22 198.51.100.0/24"]);
  expect(storedState() + stack.log).not.toMatch(/PRIVATE KEY|client-key-data/);
});

test("edits that cannot be rolled are refused, and a new image wipes nothing", async () => {
  write({ openstack: { network: { ...network, mtu: 1450 } } });
  expect(await stack.failingUp()).toMatch(/network.mtu cannot change from 1400 to 1450.*second cluster/s);
  expect((await os("network", "show", "nova")).mtu).toBe(1400);
  write({ worker: { dataDisks: {}, disk: "10Gi" } });
  expect(await stack.failing("preview")).toMatch(/a disk can only grow.*discardDisks/s);

  write({ openstack: { image: "debian-13-newer" } });
  // The one update is of the record of the settings.
  expect(await stack.pulumi("preview")).toMatch(
    /nova-control-2 keeps its old image[^]*Resources:\s+~ 1 to update\s+\d+ unchanged/,
  );
});

test("a new flavor and a rebuild go one drained node at a time, and keep the data", async () => {
  await kubectl.run("create", "configmap", "precious", "--from-literal=kept=yes");
  const volumes = (await os("volume", "list")).map(({ ID }) => ID).sort();
  stack.log = "";
  write({ control: { image: "debian-13-newer", rebuild: 1 }, worker: { flavor: "large", dataDisks: { data: "2Gi" } } });
  await stack.up();

  const events = stack.log.slice(stack.log.indexOf("Diagnostics:")).match(/nova-\w+-\d: (draining|is back)/g) ?? [];
  expect(events.map((event) => event.split(": ")[1])).toEqual(Array(4).fill(["draining", "is back"]).flat());
  const servers = Object.fromEntries(
    (await os("server", "list")).map(({ Name, Image, Flavor }) => [Name, [Image, Flavor]]),
  );
  expect([servers["nova-control-3"][0], servers["nova-worker-1"][1]]).toEqual(["debian-13-newer", "large"]);
  expect((await os("volume", "list")).map(({ ID }) => ID).sort()).toEqual(volumes);
  expect((await os("volume", "show", "nova-worker-1.data")).size).toBe(2);
  expect(await kubectl.readyNodes()).toHaveLength(4);
  expect(await kubectl.etcdMembers(CONTROL[0])).toEqual(CONTROL);
  expect((await kubectl.get("configmap", "precious")).data).toEqual({ kept: "yes" });
  await stack.up("--refresh");
  await stack.expectNoChanges();
});

test("a removed worker is drained before its server goes, and destroy leaves nothing", async () => {
  const control = { image: "debian-13-newer", rebuild: 1 };
  write({ control, worker: { count: 0 } });
  expect(await stack.failing("preview")).toContain("This would delete the data disk nova-worker-1.data");
  write({ control, worker: { count: 0, discardDisks: ["data"] } });
  expect(await stack.up()).toContain("nova-worker-1: has left the cluster");
  expect(await kubectl.nodeNames()).toEqual(CONTROL);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});

test("one node with a virtual IP, floating IPs and the cloud controller, on a cloud without Octavia", async () => {
  await setOctavia("--disable");
  stack = await openCloudStack("small");
  const openstack = { ...shared, network, endpoint: "virtual-ip", cloudController: {} };
  stack.write({ name: "small", ...containerSettings(), openstack, pools: { control: { role: "both" } } });
  // The controller's image cannot be had, so this does the one thing that the nodes wait for.
  const node = lab.node({ name: "small-control-1", number: 11 });
  const initialize =
    "kubectl --kubeconfig /etc/kubernetes/admin.conf taint nodes --all node.cloudprovider.kubernetes.io/uninitialized-";
  const up = stack.up();
  let initialized = false;
  while (!initialized && (await Promise.race([up, sleep(3000, "running")])) === "running")
    initialized = await node.shell(initialize).then(Boolean, () => false);
  await up;
  expect(initialized).toBe(true);

  expect((await os("port", "show", "small-control-1")).allowed_address_pairs).toEqual([
    expect.objectContaining({ ip_address: "10.77.0.10" }),
  ]);
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.get("storageclass", "cinder")).toMatchObject({
    allowVolumeExpansion: true,
    volumeBindingMode: "WaitForFirstConsumer",
  });
  const pods = (await kubectl.get("pods", "-n", "kube-system")).items.map(
    (pod) => pod.metadata.labels["app.kubernetes.io/name"],
  );
  expect(pods).toEqual(
    expect.arrayContaining(["openstack-cloud-controller", "cinder-csi-controller", "cinder-csi-node"]),
  );
  const { data } = await kubectl.get("secret", "-n", "kube-system", "cloud-config");
  const [id, secret] = ["id", "secret"].map(
    (key) => new RegExp(`application-credential-${key} = "(.*)"`).exec(atob(data["cloud.conf"]))![1],
  );
  expect((await os("application", "credential", "list")).map(({ ID }) => ID)).toEqual([id]);
  expect(atob(data["cloud.conf"])).toMatch(/\[LoadBalancer\]\nenabled = false\n$/);
  expect(atob(data["ca.crt"])).toBe(fs.readFileSync(lab.cloud.caFile, "utf8"));
  expect(storedState() + stack.log).not.toContain(secret);
  await stack.expectNoChanges();
  await stack.destroy();
});

test("the components alone build a cluster on an existing network, whose MTU reaches the pods", async () => {
  await setOctavia("--enable");
  const site = await openCloudStack("site");
  site.write({ name: "site", openstack: { ...shared, network: { ...network, mtu: 1380 } } });
  await site.up();
  stack = await openCloudStack("edge", await copyExample("openstack-components"), { OS_CLOUD: "demo" });
  const config = {
    network: "site",
    cidr: network.cidr,
    allowFrom: shared.allowFrom,
    ...containerSettings(),
    publicKey: fs.readFileSync(`${lab.keyFile}.pub`, "utf8").trim(),
    privateKey: await stack.encrypt(fs.readFileSync(lab.keyFile, "utf8")),
  };
  stack.writeConfig(
    Object.fromEntries(Object.entries(config).map(([key, value]) => [`openstack-components:${key}`, value])),
  );
  expect(await stack.up()).toContain("1330 bytes");
  expect(await (await Kubectl.of(stack)).readyNodes()).toEqual(["edge-1"]);
  await stack.expectNoChanges();
  await stack.destroy();
  await site.destroy();
  expect(await leftovers()).toEqual([]);
});
