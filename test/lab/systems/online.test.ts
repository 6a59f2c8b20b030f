/** @jest-environment ./test/lab/support/in-sequence.js */
// The dnf host is the control plane here, and the apt host in offline.test.ts.
import { AptSuite } from "../../../lab/services/apt-suite";
import { RpmRepository } from "../../../lab/services/rpm-repository";
import { lab } from "../support/stack";
import { MixedCluster, powerOnWithFirewalls, reaches, rocky, rulesOf, ubuntu } from "../support/systems";

const cluster = new MixedCluster("systems");
const outsider = lab.node({ name: "w2", number: 22 });
const openPorts = (from: typeof rocky, to: typeof rocky) =>
  Promise.all([6443, 2379, 10250].map((port) => reaches(from, to, port)));
let rulesBefore: string[];

beforeAll(() => cluster.open());

test("a cluster is built on both, with their firewalls on", async () => {
  await Promise.all([powerOnWithFirewalls(), outsider.powerOn()]);
  rulesBefore = await Promise.all([ubuntu, rocky].map(rulesOf));
  await cluster.declare(rocky, ubuntu);
  expect(await cluster.stack.up()).not.toContain("does not know");
  await cluster.expectWorking();
  expect(await rocky.shell("rpm -q curl-minimal keepalived container-selinux")).toContain("keepalived-1");
});

test("only the cluster's own addresses reach its ports, and a worker does not reach etcd", async () => {
  expect(await openPorts(ubuntu, rocky)).toEqual([true, false, true]);
  expect(await openPorts(outsider, rocky)).toEqual([false, false, false]);
  expect([await reaches(rocky, ubuntu, 10250), await reaches(outsider, ubuntu, 10250)]).toEqual([true, false]);
});

test("the ports open for a node that joins, and close when it has left", async () => {
  const { nodes } = cluster.settings.hosts;
  const rules = await Promise.all([ubuntu, rocky].map(rulesOf));
  await cluster.edit({ hosts: { nodes: [...nodes, { name: "w2", address: outsider.address, role: "worker" }] } });
  expect(await openPorts(outsider, rocky)).toEqual([true, false, true]);
  expect(await reaches(outsider, ubuntu, 10250)).toBe(true);

  cluster.write({ ...cluster.settings, hosts: { ...cluster.settings.hosts, nodes } });
  await cluster.stack.up();
  expect(await Promise.all([ubuntu, rocky].map(rulesOf))).toEqual(rules);
  await cluster.stack.expectNoChanges();
});

test("a rule that somebody has taken out is found by a refresh, and apiFrom lets a network in", async () => {
  const rules = await rulesOf(ubuntu);
  await ubuntu.shell(`ufw delete allow from ${rocky.address} to any port 8472 proto udp`);
  await cluster.stack.up("--refresh");
  expect(await rulesOf(ubuntu)).toBe(rules);
  await cluster.edit({ kubernetes: { apiFrom: ["10.77.0.0/24"] } });
  expect(await openPorts(outsider, rocky)).toEqual([true, false, false]);
});

test("patching takes security fixes alone, keeps what is held or locked, and reboots when dnf asks", async () => {
  const rpms = new RpmRepository(lab, "rocky-updates");
  const debs = new AptSuite(lab, "lab-security");
  const names = ["glibc", "ordinary", "held", "locked", "kubelet"];
  for (const name of names) await rpms.release(name, "1");
  await debs.release("loud", "1");
  await rocky.shell(`echo '${rpms.definition}' >/etc/yum.repos.d/updates.repo`);
  await rocky.shell(`dnf -y install ${names.join(" ")} && dnf versionlock add locked`);
  await ubuntu.shell(
    `echo '${debs.sourceLine}' >/etc/apt/sources.list.d/lab.list && apt-get update && apt-get install loud`,
  );
  cluster.write({ ...cluster.settings, patching: { revision: "1", securityOnly: true, hold: ["hel*"] } });
  expect(await cluster.stack.failingUp()).toContain("none of its repositories says which packages are security fixes");

  for (const name of names) await rpms.release(name, "2", { isSecurityFix: name !== "ordinary" });
  await debs.release("loud", "2");
  await cluster.stack.up();
  const versions = () => rocky.shell(`rpm -q --qf '%{VERSION} ' ${names.join(" ")}`);
  expect(await versions()).toBe("2 1 1 1 1");
  expect((await cluster.stack.outputs()).patching).toMatchObject({
    w1: { rebooted: true, packages: [{ name: "glibc", from: "1-1.el9", to: "2-1.el9" }] },
    cp1: { rebooted: false, packages: [{ name: "loud" }] },
  });

  await cluster.edit({ patching: { revision: "2", securityOnly: false } });
  expect(await versions()).toBe("2 2 1 1 1");
  expect((await cluster.stack.outputs()).patching.w1.rebooted).toBe(false);
  await cluster.expectWorking();
});

test("destroy leaves each firewall on, with the rules that it had", async () => {
  await cluster.stack.destroy();
  expect(await Promise.all([ubuntu, rocky].map(rulesOf))).toEqual(rulesBefore);
  expect(await rocky.shell("ls -d /var/lib/kubestead* /etc/kubestead* 2>/dev/null || true")).toBe("");
});
