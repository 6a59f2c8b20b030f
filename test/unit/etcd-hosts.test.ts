import fc from "fast-check";
import { departuresAmong } from "../../model/etcd-hosts";
import { planLayout } from "../../model/layout/layout";
import { needsOf } from "../../model/layout/offline";
import { planEtcdHosts } from "../../model/plan/etcd-hosts";
import { vmRefusals } from "../../model/pool-guard";
import { etcdProxyConfig, etcdService } from "../../model/render/etcd-hosts";
import { expectGolden } from "../support/golden";
import { host, onHosts, problemsOf, SEEDED } from "../support/settings";

const etcdHosts = (count: number, more = {}) =>
  Array.from({ length: count }, (_, index) => host(`e${index + 1}`, 31 + index, "etcd", more));
const withEtcd = (kubernetes = {}, hosts = etcdHosts(3)) =>
  onHosts({ kubernetes, hosts: { nodes: [host("cp1", 11, "both"), ...hosts] } });
const local = (settings: object) => ({ kubeadm: { cluster: { etcd: { local: settings } } } });

test.each([
  [withEtcd({}, etcdHosts(2)), "hosts.nodes: the role etcd needs at least 3 hosts"],
  [withEtcd({}, etcdHosts(3, { labels: { a: "b" } })), "hosts.nodes[1]: has labels or taints"],
  [
    withEtcd({}, [...etcdHosts(2), host("e3", 0, "etcd", { address: "fd10::1" })]),
    "hosts.nodes[3].address: fd10::1 must be IPv4",
  ],
  [withEtcd(local({ dataDir: "/data" })), "etcd.local.dataDir: does not go with hosts that have the role etcd"],
  [withEtcd(local({ extraArgs: [{ name: "force-new-cluster", value: "true" }] })), "has force-new-cluster"],
  [withEtcd({ moveEtcdToPods: true }), "kubernetes.moveEtcdToPods: does not go with"],
  [{ ...withEtcd(), kubernetes: undefined, k3s: { version: "v1.36.2+k3s1" } }, "which is for `kubernetes` alone"],
])("refusal %#", (settings, message) => {
  expect(problemsOf(settings)[0]).toContain(message);
});

test("an even number is judged by the etcd hosts, and a bundle has the control planes' proxy", () => {
  const offline = { bundle: "b", platforms: [{ os: "debian-13" }], mirror: "cp1" };
  const layout = planLayout({ ...withEtcd({}, etcdHosts(4)), offline });
  expect(layout.warnings.map(({ message }) => message)).toEqual([
    expect.stringContaining("4 etcd hosts is an even number"),
  ]);
  expect(needsOf(layout.config)?.packages["debian-13/amd64"]).toContain("haproxy");
});

test("no healthy voter goes before its successors vote, and none goes whose host is wanted and may have its data", () => {
  const place = fc.record({
    healthy: fc.boolean(),
    isLearner: fc.boolean(),
    isWanted: fc.boolean(),
    hasData: fc.option(fc.boolean(), { nil: undefined }),
  });
  fc.assert(
    fc.property(fc.array(place, { maxLength: 7 }), (places) => {
      const members = places.map((each, index) => ({
        ...each,
        id: `${index}`,
        name: `e${index}`,
        address: `10.0.0.${index}`,
      }));
      const { first, last } = departuresAmong(
        members,
        members.filter(({ isWanted }) => isWanted),
      );
      expect(first.filter(({ healthy, isLearner }) => healthy && !isLearner)).toEqual([]);
      const going = members.filter((member) => first.includes(member) || last.includes(member));
      expect(going.filter(({ isWanted, hasData }) => isWanted && hasData !== false)).toEqual([]);
      expect(going).toEqual(expect.arrayContaining(members.filter(({ isWanted }) => !isWanted)));
    }),
    SEEDED,
  );
});

test("a new flag restarts only the members that stay", () => {
  const { steps } = planEtcdHosts({
    before: ["e1", "e2", "e3"],
    after: ["e1", "e3", "e4"],
    changesFlags: true,
    isTakenBack: false,
  });
  expect(steps.map(({ node, loss }) => `${node} ${loss}`)).toEqual(["e1 services", "e3 services", "e2 membership"]);
});

test("a member's VM is not rebuilt", () => {
  const vm = { name: "e1", pool: "etcd", isEtcd: true };
  expect([...vmRefusals(vm, vm, { rebuiltBy: ["rebuild"], restartedBy: [] }, [])]).toEqual([
    expect.stringContaining("whose data a rebuild would erase"),
  ]);
});

test("the member's unit and the proxy", () => {
  const members = [
    { name: "e1", address: "fd10::31" },
    { name: "e2", address: "fd10::32" },
  ];
  expectGolden("etcd-host.txt", etcdService(members[0], { "log-level": "warn" }) + etcdProxyConfig(members));
});
