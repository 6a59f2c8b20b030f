/** @jest-environment ./test/lab/support/in-sequence.js */
import { images } from "../../../lab/build/images";
import { GATEWAY, GATEWAY_V6 } from "../../../lab/network";
import { Kubectl } from "../support/cluster";
import { containerSettings, leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { lab, type Stack } from "../support/stack";

const shared = { cloud: "demo", image: "debian-13", flavor: "medium", allowFrom: ["198.51.100.0/24", "2001:db8::/32"] };
let stack: Stack;

const allowed = async (group: string) =>
  (await os("security", "group", "rule", "list", "--ingress", group))
    .map(
      (rule) =>
        `${rule.Ethertype} ${rule["IP Protocol"]} ${rule["Port Range"]} ${rule["Remote Security Group"] ? "group" : rule["IP Range"]}`,
    )
    .sort();

beforeAll(async () => {
  await Promise.all([startCloud(), lab.upstream.restart(await images({ ipv6: true }))]);
  lab.cloud.startDataPlane();
  stack = await openCloudStack("ipv6");
});

afterAll(async () => {
  await lab.cloud.stopDataPlane();
  await Promise.all([lab.removeNodes(), lab.upstream.restart()]);
});

test("k3s's servers get an address in each subnet of a dual stack, and its ports in each family", async () => {
  stack.write({
    name: "dual",
    k3s: { version: "v1.36.2+k3s1", server: { "cluster-cidr": "10.42.0.0/16,fd00:42::/56" } },
    openstack: { ...shared, network: { cidr: "10.77.0.0/24", secondCidr: "fd77::/64", mtu: 1400, external: "public" } },
    pools: { control: { role: "both" } },
  });
  expect(await stack.preview()).toContain("create Members cluster");
  // The lab's guests take only their IPv4 address, so the run ends at preflight.
  expect(await stack.failingUp()).toContain("dual-control-1: fd77::b is not one of its addresses");
  const { fixed_ips: addresses } = await os("port", "show", "dual-control-1");
  expect(addresses.map((each) => each.ip_address).sort()).toEqual(["10.77.0.11", "fd77::b"]);
  expect((await os("router", "show", "dual")).interfaces_info).toHaveLength(2);
  expect(await os("loadbalancer", "member", "list", "dual-api")).toMatchObject([{ address: "10.77.0.11" }]);
  expect(await allowed("dual-nodes")).toEqual([
    "IPv4 icmp  group",
    "IPv4 tcp 10250:10250 group",
    "IPv4 tcp 22:22 198.51.100.0/24",
    "IPv4 udp 8472:8472 group",
    "IPv6 ipv6-icmp  group",
    "IPv6 tcp 10250:10250 group",
    "IPv6 tcp 22:22 2001:db8::/32",
    "IPv6 udp 8472:8472 group",
  ]);
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});

test("a cluster forms on a network of IPv6 alone, with no floating IP", async () => {
  const { kubernetes, sources } = containerSettings();
  stack.write({
    name: "six",
    kubernetes: { ...kubernetes, podCidr: "fd00:244::/56", serviceCidr: "fd00:96::/112" },
    sources: JSON.parse(JSON.stringify(sources).replaceAll(GATEWAY, `[${GATEWAY_V6}]`)),
    openstack: {
      ...shared,
      endpoint: "virtual-ip",
      network: { cidr: "fd77::/64", mtu: 1400, dns: [GATEWAY_V6], external: "public" },
    },
    pools: { control: { role: "both", addresses: "fd77::11-fd77::13" }, worker: {} },
  });
  expect(await stack.up()).toContain("carries packets of 1330 bytes, and DNS answers");
  expect((await stack.outputs()).endpoint).toBe("https://[fd77::a]:6443");
  expect(await (await Kubectl.of(stack)).readyNodes()).toEqual(["six-control-1", "six-worker-1"]);
  expect(await os("floating", "ip", "list")).toEqual([]);
  expect(await os("subnet", "show", "six")).toMatchObject({ ip_version: 6, ipv6_address_mode: "dhcpv6-stateful" });
  await stack.expectNoChanges("--refresh");
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
