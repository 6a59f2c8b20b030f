/** @jest-environment ./test/lab/support/in-sequence.js */
// Two runbooks of docs/operations.md, on clusters of one node.
import type { LabNode } from "../../../lab/node/node";
import { until } from "../../../lab/processes";
import { EditedStack } from "../support/edited-stack";
import { devSettings, lab } from "../support/stack";

const hosts = [lab.node({ name: "old", number: 11 }), lab.node({ name: "new", number: 12 })];
const first = new EditedStack("first");
const second = new EditedStack("second");

function settingsOn({ name, address }: LabNode, kubernetes = {}) {
  const settings = devSettings();
  delete settings.kubernetes.endpoint;
  Object.assign(settings.kubernetes, { allowApiDowntime: true, renewBeforeDays: 0, ...kubernetes });
  settings.hosts.nodes = [{ name, address, role: "both" }];
  return settings;
}

beforeAll(() => Promise.all([first.open(), second.open(), ...hosts.map((host) => host.powerOn())]));
afterAll(() => lab.removeNodes());

test("a backup is restored into a new stack on another host, with its Secrets", async () => {
  first.write(settingsOn(hosts[0], { kubeadm: { cluster: { certificateValidityPeriod: "3m" } } }));
  second.write(settingsOn(hosts[1]));
  await Promise.all([first.stack.up(), second.stack.up()]);
  await (await first.kubectl()).run("create", "secret", "generic", "precious", "--from-literal=answer=42");
  const backup = `${lab.folder}/first.backup`;
  await first.cli("etcd", "backup", backup);

  await second.cli("etcd", "restore", backup, "--yes");
  await second.stack.up("--refresh");

  const kubectl = await second.kubectl();
  expect(atob((await kubectl.get("secret", "precious")).data.answer)).toBe("42");
  expect(await kubectl.nodeNames()).toEqual(["new"]);
  await kubectl.run("rollout", "status", "--namespace=kube-system", "deployment/coredns", "--timeout=120s");
  await second.stack.expectNoChanges();
});

test("`up` renews certificates that have expired", async () => {
  const ask = "kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes 2>&1; true";
  await until("the certificates to expire", 240, async () => (await hosts[0].shell(ask)).includes("has expired"));

  first.write(settingsOn(hosts[0]));
  expect(await first.stack.up()).toContain("old: renewing its certificates");

  const kubectl = await first.kubectl();
  await until("its node to be Ready", 90, async () => (await kubectl.readyNodes()).includes("old"));
  expect(await kubectl.run("logs", "--namespace=kube-system", "kube-scheduler-old", "--tail=1")).not.toBe("");
  await first.stack.expectNoChanges();
});
