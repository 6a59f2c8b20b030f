import fc from "fast-check";
import { adaptCalico, ciliumValues } from "../../model/addons/pod-networks";
import { AddressRange, canonicalAddress } from "../../model/addresses";
import { planCluster } from "../../model/cluster-plan";
import { parseFacts } from "../../model/host-facts";
import { planLayout } from "../../model/layout/layout";
import { networkXml } from "../../model/libvirt/network-xml";
import { flannelObjects } from "../../model/render/flannel";
import { initConfig } from "../../model/render/kubeadm";
import { expectGolden } from "../support/golden";
import { host, onHosts, onLibvirt, onOpenStack, problemsOf, SEEDED } from "../support/settings";

const DUAL = { podCidr: "10.244.0.0/16,fd00:244::/56", serviceCidr: "10.96.0.0/12,fd00:96::/112" };
const SIX = { podCidr: "fd00:244::/56", serviceCidr: "fd00:96::/112", endpoint: { virtualIp: "fd10::10" } };
const oneHost = (more = {}) => ({ nodes: [host("cp1", 11, "both", more)] });
const dualHosts = (kubernetes = {}, more = {}) =>
  onHosts({ kubernetes: { ...DUAL, ...kubernetes }, hosts: oneHost({ secondAddress: "fd10::11", ...more }) });

test("a network holds its own addresses, and none of the other family or beyond its ends", () => {
  const networks = fc.oneof(
    fc.tuple(fc.ipV4(), fc.integer({ min: 1, max: 30 })),
    fc.tuple(
      fc.ipV6().filter((text) => !text.includes(".")),
      fc.integer({ min: 1, max: 126 }),
    ),
  );
  fc.assert(
    fc.property(networks, ([address, prefix]) => {
      const network = AddressRange.parse(`${address}/${prefix}`);
      expect(network.prefix).toBe(prefix);
      expect([address, network.at(0), network.at(-1)].map((each) => network.has(each))).toEqual([true, true, true]);
      expect(network.has(network.at(network.size))).toBe(false);
      expect(network.overlaps(AddressRange.parse(address.includes(":") ? "0.0.0.0/0" : "::/0"))).toBe(false);
      expect(AddressRange.parse(String(network)).size).toBe(network.size);
    }),
    SEEDED,
  );
});

test("every spelling of the same networks and addresses gives the same plan", () => {
  const spelled = dualHosts(
    { podCidr: ["10.244.0.0/16", "FD00:0244:0::/56"], serviceCidr: "10.96.0.0/12 , fd00:96::/112" },
    { secondAddress: "FD10:0:0:0:0:0:0:11" },
  );
  expect(planLayout(spelled).config).toEqual(planLayout(dualHosts()).config);
  expect(canonicalAddress("Example.test")).toBe("Example.test");
});

test.each([
  [
    onHosts({ kubernetes: DUAL, hosts: oneHost() }),
    "hosts.nodes[0].secondAddress: is required, since kubernetes.podCidr has IPv6 too",
  ],
  [onHosts({ hosts: oneHost({ secondAddress: "fd10::11" }) }), "hosts.nodes[0].secondAddress: is for a dual stack"],
  [
    onHosts({ hosts: oneHost({ address: "fd10::11" }) }),
    "hosts.nodes[0].address: fd10::11 is IPv6, but kubernetes.podCidr is IPv4",
  ],
  [dualHosts({}, { secondAddress: "10.0.0.1" }), "10.0.0.1 is IPv4, and must be IPv6"],
  [dualHosts({}, { secondAddress: "fe80::11" }), "is not an address at which other machines can reach"],
  [dualHosts({}, { secondAddress: "fd10::11%eth0" }), "is not an IP address"],
  [dualHosts({}, { secondAddress: "fd00:244::11" }), "fd00:244::/56 overlaps the nodes' network: cp1 has fd00:244::11"],
  [
    dualHosts({ serviceCidr: "10.96.0.0/12" }),
    "kubernetes.serviceCidr: has IPv4, but kubernetes.podCidr has IPv4 and IPv6",
  ],
  [dualHosts({ podCidr: "10.244.0.0/16,10.245.0.0/16" }), "kubernetes.podCidr: has two networks of one family"],
  [dualHosts({ podCidr: "10.244.0.0/16,fd00::/32" }), "is too large: Kubernetes takes at most a /48"],
  [dualHosts({ serviceCidr: "10.96.0.0/12,fd00:96::/64" }), "is too large: Kubernetes takes at most a /108"],
  [dualHosts({ podCidr: "10.244.0.0/16,fd00:244::/112" }), "raise kubernetes.nodeCidrPrefixV6"],
  [dualHosts({ endpoint: { virtualIp: "fd10::10" } }), "fd10::10 must be IPv4, the cluster's primary family"],
  [onHosts({ kubernetes: { nodeCidrPrefixV6: 64 } }), "kubernetes.nodeCidrPrefixV6: does nothing"],
  [
    { ...dualHosts(), hosts: { ...dualHosts().hosts, mtu: 1340 } },
    "takes 70 bytes and must leave pods 1280. The least is 1350",
  ],
  [{ ...dualHosts(), kubernetes: undefined, microk8s: { channel: "1.36/stable" } }, "MicroK8s for IPv4 only"],
  [
    { ...dualHosts(), kubernetes: undefined, k3s: { version: "v1.36.2+k3s1" } },
    "k3s.server.cluster-cidr has only IPv4",
  ],
  [onLibvirt({ kubernetes: DUAL }), "libvirt.network.secondCidr: is required"],
  [
    onLibvirt({ kubernetes: DUAL, libvirt: { network: { secondCidr: "fd10::/125" } } }),
    "is too small to give staging-control-1",
  ],
  [
    onOpenStack({ kubernetes: { ...SIX, endpoint: undefined }, openstack: { network: { cidr: "fd10::/64" } } }),
    "openstack.allowFrom: has no IPv6 network",
  ],
])("refusal %#", (settings, message) => {
  expect(problemsOf(settings)).toEqual([expect.stringContaining(message)]);
});

test("a VM has the same place in both networks, and pods lose 70 bytes", () => {
  const layout = planLayout(onLibvirt({ kubernetes: DUAL, libvirt: { network: { secondCidr: "fd10::/64" } } }));
  expect(layout.nodes.at(-1)).toMatchObject({ address: "10.10.10.27", secondAddress: "fd10::1b" });
  expect(layout.mtu).toEqual({ network: 1400, pod: 1330 });
  const reservations = { one: { mac: "52:00:00:00:00:01", address: "10.10.10.21", secondAddress: "fd10::15" } };
  const spec = { mode: "nat" as const, cidr: "10.10.10.0/24", secondCidr: "fd10::/64", mtu: 1400 };
  expectGolden(
    "network-dual-stack.xml",
    networkXml("dual", "00000000-0000-8000-8000-000000000000", spec, reservations),
  );
});

test("a host's IPv6 addresses and links are read, without those that only its own link knows", () => {
  const lines = [
    "address6 fd100000000000000000000000000011",
    "address6 fe800000000000000000000000000011",
    "link6 eth0 fd100000000000000000000000000000 40 1400",
  ];
  const { addresses, links } = parseFacts(lines.join("\n"), 0);
  expect(addresses).toEqual(["fd10::11"]);
  expect(links.map(({ network, mtu }) => [network.at(0), network.prefix, mtu])).toEqual([["fd10::", 64, 1400]]);
});

test("kubeadm's configuration of a dual stack with IPv6 first", () => {
  const kubernetes = {
    ...SIX,
    version: "1.37.3",
    podCidr: "fd00:244::/56,10.244.0.0/16",
    serviceCidr: "fd00:96::/112,10.96.0.0/12",
  };
  const node = { name: "cp1", address: "fd10::11", secondAddress: "10.0.0.11" };
  const { spec } = planCluster({ clusterName: "prod", kubernetes }, [{ ...node, role: "both", path: [] }]);
  expectGolden("kubeadm-dual-stack.yaml", initConfig(spec, { ...node, controlPlane: true, taints: [] }));
  expect(JSON.stringify(flannelObjects(spec.podCidr, 1500))).toContain(
    "--iface=${POD_IPS#*,} --public-ipv6=${POD_IPS%,*}",
  );
});

test("Calico and Cilium are given the families", () => {
  const facts = { podCidr: SIX.podCidr, networkMtu: 1500 };
  const config = {
    kind: "ConfigMap",
    metadata: { name: "calico-config" },
    data: { cni_network_config: '{"ipam": {"type": "calico-ipam"}}' },
  };
  const { data } = adaptCalico(config, facts) as never;
  expect([data.veth_mtu, JSON.parse(data.cni_network_config).ipam]).toEqual([
    "1430",
    { type: "calico-ipam", assign_ipv4: "false", assign_ipv6: "true" },
  ]);
  const daemons = {
    kind: "DaemonSet",
    metadata: { name: "calico-node" },
    spec: { template: { spec: { containers: [{ name: "calico-node" }] } } },
  };
  expect((adaptCalico(daemons, facts) as never).spec.template.spec.containers[0].env).toEqual(
    expect.arrayContaining([
      { name: "IP", value: "none" },
      { name: "CALICO_IPV6POOL_CIDR", value: SIX.podCidr },
    ]),
  );
  expect(ciliumValues({}, facts)).toMatchObject({
    ipv4: { enabled: false },
    ipv6: { enabled: true },
    underlayProtocol: "ipv6",
  });
});
