/** @jest-environment ./test/lab/support/in-sequence.js */
// One control plane with no endpoint and a worker, built by kubeadm's own commands. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import { KUBERNETES_VERSION } from "../../../lab/build/kubernetes";
import { builder, cp1, cp2, Migration, processesOn, serveUpstream, w1, w2 } from "../support/migration";
import { lab } from "../support/stack";

const migration = new Migration("plain");
const kubeconfig = path.join(lab.folder, "plain.kubeconfig");

beforeAll(() => Promise.all([serveUpstream(), migration.open()]));

test("a cluster is built with kubeadm, and edited by hand", async () => {
  const on = builder("plain.sh", { VERSION: "1.36.8" });
  await Promise.all([cp1, w1].map((host) => host.powerOn().then(() => on(host, "prepare"))));
  await on(w1, `join ${await on(cp1, "found")}`);
  await on(cp1, "kubectl -n kube-system rollout status deployment/coredns --timeout=240s; edit_by_hand");
  expect(await on(cp1, "kubectl wait --for=condition=Ready --timeout=240s nodes --all")).toContain(
    "node/w1 condition met",
  );
  fs.writeFileSync(kubeconfig, await cp1.shell("cat /etc/kubernetes/admin.conf"));
});

test("import writes down what runs, from a kubeconfig", async () => {
  expect(await migration.import(kubeconfig, "--ssh-user=deploy")).not.toContain("DECIDE");
  expect(migration.settings.kubernetes).toMatchObject({
    endpoint: { host: cp1.address },
    kubeadm: { cluster: { apiServer: { extraArgs: [{ name: "event-ttl", value: "2h" }] } } },
    kubeletFlags: { "max-pods": "90" },
    pools: { workers: { kubelet: { kubeReserved: { memory: "200Mi" } } } },
  });
});

test("a file that says less or more than what runs is refused, and no host is marked", async () => {
  const { settings } = migration;
  migration.stack.write({
    ...settings,
    kubernetes: { ...settings.kubernetes, kubeadm: {}, kubelet: { failCgroupV1: false, podPidsLimit: 99 } },
  });
  const failure = await migration.stack.failingUp().finally(() => migration.write(settings));
  expect(failure).toContain("cp1: runs kube-apiserver with --event-ttl, which its first change would undo");
  expect(failure).toContain("w1: runs with another kubelet.podPidsLimit than the stack file has");
  expect(await cp1.shell("ls -d /var/lib/kubestead 2>/dev/null || true")).toBe("");
});

test("it is adopted with no restart", () => migration.adoptsWithNoRestart([cp1, w1]));

test("after an edit of maxPods, nothing else differs", () => migration.changesOnlyMaxPods([cp1, w1]));

test("an edit that breaks DNS is taken back on the first node, and reaches no second", async () => {
  const { settings } = migration;
  const before = await migration.kubeletOf(cp1);
  const worker = await processesOn([w1]);
  const kubelet = { ...settings.kubernetes.kubelet, clusterDNS: ["10.96.0.99"] };
  migration.write({ ...settings, kubernetes: { ...settings.kubernetes, kubelet, timeoutSeconds: 150 } });
  const failure = await migration.stack.failingUp().finally(() => migration.write(settings));
  expect(failure).toMatch(/10\.96\.0\.99, does not answer[^]*cp1: taken back[^]*w1: not changed/);
  expect([await migration.kubeletOf(cp1), await processesOn([w1])]).toEqual([before, worker]);
  expect(await migration.stack.up()).not.toContain("draining");
});

test("a new worker is made like its pool", () => migration.makesAWorkerLike(w1, w2));

test("the first control plane is replaced, once every node has a proxy", async () => {
  await migration.listHosts({ add: cp2, like: cp1, remove: w1 });
  migration.write({
    ...migration.settings,
    kubernetes: { ...migration.settings.kubernetes, endpoint: { localProxy: {} }, allowApiDowntime: true },
  });
  await migration.stack.up();
  await w1.remove();
  await migration.listHosts({ remove: cp1 });
  await migration.stack.up();
  await cp1.remove();
  expect(await cp2.shell("pgrep -ax kube-apiserver")).toContain("--event-ttl=2h");
  await migration.expectWorking(w2);
});

test("a worker is patched", () => migration.patches(w2));

test("the certificates are renewed", () => migration.renewsCertificates(cp2));

test("it is upgraded", () => migration.upgrades(KUBERNETES_VERSION, w2));

test("etcd is backed up and restored", () => migration.restores(w2, cp2));

test("destroy leaves the cluster running", () => migration.leavesItRunning([w2, cp2]));
