// A cluster that others built, and what must hold of it after each thing that kubestead does to it.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { BUSYBOX_IMAGE, etcdPrograms, images, NGINX_IMAGE, OLD_ETCD } from "../../../lab/build/images";
import { CONTAINERD_BUILD, containerdRelease, defaultReleases } from "../../../lab/build/releases";
import { DEV_NODES } from "../../../lab/dev";
import { GATEWAY } from "../../../lab/network";
import type { LabNode } from "../../../lab/node/node";
import { CHECKOUT, labSource } from "../../../lab/paths";
import { attempt, run, until } from "../../../lab/processes";
import { AptSuite } from "../../../lab/services/apt-suite";
import { merge } from "../../../model/objects";
import { defaultsFor } from "../../../model/releases/support";
import { quote } from "../../../model/scripts/shell";
import { EditedStack } from "./edited-stack";
import { devSettings, lab } from "./stack";

export const [cp1, cp2, cp3, w1, w2] = DEV_NODES.map((spec) => lab.node(spec));
export const cp4 = lab.node({ name: "cp4", number: 14 });

const VERSIONS = ["1.34.3", "1.35.12", "1.36.8"];

export async function serveUpstream() {
  for (const version of VERSIONS) lab.upstream.publish(await defaultReleases(version));
  lab.upstream.publish({
    ...(await containerdRelease(CONTAINERD_BUILD)),
    foreign: labSource("foreign"),
    etcd: await etcdPrograms(OLD_ETCD),
  });
  await lab.upstream.stop();
  await lab.upstream.start(await images({ olderVersions: VERSIONS, nginx: true, oldEtcd: true }));
}

/** Runs a function of a script in lab/foreign on a host. */
export function builder(script: string, variables: Record<string, string>) {
  const all = {
    LAB: GATEWAY,
    CONTAINERD: CONTAINERD_BUILD,
    RUNC: defaultsFor().runc,
    NGINX: NGINX_IMAGE,
    ...variables,
  };
  const text = [
    ...Object.entries(all).map(([name, value]) => `${name}=${quote(value)}`),
    ...["common.sh", script].map((file) => fs.readFileSync(labSource("foreign", file), "utf8")),
  ].join("\n");
  return async (host: LabNode, command: string) =>
    (await run(lab.ssh(`root@${host.address}`, "bash -s"), { input: `{\n${text}\n${command}\n} </dev/null` })).trim();
}

export const processesOn = (hosts: LabNode[], names = "containerd|kubelet|etcd|kube-apiserver|kube-proxy|flanneld") =>
  Promise.all(hosts.map((host) => host.shell(`pgrep -lx '${names}'`)));

export class Migration extends EditedStack {
  /** As the docs have it. The lab's download addresses are all that is added. Returns the file's text. */
  async import(file: string, ...flags: string[]) {
    const command = [
      process.execPath,
      path.join(CHECKOUT, "entry/cli.js"),
      "import",
      file,
      "--live",
      ...flags,
    ] as const;
    const text = await run(lab.network.inside(command), { env: await lab.environment() });
    const sources = { ...(devSettings().sources as object), registries: undefined };
    this.write({ ...parse(text).config["kubestead:cluster"], sources });
    fs.writeFileSync(path.join(lab.folder, `imported-${this.name}.yaml`), text);
    return text;
  }

  /** A new host gets the role or pool of `like`. */
  async listHosts({ add, like, remove }: { add?: LabNode; like?: LabNode; remove?: LabNode }) {
    const { nodes } = this.settings.hosts;
    const { role, pool } = nodes.find(({ name }) => name === like?.name) ?? {};
    await add?.powerOn();
    const kept = nodes.filter(({ name }) => name !== remove?.name && name !== add?.name);
    this.write(
      merge(this.settings, {
        hosts: { nodes: [...kept, ...(add ? [{ name: add.name, address: add.address, role, pool }] : [])] },
      }),
    );
  }

  /** What the kubelet itself says that it runs with. */
  async kubeletOf({ name }: LabNode) {
    return JSON.parse(await (await this.kubectl()).run("get", "--raw", `/api/v1/nodes/${name}/proxy/configz`))
      .kubeletconfig;
  }

  async expectWorking(...hosts: LabNode[]) {
    const kubectl = await this.kubectl();
    const names = this.settings.hosts.nodes.map(({ name }) => name).sort();
    await until(
      "every node to be Ready",
      120,
      async () => (await kubectl.readyNodes().catch(() => [])).join() === names.join(),
    );
    for (const { name } of hosts) {
      const command = ["sh", "-c", "until nslookup kubernetes.default.svc.cluster.local; do sleep 1; done"];
      const spec = {
        nodeName: name,
        restartPolicy: "Never",
        containers: [{ name: "ask", image: BUSYBOX_IMAGE, command }],
      };
      await kubectl.apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "ask" }, spec });
      await kubectl
        .run("wait", "--for=jsonpath={.status.phase}=Succeeded", "pod/ask", "--timeout=120s")
        .finally(() => kubectl.run("delete", "pod", "ask", "--now"));
    }
    expect(await kubectl.cordoned()).toEqual([]);
    await this.stack.expectNoChanges();
  }

  async adoptsWithNoRestart(hosts: LabNode[]) {
    const before = await processesOn(hosts);
    await this.stack.up();
    expect(await processesOn(hosts)).toEqual(before);
    await this.stack.expectNoChanges("--refresh");
  }

  async changesOnlyMaxPods(hosts: LabNode[]) {
    const before = await Promise.all(hosts.map((host) => this.kubeletOf(host)));
    const runtimes = async () => [
      await processesOn(hosts, "containerd|etcd"),
      await Promise.all(hosts.map((host) => host.shell("cat /etc/containerd/config.toml"))),
    ];
    const runtimesBefore = await runtimes();
    const { kubernetes } = this.settings;
    delete kubernetes.kubeletFlags?.["max-pods"];
    this.write({ ...this.settings, kubernetes });
    expect(await this.edit({ kubernetes: { kubelet: { maxPods: 150 } } })).toContain("runs a new pod well");
    expect(await Promise.all(hosts.map((host) => this.kubeletOf(host)))).toEqual(
      before.map((config) => ({ ...config, maxPods: 150 })),
    );
    expect(await runtimes()).toEqual(runtimesBefore);
    await this.expectWorking(hosts.at(-1));
  }

  async makesAWorkerLike(pattern: LabNode, added: LabNode) {
    await this.listHosts({ add: added, like: pattern });
    expect(await this.stack.up()).toContain(`${added.name}: runs a new pod, and DNS answers it`);
    const theirs = await this.kubeletOf(pattern);
    const ours = await this.kubeletOf(added);
    expect(ours).toEqual(JSON.parse(JSON.stringify(theirs).replaceAll(pattern.address, added.address)));
    const runtime = (host: LabNode) =>
      host.shell("containerd --version; cat /etc/containerd/config.toml; sysctl net.core.somaxconn");
    expect(await runtime(added)).toBe(await runtime(pattern));
    await this.expectWorking(added);
  }

  async restores(...hosts: LabNode[]) {
    const backup = path.join(lab.folder, `backup-${Date.now()}`);
    const word = `word-${Date.now()}`;
    await (await this.kubectl()).run("create", "configmap", word);
    await this.cli("etcd", "backup", backup);
    await (await this.kubectl()).run("delete", "configmap", word);
    await this.cli("etcd", "restore", backup, "--yes");
    await this.stack.up("--refresh");
    expect((await (await this.kubectl()).get("configmap", word)).metadata.name).toBe(word);
    await this.expectWorking(...hosts);
  }

  async patches(host: LabNode) {
    const updates = new AptSuite(lab, "lab-updates");
    await updates.release("loud", "1");
    await host.shell(
      `echo '${updates.sourceLine}' >/etc/apt/sources.list.d/lab.list && apt-get update && apt-get install -y loud`,
    );
    await updates.release("loud", "2", "touch /run/reboot-required");
    const boot = await host.shell("cat /proc/sys/kernel/random/boot_id");
    await this.edit({ patching: { revision: "1" } });
    expect([await host.shell("cat /etc/loud.conf"), await host.shell("cat /proc/sys/kernel/random/boot_id")]).toEqual([
      "2",
      expect.not.stringContaining(boot),
    ]);
    await this.expectWorking(host);
  }

  async renewsCertificates(host: LabNode) {
    const certificate = () => host.shell("cat /etc/kubernetes/pki/apiserver.crt");
    const before = await certificate();
    await this.edit({ kubernetes: { renewBeforeDays: 366 } });
    await this.edit({ kubernetes: { renewBeforeDays: 30 } });
    expect(await certificate()).not.toBe(before);
    await this.expectWorking();
  }

  async upgrades(version: string, worker: LabNode) {
    const { kubeReserved, clusterDNS, maxPods } = await this.kubeletOf(worker);
    await this.edit({ kubernetes: { version } });
    const { items } = await (await this.kubectl()).get("nodes");
    expect(new Set(items.map(({ status }) => status.nodeInfo.kubeletVersion))).toEqual(new Set([`v${version}`]));
    expect(await this.kubeletOf(worker)).toMatchObject({ kubeReserved, clusterDNS, maxPods });
    await this.expectWorking(worker);
  }

  async leavesItRunning(hosts: LabNode[]) {
    const kubectl = await this.kubectl();
    const before = await processesOn(hosts);
    await this.stack.destroy();
    expect(await processesOn(hosts)).toEqual(before);
    await hosts[0].shell("systemctl restart containerd kubelet");
    expect(await kubectl.readyNodes()).toEqual(hosts.map(({ name }) => name).sort());
    for (const host of hosts)
      expect((await attempt(lab.ssh(`root@${host.address}`, "test -e /var/lib/kubestead"))).code).toBe(1);
  }
}
