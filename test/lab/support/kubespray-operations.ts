// Every operation, on a cluster in Kubespray's layout with the worker w1. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import type { LabNode } from "../../../lab/node/node";
import { cp1, cp4, type Migration, processesOn, w1, w2 } from "./migration";
import { lab } from "./stack";

export function operateOnKubesprayLayout(migration: Migration, controlPlanes: LabNode[], nextVersion: string) {
  const theirs = [...controlPlanes, w1];
  const laterControlPlanes = [...controlPlanes.slice(1), cp4];

  test("import writes down what runs, and it is adopted with no restart", async () => {
    const lines = (hosts: LabNode[]) =>
      hosts.map(({ name, address }) => `${name} ansible_host=${address} ansible_user=deploy`).join("\n");
    const inventory = path.join(lab.folder, "hosts.ini");
    fs.writeFileSync(
      inventory,
      `[kube_control_plane]\n${lines(controlPlanes)}\n[etcd:children]\nkube_control_plane\n[kube_node]\n${lines([w1])}\n`,
    );
    expect(await migration.import(inventory)).not.toContain("DECIDE");
    expect(migration.settings.kubernetes).toMatchObject({
      endpoint: { localProxy: { port: 6443 } },
      kubelet: { clusterDNS: ["10.233.0.3"] },
    });
    await migration.adoptsWithNoRestart(theirs);
    expect(await migration.cli("status")).toMatch(/etcd/i);
  });

  test("after an edit of maxPods, nothing else differs", () => migration.changesOnlyMaxPods(theirs));

  test("a new worker is made like its pool", () => migration.makesAWorkerLike(w1, w2));

  test("etcd is backed up and restored while it is a service", () => migration.restores(w2));

  test("the first control plane is replaced, once etcd has moved into static pods", async () => {
    const { nodes } = migration.settings.hosts;
    await migration.listHosts({ add: cp4, like: cp1 });
    expect(await migration.stack.failing("preview")).toContain("Set kubernetes.moveEtcdToPods");
    migration.write({
      ...migration.settings,
      kubernetes: {
        ...migration.settings.kubernetes,
        moveEtcdToPods: true,
        allowApiDowntime: controlPlanes.length < 3,
      },
    });
    expect(await migration.stack.pulumi("preview")).toContain("moves from the host's service into a static pod");
    const proxy = await processesOn([w1], "kubelet|kube-proxy");
    await migration.stack.up();
    expect(await cp4.shell("pgrep -ax etcd")).toContain("--election-timeout=5000");
    for (const host of controlPlanes) expect(await host.shell("pgrep -ax etcd")).not.toContain("--snapshot-count=100 ");
    expect(await cp1.shell("systemctl is-enabled etcd || true")).toBe("disabled");

    await migration.listHosts({ remove: cp1 });
    await migration.stack.up();
    expect(nodes.length).toBe(migration.settings.hosts.nodes.length);
    expect(await processesOn([w1], "kubelet|kube-proxy")).toEqual(proxy);
    const listed = async (host: LabNode, file: string) => [
      ...new Set((await host.shell(`cat ${file}`)).match(/10\.77\.0\.\d+(?=:6443)/g)),
    ];
    const addresses = laterControlPlanes.map(({ address }) => address);
    expect([await listed(w1, "/etc/nginx/nginx.conf"), await listed(w2, "/etc/kubestead/api-proxy.cfg")]).toEqual([
      addresses,
      addresses,
    ]);
    expect(await cp1.shell("ls /etc/ssl/etcd/ssl /etc/kubernetes/ssl/* /var/lib/etcd/* 2>/dev/null || true")).toBe("");
    await cp1.remove();
    await migration.expectWorking(w1);
  });

  test("a worker is patched, and reboots behind its proxy", () => migration.patches(w1));

  test("the certificates are renewed", () => migration.renewsCertificates(cp4));

  test("it is upgraded, and kube-proxy keeps to each node's own proxy", async () => {
    await migration.upgrades(nextVersion, w1);
    const kubectl = await migration.kubectl();
    expect((await kubectl.get("-n", "kube-system", "configmap", "kube-proxy")).data["kubeconfig.conf"]).toContain(
      "https://127.0.0.1:6443",
    );
    expect(await kubectl.run("-n", "kube-system", "get", "services", "-o", "name")).not.toContain("kube-dns");
  });

  test("a worker that leaves keeps no key, and no DNS server of the cluster", async () => {
    await migration.listHosts({ remove: w1 });
    await migration.stack.up();
    expect(
      await w1.shell("ls /etc/ssl/etcd/ssl /etc/kubernetes/ssl/* 2>/dev/null; grep 10.233 /etc/resolv.conf; true"),
    ).toBe("");
    await w1.remove();
  });

  // Each control plane is reset, and its new flannel may start twice. That must be over before destroy is watched.
  test("etcd is backed up and restored in its static pods", () => migration.restores(w2, ...laterControlPlanes));

  test("destroy leaves the cluster running", () => migration.leavesItRunning([w2, ...laterControlPlanes]));
}
