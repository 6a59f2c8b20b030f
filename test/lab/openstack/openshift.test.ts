import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { labSource } from "../../../lab/paths";
import { asAdmin, leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { lab, type Stack, storedState } from "../support/stack";

const AUTH = "c3VwZXI6c2VjcmV0LXB1bGwtdG9rZW4=";
const records = path.join(lab.folder, "installer-records");
const recorded = (name: string) => fs.readFileSync(path.join(records, name), "utf8");
const install = { program: labSource("stand-ins", "openshift-install") };
let stack: Stack;
/** By its id, which the installer does not take. */
let external: string;

function write(changes = {}) {
  const openshift = {
    cloud: "demo",
    baseDomain: "example.com",
    pullSecretFile: "pull-secret.json",
    keystone: {},
    registry: "cinder",
    network: { cidr: "10.40.0.0/16", mtu: 1400, dns: ["192.0.2.53"], external },
    controlPlane: { flavor: "xlarge" },
    workers: { flavor: "xlarge", count: 2 },
    bastion: { flavor: "small", image: "debian-13" },
    allowFrom: ["198.51.100.0/24"],
  };
  stack.write({ name: "ocp", openshift: { ...openshift, ...changes } });
}

beforeAll(async () => {
  await Promise.all([startCloud(), lab.installPlugin("command")]);
  external = (await os("network", "show", "public")).id;
  fs.rmSync(records, { recursive: true, force: true });
  fs.mkdirSync(records);
  stack = await openCloudStack("openshift", undefined, { STAND_IN_RECORDS: records });
  fs.writeFileSync(
    path.join(stack.folder, "pull-secret.json"),
    JSON.stringify({ auths: { "quay.io": { auth: AUTH } } }, null, 2),
  );
});

test("quota, flavors and Swift are checked before anything is made", async () => {
  write({ controlPlane: { flavor: "medium" }, workers: { flavor: "xlarge", count: 60 }, registry: "swift" });
  const refusal = await stack.failingUp();
  for (const part of [
    "medium has 2 vCPUs and 4 GiB",
    "it needs 65 servers, and the project has 50 left",
    "The cloud has no Swift",
  ])
    expect(refusal).toContain(part);
  expect(await leftovers()).toEqual([]);
});

test("virtual IPs inside an existing subnet's allocation pool are refused", async () => {
  const subnet = ["subnet", "create", "--network", "theirs", "--subnet-range", "10.41.0.0/24", "theirs"];
  await lab.cloud.clientBatch("demo", [["network", "create", "theirs"], subnet]);
  write({ network: { existing: "theirs", cidr: "10.41.0.0/24", external } });
  const refusal = await stack.failingUp();
  await lab.cloud.client("demo", ["network", "delete", "theirs"]);
  expect(refusal).toMatch(
    /10.41.0.5 and 10.41.0.7 inside .* --allocation-pool start=10.41.0.10,end=10.41.0.254 theirs/,
  );
});

test("the network, floating IPs and bastion are made, and the installer's files describe them", async () => {
  write();
  await stack.up();
  const { installConfig, manifests, dnsRecords, bastion } = await stack.outputs();
  const { platform, additionalTrustBundle, pullSecret } = parse(installConfig);
  expect(await os("subnet", "show", platform.openstack.machinesSubnet)).toMatchObject({
    dns_nameservers: ["192.0.2.53"],
    allocation_pools: [{ start: "10.40.0.10", end: "10.40.255.254" }],
  });
  expect((await os("network", "show", "ocp")).mtu).toBe(1400);
  const floating = (await os("floating", "ip", "list")).map((each) => each["Floating IP Address"]);
  expect(floating.sort()).toEqual(
    [platform.openstack.apiFloatingIP, platform.openstack.ingressFloatingIP, bastion].sort(),
  );
  expect(dnsRecords[1]).toEqual({
    name: "*.apps.ocp.example.com",
    type: "A",
    value: platform.openstack.ingressFloatingIP,
  });
  expect(additionalTrustBundle).toBe(fs.readFileSync(lab.cloud.caFile, "utf8"));
  expect(pullSecret).toContain(AUTH);
  expect(manifests["cluster-network-03-config.yml"]).toContain("mtu: 1300");
  expect(manifests["keystone-oauth.yaml"]).toContain("https://10.77.0.1:5443/v3");

  // The installer attaches the floating IPs to ports of its own.
  const port = await os("port", "create", "--network", "ocp", "--fixed-ip", "ip-address=10.40.0.5", "api");
  await lab.cloud.client("demo", ["floating", "ip", "set", "--port", port.id, platform.openstack.apiFloatingIP]);
  await stack.up("--refresh");
  expect((await asAdmin("floating", "ip", "show", platform.openstack.apiFloatingIP)).port_id).toBe(port.id);
  await lab.cloud.client("demo", ["port", "delete", port.id]);
});

test("an installation that failed is waited for by the next run, and never started twice", async () => {
  write({ install });
  fs.writeFileSync(path.join(records, "fail"), "");
  expect(await stack.failingUp()).toContain("failed to initialize the cluster");
  await stack.up();
  expect(recorded("calls").match(/create cluster|destroy bootstrap|wait-for install-complete/g)).toEqual([
    "create cluster",
    "destroy bootstrap",
    "wait-for install-complete",
  ]);
  const { installConfig, manifests, kubeadminPassword, kubeconfig } = await stack.outputs();
  expect(recorded("install-config.yaml")).toBe(installConfig);
  for (const [name, text] of Object.entries(manifests)) expect(recorded(`manifests/${name}`)).toBe(text);
  expect([kubeadminPassword, kubeconfig]).toEqual(["Stand-InPas-sword", "apiVersion: v1\nkind: Config\n"]);
  for (const secret of [AUTH, kubeadminPassword]) expect(storedState() + stack.log).not.toContain(secret);
  await stack.expectNoChanges();
});

test("edits that the installer would never see are refused", async () => {
  write({ install, workers: { flavor: "xlarge", count: 3 } });
  expect(await stack.failingUp()).toContain("the installer reads it once");
  write();
  expect(await stack.failing("preview")).toContain("would destroy the cluster");
});

test("destroy needs nothing from the installer's folder, and leaves nothing", async () => {
  fs.rmSync(path.join(stack.folder, ".kubestead"), { recursive: true });
  await stack.destroy();
  expect(recorded("destroyed")).toBe(recorded("made"));
  expect(await leftovers()).toEqual([]);
});
