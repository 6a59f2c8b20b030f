/** @jest-environment ./test/lab/support/in-sequence.js */
import { setTimeout as sleep } from "node:timers/promises";
import { images } from "../../../lab/build/images";
import { KUBERNETES_VERSION } from "../../../lab/build/kubernetes";
import { defaultReleases } from "../../../lab/build/releases";
import type { LabNode } from "../../../lab/node/node";
import { run } from "../../../lab/processes";
import { EditedStack } from "../support/edited-stack";
import { devSettings, lab } from "../support/stack";
import { reaches } from "../support/systems";

const OLDER = "1.36.8";
const cluster = new EditedStack("etcd-hosts");
const controlPlane = lab.node({ name: "cp1", number: 11 });
const [e1, e2, e3, e4, e5] = [1, 2, 3, 4, 5].map((number) =>
  lab.node({ name: `e${number}`, number: 30 + number, release: number === 1 ? "resolute" : "trixie" }),
);

function declare(etcdHosts: LabNode[], settings = cluster.settings) {
  settings.hosts.nodes = [controlPlane, ...etcdHosts].map(({ name, address }) => ({
    name,
    address,
    role: name === controlPlane.name ? "both" : "etcd",
  }));
  cluster.write(settings);
}

const etcdctl = (host: LabNode, command: string) =>
  host.shell(
    `cd /etc/kubestead/etcd && etcdctl --cacert ca.crt --cert identity.pem --key identity.pem --endpoints https://127.0.0.1:2379 ${command}`,
  );
const members = async (host: LabNode) =>
  JSON.parse(await etcdctl(host, "member list -w json"))
    .members.map(({ name, isLearner }) => (isLearner ? `${name}?` : name))
    .sort();
const apiServerProcess = () => controlPlane.shell("pgrep -x kube-apiserver");

/** Writes to the API throughout `work`, and expects to find every write that was acknowledged. */
async function whileWriting(series: string, work: () => Promise<unknown>) {
  const kubectl = await cluster.kubectl();
  const acknowledged: string[] = [];
  let isDone = false;
  let longestGap = 0;
  const writing = (async () => {
    for (let number = 0, last = Date.now(); !isDone; number++) {
      const name = `${series}-${number}`;
      const isStored = await kubectl.run("create", "configmap", name, "--request-timeout=5s").then(
        () => true,
        () => false,
      );
      if (isStored) acknowledged.push(`configmap/${name}`);
      longestGap = Math.max(longestGap, Date.now() - last);
      if (isStored) last = Date.now();
      await sleep(300);
    }
  })();
  await work().finally(() => (isDone = true));
  await writing;
  console.log(`${series}: ${acknowledged.length} writes, at most ${longestGap} ms apart`);
  expect(acknowledged.length).toBeGreaterThan(10);
  expect((await kubectl.run("get", "configmaps", "-o", "name")).split("\n")).toEqual(
    expect.arrayContaining(acknowledged),
  );
}

beforeAll(async () => {
  lab.upstream.publish(await defaultReleases(OLDER));
  await Promise.all([lab.upstream.restart(await images({ olderVersions: [OLDER] })), cluster.open()]);
}, 3600_000);

afterAll(() => lab.upstream.restart());

test("three etcd hosts are built under one control plane", async () => {
  await lab.removeNodes();
  await Promise.all([controlPlane, e1, e2, e3, e4].map((host) => host.powerOn()));
  await e1.shell("ufw logging off; ufw allow 22/tcp && ufw --force enable");
  const settings = devSettings();
  Object.assign(settings.kubernetes, { version: OLDER, endpoint: undefined, allowApiDowntime: true });
  declare([e1, e2, e3], settings);
  await cluster.stack.up();
  expect(await members(e1)).toEqual(["e1", "e2", "e3"]);
  expect(await (await cluster.kubectl()).readyNodes()).toEqual(["cp1"]);
  expect(await controlPlane.shell("pgrep -xc etcd || true")).toBe("0");
  expect(
    await Promise.all([reaches(controlPlane, e1, 2379), reaches(controlPlane, e1, 2380), reaches(e4, e1, 2379)]),
  ).toEqual([true, false, false]);
  await cluster.stack.expectNoChanges();
});

test("a support bundle has the etcd hosts' logs", async () => {
  const file = `${lab.folder}/etcd-support-${Date.now()}.tar.gz`;
  await cluster.cli("support-bundle", "--output", file);
  expect(await run(["tar", "-tzf", file])).toMatch(/e3\/(kubestead|etcd)\.log/);
});

test("one is switched off and replaced, and no write is lost", async () => {
  const before = await apiServerProcess();
  await whileWriting("replaced", async () => {
    await sleep(3000);
    await e2.powerOff();
    declare([e1, e3, e4]);
    expect(await cluster.stack.pulumi("preview")).toContain("its member leaves etcd");
    expect(await cluster.stack.up()).toContain("e2: was not reset");
  });
  expect(await members(e4)).toEqual(["e1", "e3", "e4"]);
  expect(await apiServerProcess()).toBe(before);
  await cluster.stack.expectNoChanges();
});

test("it grows to five with the old host, after a run that was killed, and shrinks again", async () => {
  await Promise.all([e2.powerOn(), e5.powerOn()]);
  await whileWriting("grown", async () => {
    declare([e1, e2, e3, e4, e5]);
    await cluster.stack.killUp(/e5: joining etcd/, () => sleep(500));
    await cluster.stack.up();
    expect(await members(e1)).toEqual(["e1", "e2", "e3", "e4", "e5"]);
    declare([e1, e4, e5]);
    await cluster.stack.up();
  });
  expect(await members(e1)).toEqual(["e1", "e4", "e5"]);
  expect(await e3.shell("ls -d /var/lib/etcd/* /etc/kubestead /usr/local/bin/etcd* 2>/dev/null || true")).toBe("");
  await Promise.all([e2.remove(), e3.remove()]);
});

test("a flag that etcd refuses is taken back on the first member, and a good one reaches all", async () => {
  const withFlag = (name: string) => ({
    kubernetes: {
      apiTimeoutSeconds: 20,
      kubeadm: { cluster: { etcd: { local: { extraArgs: [{ name, value: "4294967296" }] } } } },
    },
  });
  await whileWriting("flags", async () => {
    await expect(cluster.edit(withFlag("quota-bakend-bytes"))).rejects.toThrow(
      /flag provided but not defined[^]*e1 has its old settings again/,
    );
    await cluster.edit(withFlag("quota-backend-bytes"));
  });
  for (const host of [e1, e4, e5])
    expect(await host.shell("pgrep -ax etcd")).toContain("--quota-backend-bytes=4294967296");
  await cluster.edit({ kubernetes: { apiTimeoutSeconds: 120 } });
});

test("a member that has lost its data joins anew after a refresh, and patching reboots one at a time", async () => {
  await whileWriting("mended", async () => {
    await e4.shell("systemctl stop kubestead-etcd && rm -r /var/lib/etcd/member");
    await cluster.stack.up("--refresh");
  });
  expect(await members(e4)).toEqual(["e1", "e4", "e5"]);
  await cluster.edit({ patching: { revision: "1", reboot: "always" } });
  expect((await cluster.stack.outputs()).patching).toMatchObject({ e1: { rebooted: true }, e5: { rebooted: true } });
});

test("an upgrade takes every member through the step that the next minor of etcd asks for", async () => {
  cluster.write({ ...cluster.settings, kubernetes: { ...cluster.settings.kubernetes, version: KUBERNETES_VERSION } });
  expect(await cluster.stack.pulumi("preview")).toContain("e1, e4, e5 may have services restarted");
  const moves = (await cluster.stack.up()).match(/e\d: moving etcd to \d\.\d/g);
  expect([...new Set(moves)]).toEqual(
    ["3.6", "3.7"].flatMap((minor) => ["e1", "e4", "e5"].map((name) => `${name}: moving etcd to ${minor}`)),
  );
  expect(await etcdctl(e5, "endpoint status -w json")).toContain('"version":"3.7.');
  await cluster.stack.expectNoChanges();
});

test("a backup is restored after most members are lost", async () => {
  const kubectl = await cluster.kubectl();
  await cluster.cli("etcd", "backup", "etcd.backup");
  expect(await cluster.cli("etcd", "verify", "etcd.backup")).toContain("restored in a scratch folder on e1");
  await kubectl.run("create", "configmap", "later");
  for (const host of [e1, e4]) await host.shell("systemctl stop kubestead-etcd && rm -r /var/lib/etcd/member");
  await cluster.cli("etcd", "restore", "etcd.backup", "--yes");
  const names = await kubectl.run("get", "configmaps", "-o", "name");
  expect(names).toContain("configmap/replaced-0");
  expect(names).not.toContain("configmap/later");
  expect(await members(e5)).toEqual(["e1", "e4", "e5"]);
  await cluster.stack.up("--refresh");
  expect(JSON.parse(await cluster.cli("status", "--json")).etcd).toMatchObject(
    Array(3).fill({ healthy: true, alarms: [] }),
  );
});

test("destroy leaves no member and no proxy", async () => {
  await cluster.stack.destroy();
  for (const host of [controlPlane, e1, e4, e5])
    expect(
      await host.shell("ls -d /var/lib/etcd/* /etc/kubestead /etc/systemd/system/kubestead* 2>/dev/null || true"),
    ).toBe("");
  expect(await e1.shell("ufw show added")).not.toContain("2379");
});
