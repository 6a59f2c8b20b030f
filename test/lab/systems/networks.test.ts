/** @jest-environment ./test/lab/support/in-sequence.js */
import { readFileSync } from "node:fs";
import * as path from "node:path";
import { BUSYBOX_IMAGE, images } from "../../../lab/build/images";
import { hostSystem } from "../../../lab/build/systems";
import { GATEWAY, GATEWAY_V6, MTU } from "../../../lab/network";
import type { LabNode, NodeSpec } from "../../../lab/node/node";
import { until } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";
import { EditedStack } from "../support/edited-stack";
import { devSettings, lab } from "../support/stack";
import { expectHandoverResetsConnections, holdersOf } from "../support/virtual-ip";

const POD_MTU = MTU - 70;

async function powerOnGuarded(...hosts: LabNode[]) {
  await lab.removeNodes();
  await Promise.all(hosts.map((host) => host.powerOn()));
  const guard =
    "if command -v ufw >/dev/null; then ufw logging off; ufw allow 22/tcp && ufw --force enable; else systemctl start firewalld && firewall-cmd --state; fi";
  await Promise.all(hosts.map((host) => host.shell(guard)));
}

const hostsWith = (ipv6: NodeSpec["ipv6"]) => [
  lab.node({ name: "cp1", number: 11, release: "resolute", ipv6 }),
  lab.node({ name: "cp2", number: 12, release: "rocky", ipv6 }),
];

/** From a pod on each node to a pod and a Service on the other, in every family. */
async function expectPaths(cluster: EditedStack, families: string[]) {
  const kubectl = await cluster.kubectl();
  const pods = { one: await kubectl.serve("one", "cp1"), two: await kubectl.serve("two", "cp2") };
  for (const [from, to] of [
    ["one", "two"],
    ["two", "one"],
  ]) {
    await kubectl.run("patch", "service", to, "--patch", '{"spec":{"ipFamilyPolicy":"PreferDualStack"}}');
    const { clusterIPs, ipFamilies } = (await kubectl.get("service", to)).spec;
    expect(ipFamilies).toEqual(families);
    const podIps = pods[to].status.podIPs.map(({ ip }) => ip);
    expect(podIps).toHaveLength(families.length);
    for (const ip of [...podIps, ...clusterIPs])
      expect(await kubectl.fetch(from, ip.includes(":") ? `[${ip}]` : ip)).toBe(to);
    expect(await kubectl.fetch(from, `${to}.default.svc.cluster.local`)).toBe(to);
    const inPod = (...command: string[]) => kubectl.run("exec", `deployment/${from}`, "--", ...command);
    expect(await inPod("cat", "/sys/class/net/eth0/mtu")).toBe(`${POD_MTU}`);
    for (const ip of podIps) await inPod("ping", "-c", "1", "-s", `${POD_MTU - (ip.includes(":") ? 48 : 28)}`, ip);
  }
  await cluster.stack.expectNoChanges();
}

beforeAll(async () => {
  await installPackages(["python3-dnf", "rpm", "createrepo-c"]);
  await lab.upstream.restart(await images({ ipv6: true }));
});
afterAll(() => lab.upstream.restart());

describe("a dual stack", () => {
  const cluster = new EditedStack("dual-stack");
  const hosts = hostsWith("also");
  beforeAll(() => cluster.open());

  test("a host that lacks its second address is refused before any is changed", async () => {
    await powerOnGuarded(...hosts);
    const settings = devSettings();
    Object.assign(settings.kubernetes, {
      podCidr: ["10.244.0.0/16", "FD00:244:0::/56"],
      serviceCidr: "10.96.0.0/16, fd00:96::/112",
      endpoint: undefined,
    });
    settings.kubernetes.kubelet.serverTLSBootstrap = true;
    settings.hosts.nodes = [
      { name: "cp1", address: hosts[0].address, secondAddress: hosts[0].ipv6Address, role: "both" },
      { name: "cp2", address: hosts[1].address, secondAddress: "fd77::99", role: "worker" },
    ];
    cluster.write(settings);
    expect(await cluster.stack.failingUp()).toContain(
      "cp2: does not have the address fd77::99; it has 10.77.0.12, fd77::12",
    );
  });

  test("pods and Services answer across nodes in both families", async () => {
    const { settings } = cluster;
    settings.hosts.nodes[1].secondAddress = hosts[1].ipv6Address;
    cluster.write(settings);
    expect(await cluster.stack.up()).toContain(`carries packets of ${POD_MTU} bytes, and DNS answers`);
    await expectPaths(cluster, ["IPv4", "IPv6"]);
    // Forwarding would have cost it a default route that a router had advertised.
    expect(await hosts[0].shell("sysctl -n net.ipv6.conf.eth0.accept_ra")).toBe("2");
  });

  test("destroy leaves no tunnel and no rule of either family", async () => {
    await cluster.stack.destroy();
    for (const host of hosts)
      expect(await host.shell("ls /sys/class/net; ufw show added || firewall-cmd --list-all-zones")).not.toMatch(
        /flannel|fd77|fd00/,
      );
  });
});

describe("IPv6 only", () => {
  const cluster = new EditedStack("ipv6-only");
  const hosts = [...hostsWith("only"), lab.node({ name: "cp3", number: 13, release: "resolute", ipv6: "only" })];
  const VIRTUAL_IP = "fd77::10";
  beforeAll(() => cluster.open());

  test("three control planes are built from a bundle, behind a virtual IP", async () => {
    await powerOnGuarded(...hosts);
    const settings = devSettings();
    Object.assign(settings.kubernetes, {
      podCidr: "fd00:244::/56",
      serviceCidr: "fd00:96::/112",
      endpoint: { virtualIp: VIRTUAL_IP },
    });
    settings.sources = JSON.parse(JSON.stringify(settings.sources).replaceAll(GATEWAY, `[${GATEWAY_V6}]`));
    settings.hosts.nodes = hosts.map(({ name, address }) => ({ name, address, role: "both" }));
    const keyOf = async (system, folder) =>
      readFileSync(path.join(await hostSystem(system), folder, "key.asc"), "utf8");
    const platforms = [
      {
        os: "ubuntu-26.04",
        apt: [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key: await keyOf("resolute", "repository") }],
      },
      { os: "rocky-9", rpm: [{ url: `http://${GATEWAY}/rocky/$releasever`, key: await keyOf("rocky", "rpm") }] },
    ];
    cluster.write({
      ...settings,
      offline: { bundle: "site.bundle", platforms, mirror: "cp1", images: [BUSYBOX_IMAGE] },
    });
    await cluster.createBundle();
    await lab.upstream.stop();
    await cluster.stack.up();
    expect((await cluster.stack.outputs()).endpoint).toBe(`https://[${VIRTUAL_IP}]:6443`);
    expect(await holdersOf(VIRTUAL_IP, hosts)).toHaveLength(1);
  });

  test("pods and Services answer across nodes", () => expectPaths(cluster, ["IPv6"]));

  test("a backup is restored", async () => {
    const kubectl = await cluster.kubectl();
    await cluster.cli("etcd", "backup", "ipv6.backup");
    await kubectl.run("create", "configmap", "later");
    await cluster.cli("etcd", "restore", "ipv6.backup", "--yes");
    expect(await kubectl.run("get", "configmaps,services", "-o", "name")).toBe(
      "configmap/kube-root-ca.crt\nservice/kubernetes\nservice/one\nservice/two",
    );
    expect(await cluster.cli("status")).toContain("fd77::13");
  });

  test("when the virtual IP is handed over, no node is left with a connection to its last holder", () =>
    expectHandoverResetsConnections(cluster.stack, VIRTUAL_IP, hosts));

  test("the virtual IP moves when its holder is switched off", async () => {
    const kubectl = await cluster.kubectl();
    const [holder] = await holdersOf(VIRTUAL_IP, hosts);
    await holder.powerOff();
    await until(
      "the API to answer",
      30,
      async () => (await kubectl.run("get", "--raw=/readyz", "--request-timeout=2s").catch(() => "")) === "ok",
    );
  });
});
