import { parseFacts } from "../../model/host-facts";
import { preflightProblems, warningAbout } from "../../model/preflight";
import { planOf } from "../support/settings";

const { requirements } = planOf();

function candidate(number: number, changes = {}, controlPlane = true) {
  const output = `os ubuntu 24.04\narch arm64\nsystemd yes\nmemory-cgroup yes\ncpus 4\nmemory-kib 4000000\nfree-kib 9000000
port 0016\nmachine-id id${number}\nproduct-uuid \naddress 192.168.1.${number}\nlink eth0 0001A8C0 00FFFFFF 1500\nmembership \ntime 1000`;
  return {
    name: `n${number}`,
    address: `192.168.1.${number}`,
    controlPlane,
    facts: { ...parseFacts(output, 1000), ...changes },
  };
}

const problems = (hosts, around = {}, needs = {}) =>
  preflightProblems(hosts, { ...requirements, ...needs }, { clusterId: "ours", machineIds: {}, ...around });

test("sound hosts of mixed kinds pass", () => {
  expect(problems([candidate(1), candidate(2, { os: "debian 12", arch: "amd64", cpus: 1 }, false)])).toEqual([]);
});

test.each([
  [{ os: "ubuntu 20.04" }, "runs ubuntu 20.04"],
  [{ os: "rocky 8", family: "rhel" }, "runs rocky 8; it needs rocky 9 or later"],
  [{ os: "ol 8", family: "rhel", glibc: "2.28" }, "with glibc 2.28; containerd needs 2.34"],
  [{ os: "opensuse-leap 16", family: "none" }, "has neither apt nor dnf 4"],
  [{ arch: "armhf" }, "has the architecture armhf"],
  [{ cpus: 1 }, "has 1 CPU; a control plane needs 2"],
  [{ memoryMib: 1024 }, "has 1024 MiB of memory"],
  [{ freeDiskMib: 100 }, "has 100 MiB free"],
  [{ hasMemoryCgroup: false }, "cgroup_enable=memory"],
  [
    { kernelWithoutVxlan: "5.15.0-1061-raspi" },
    "no vxlan module, which the pod network needs. Install the package linux-modules-extra-raspi",
  ],
  [{ swap: ["/dev/zram0"] }, "has swap on (/dev/zram0)"],
  [{ listeningPorts: [22, 2379, 10250] }, "port 10250, 2379"],
  [{ addresses: ["10.0.2.15"] }, "does not have the address 192.168.1.1"],
  [{ endpointAnswers: true }, "finds the virtual IP 192.168.1.10 in use"],
  [{ clusterFiles: ["/etc/kubernetes/kubelet.conf"], caDigest: "x" }, "belongs to another cluster"],
  [{ membership: { stage: "joined", node: "n1", cluster: "theirs" } }, "belongs to another cluster, theirs"],
  [{ membership: { stage: "joined", node: "old", cluster: "ours" } }, "is in this cluster already, as old"],
])("%j is refused", (facts, message) => {
  expect(problems([candidate(1, facts)])).toEqual([expect.stringContaining(message)]);
});

test.each([
  ["ubuntu 26.04", false],
  ["almalinux 10", false],
  ["debian 14", true],
  ["linuxmint 22.1", true],
])("%s passes, and a warning is %s", (os, warns) => {
  const host = candidate(1, { os, glibc: "2.39" });
  expect([problems([host]), warningAbout(host.facts) !== undefined]).toEqual([[], warns]);
});

test("only a bundle cannot bring the modules of RHEL's running kernel", () => {
  const host = candidate(1, { os: "rhel 10", family: "rhel", kernelWithoutNetfilter: "6.12.0-55.el10" });
  expect(problems([host])).toEqual([]);
  expect(problems([host], {}, { platforms: ["rhel-10/arm64"] })).toEqual([
    expect.stringContaining("Install the package kernel-modules-extra-6.12.0-55.el10"),
  ]);
});

test("requirements that come from the settings", () => {
  expect(problems([candidate(1, { swap: ["/swap"] })], {}, { swap: "disable" })).toEqual([]);
  expect(problems([candidate(1)], {}, { needsCgroupV2: true })[0]).toContain("uses cgroup v1");
  expect(problems([candidate(1)], {}, { mtu: 9000 })[0]).toContain("has an MTU of 1500 on eth0");
  expect(problems([candidate(1)], {}, { endpoint: { host: "10.9.9.9", routerId: 9 } })[0]).toContain(
    "192.168.1.0-192.168.1.255",
  );
});

test("a host joined by hand to this cluster passes", () => {
  const joined = candidate(2, {
    clusterFiles: ["/etc/kubernetes/kubelet.conf"],
    caDigest: "ca",
    listeningPorts: [10250],
  });
  expect(problems([joined], { liveControlPlane: candidate(1, { caDigest: "ca" }) })).toEqual([]);
});

test("the odd clock is blamed, whatever this machine's own says", () => {
  const hosts = [500, 501, 400].map((clockOffset, index) => candidate(index + 1, { clockOffset }));
  expect(problems(hosts)).toEqual(["n3: its clock is 100 s behind that of n1. Turn on NTP."]);
});

test("a clone of a node that passed earlier is refused", () => {
  expect(problems([candidate(2)], { machineIds: { n1: "id2" } })[0]).toContain("n1, n2: have the same /etc/machine-id");
});
