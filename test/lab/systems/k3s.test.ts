/** @jest-environment ./test/lab/support/in-sequence.js */
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { GATEWAY, GATEWAY_V6 } from "../../../lab/network";
import { bareApi, standInFiles, startHost } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { EditedStack } from "../support/edited-stack";
import { K3S_SOURCES, publishK3s } from "../support/k3s";
import { contentsOf, EMULATED, local, removeHypervisors, startHypervisors } from "../support/libvirt";
import { devSettings, lab } from "../support/stack";

const OLD = "v1.34.3+k3s1";
const STOP = "v1.35.6+k3s1";
const NEW = "v1.36.2+k3s1";
let apt: object[];
let kubectl: Kubectl;

async function startAnew() {
  await Promise.all([lab.removeNodes(), bareApi.stop()]);
  await bareApi.start();
  kubectl = await Kubectl.with(bareApi.kubeconfigFile);
}

beforeAll(async () => {
  publishK3s(OLD, STOP, NEW);
  const repository = path.join(await debian("trixie"), "repository");
  lab.upstream.publish({ "debian/trixie": repository });
  apt = [
    {
      url: `http://${GATEWAY}/debian/trixie`,
      suite: "./",
      key: fs.readFileSync(path.join(repository, "key.asc"), "utf8"),
    },
  ];
});

afterAll(() => Promise.all([lab.removeNodes(), bareApi.stop(), removeHypervisors()]));

describe("from a bundle", () => {
  const cluster = new EditedStack("k3s-offline");
  const hosts = ["s1", "a1"].map((name, index) => lab.node({ name, number: 31 + index }));

  async function carryIn(...flags: string[]) {
    await cluster.createBundle(...flags);
    await lab.upstream.stop();
    await cluster.stack.up().finally(() => lab.upstream.start());
  }

  test("it is installed with upstream stopped, with its images and the mirror", async () => {
    await Promise.all([startAnew(), cluster.open()]);
    await Promise.all(hosts.map((host) => startHost(host)));
    cluster.write({
      name: "closed",
      k3s: { version: OLD, timeoutSeconds: 60, allowApiDowntime: true, ...K3S_SOURCES },
      sources: { registries: devSettings().sources.registries },
      offline: { bundle: "k3s.bundle", platforms: [{ os: "debian-13", apt }], mirror: "s1", images: [BUSYBOX_IMAGE] },
      hosts: {
        ssh: { user: "deploy" },
        nodes: hosts.map(({ name, address }) => ({ name, address, role: name === "s1" ? "both" : "worker" })),
      },
    });
    await carryIn();
    expect(await kubectl.readyNodes()).toEqual(["a1", "s1"]);
    expect(await hosts[1].shell("cat /var/lib/rancher/k3s/agent/images/*")).toBe(`images of ${OLD}`);
    expect(await hosts[1].shell("cat /etc/rancher/k3s/registries.yaml")).toContain(`https://${hosts[0].address}:5000`);
    await cluster.stack.expectNoChanges();
  });

  test("a later release is refused with the old bundle, and comes with a delta that has the stop on its way", async () => {
    await cluster.cli("bundle", "request", "--output", "site.request");
    const { settings } = cluster;
    cluster.write({ ...settings, k3s: { ...settings.k3s, version: NEW } });
    expect(await cluster.stack.failing("preview")).toContain(`the file k3s/${NEW}/k3s`);
    cluster.write({ ...cluster.settings, offline: { ...settings.offline, bundle: "delta.bundle" } });
    await carryIn("--request", "site.request");
    expect(cluster.stack.log).toContain(`a1: moving to k3s ${STOP}`);
    expect(await hosts[1].shell("cat /var/lib/rancher/k3s/agent/images/*")).toBe(`images of ${NEW}`);
    await cluster.stack.destroy();
    expect(await hosts[1].shell("command -v k3s; cat /etc/resolv.conf")).toBe(`nameserver ${GATEWAY}`);
  });
});

describe("on libvirt VMs with a dual stack", () => {
  const cluster = new EditedStack("k3s-vms");
  const SERVER = "vm-control-1";
  const AGENT = "vm-worker-1";

  test("it is installed, behind a virtual IP", async () => {
    const [{ qcow2 }] = await Promise.all([startHypervisors(local), startAnew(), cluster.open()]);
    const files = Object.entries(standInFiles()).map(([path, content]) => ({ path, content }));
    cluster.write({
      name: "vm",
      k3s: { version: OLD, server: { "cluster-cidr": "10.42.0.0/16,fd00:42::/56" }, ...K3S_SOURCES },
      sources: { apt },
      libvirt: {
        ...EMULATED,
        uri: local.uri,
        image: qcow2,
        network: { cidr: "10.78.4.0/24", secondCidr: "fd78:4::/64", mtu: 1400 },
        cloudInit: { userData: { write_files: files } },
      },
      pools: { control: { role: "both", cpus: 1, memory: "512Mi" }, worker: { cpus: 1, memory: "512Mi" } },
    });
    await cluster.stack.up();
    expect(await kubectl.readyNodes()).toEqual([SERVER, AGENT]);
    expect((await cluster.stack.outputs()).endpoint).toBe("https://10.78.4.10:6443");
    expect(await cluster.stack.ssh(AGENT, "sudo cat /etc/rancher/k3s/config.yaml.d/*")).toContain(
      "10.78.4.21,fd78:4::15",
    );
    // Through the hypervisor's NAT.
    await cluster.stack.ssh(AGENT, `curl --silent --max-time 20 'http://[${GATEWAY_V6}]/'`);
    await cluster.stack.expectNoChanges();
  });

  test("the agent is rebuilt, and comes back", async () => {
    const before = await kubectl.get("node", AGENT);
    await cluster.stack.ssh(AGENT, "touch old-disk");
    expect(await cluster.edit({ pools: { worker: { rebuild: 1 } } })).toMatch(
      /draining[^]*joining as a worker[^]*is back/,
    );
    expect(await cluster.stack.ssh(AGENT, "ls")).toBe("");
    expect((await kubectl.get("node", AGENT)).metadata.uid).not.toBe(before.metadata.uid);
    expect([await kubectl.readyNodes(), await kubectl.cordoned()]).toEqual([[SERVER, AGENT], []]);
    await cluster.stack.expectNoChanges();
  });

  test("destroy leaves nothing on the hypervisor", async () => {
    await cluster.stack.destroy();
    expect(await contentsOf(local)).toEqual([]);
  });

  test("a VM on a network of IPv6 alone has no other address", async () => {
    const { name, libvirt } = cluster.settings;
    cluster.write({
      name,
      libvirt: { ...libvirt, network: { cidr: "fd78:6::/64" } },
      pools: { worker: { cpus: 1, memory: "512Mi" } },
    });
    await cluster.stack.up();
    expect(await cluster.stack.ssh(AGENT, "hostname -I")).toBe("fd78:6::15");
    await cluster.stack.destroy();
  });
});
