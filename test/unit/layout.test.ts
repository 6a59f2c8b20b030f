import fc from "fast-check";
import { planLayout } from "../../model/layout/layout";
import { host, onHosts, onLibvirt, problemsOf, SEEDED } from "../support/settings";

const kubernetes = (changes) => onHosts({ kubernetes: changes });
const nodes = (...list) => onHosts({ hosts: { nodes: list } });
const cp = host("cp1", 11, "both");

test.each([
  [kubernetes({ podCIDR: "10.1.0.0/16" }), 'kubernetes.podCIDR: unknown key. Did you mean "podCidr"?'],
  [onHosts({ constructor: 1 }), "constructor: unknown key. The keys here are name, protect"],
  [
    kubernetes({ cni: "flanel" }),
    'kubernetes.cni: "flanel" is not one of flannel, calico, cilium, none. Did you mean "flannel"?',
  ],
  [kubernetes({ version: 1.3 }), "kubernetes.version: YAML reads an unquoted 1.30 as the number 1.3"],
  [kubernetes({ version: "1.34" }), 'kubernetes.version: "1.34" is not a full version'],
  [kubernetes({ version: "1.30.9" }), "kubernetes.version: 1.30.9 is not supported"],
  [kubernetes({ version: "" }), "kubernetes.version: is required"],
  [
    kubernetes({ maxUnavailable: "many" }),
    "kubernetes.maxUnavailable: must be a number of workers from 1, or a percentage",
  ],
  [kubernetes({ podCidr: "10.96.0.0/16" }), "kubernetes.podCidr: 10.96.0.0/16 overlaps kubernetes.serviceCidr"],
  [kubernetes({ podCidr: "192.168.0.0/16" }), "overlaps the nodes' network: cp1 has 192.168.1.11"],
  [kubernetes({ podCidr: "10.244.0.0/24" }), "has room for 1 of the 2 nodes"],
  [kubernetes({ podCidr: "10.244.0.5/16" }), "the network is 10.244.0.0/16"],
  [kubernetes({ podCidr: "fd00::/129" }), "is not a network"],
  [kubernetes({ serviceCidr: "10.96.0.0/29" }), "kubernetes.serviceCidr: 10.96.0.0/29 is too small"],
  [kubernetes({ serviceCidr: "10.0.0.0/11" }), "kubernetes.serviceCidr: 10.0.0.0/11 is too large"],
  [kubernetes({ endpoint: { host: "api.example.com" } }), "give virtualIp or host, not both"],
  [kubernetes({ endpoint: { virtualIp: "192.168.1.11" } }), "is the address of cp1"],
  [kubernetes({ kubeadm: { cluster: { networking: { podSubnet: "x" } } } }), "comes from kubernetes.podCidr"],
  [kubernetes({ kubeadm: { cluster: { apiServer: { extraArgs: { v: "2" } } } } }), "must be a list of { name, value }"],
  [kubernetes({ sysctls: { "a b": 1 } }), 'kubernetes.sysctls["a b"]: "a b" is not a sysctl name'],
  [onHosts({ hosts: { mtu: 1329 } }), "hosts.mtu: an MTU of 1329 is too low for flannel"],
  [onHosts({ pools: { a: { count: 2 } } }), "pools.a.count: applies to VMs only"],
  [onHosts({ libvirt: onLibvirt().libvirt }), "give exactly one of hosts, libvirt"],
  [nodes(host("w1", 21)), "hosts.nodes: there is no control plane"],
  [nodes(cp, host("cp1", 12)), "hosts.nodes[1].name: duplicate name cp1: hosts.nodes[0] has it too"],
  [nodes(cp, host("w1", 11)), "hosts.nodes[1].address: duplicate address"],
  [nodes(cp, host("Web_1", 12)), 'hosts.nodes[1].name: "Web_1" is not a valid node name'],
  [nodes(cp, host("w1", 12, "")), "hosts.nodes[1]: needs a role"],
  [nodes(cp, host("w1", 12, "", { pool: "constructor" })), 'there is no pool "constructor"'],
  [nodes(cp, host("w1", 12, "worker", { labels: { v: 1.1 } })), "quote it to make it text"],
  [
    nodes(cp, host("w1", 12, "worker", { ssh: { user: { secure: "x" } } })),
    "only passwords, keys and URLs can be secret",
  ],
  [nodes(cp, host("w1", 12, "worker", { ssh: { host: "-oProxyCommand=x" } })), "is not a host name"],
  [onLibvirt({ pools: { control: { count: 11 } } }), 'overlaps pool "control"'],
  [onLibvirt({ pools: { worker: { count: 300 } }, kubernetes: { nodeCidrPrefix: 26 } }), "do not fit in the network"],
  [onLibvirt({ pools: { worker: { addresses: "10.10.10.2-10.10.10.10" } } }), "which is the API's virtual IP"],
  [onLibvirt({ pools: { worker: { addresses: "10.10.10.50-10.10.10.52" } } }), "too few for 7 nodes"],
  [onLibvirt({ pools: { worker: { count: 1e9 } } }), "more than the limit of 5000"],
  [onLibvirt({ pools: { worker: { memory: 4096 } } }), "is not a size with a unit"],
  [onLibvirt({ pools: { control: { memory: "1Gi" } } }), "a control plane needs at least 1700Mi"],
  [onLibvirt({ kubernetes: { podCidr: "10.10.0.0/16" } }), "overlaps libvirt.network.cidr"],
])("refusal %#", (settings, message) => {
  expect(problemsOf(settings)).toEqual([expect.stringContaining(message)]);
});

test("every mistake of form is reported at once, and none repeats a secret", () => {
  const problems = problemsOf(
    onHosts({ nme: 1, sources: { proxy: { url: "me:hunter2@proxy" } }, hosts: { ssh: { password: ["hunter2"] } } }),
  );
  expect(problems).toHaveLength(3);
  expect(problems.join()).not.toContain("hunter2");
});

test("an even number of control planes gets a warning", () => {
  expect(planLayout(onHosts()).warnings).toEqual([]);
  expect(planLayout(nodes(cp, host("cp2", 12, "both"))).warnings[0].message).toContain(
    "2 control planes is an even number",
  );
});

test("letter case, spaces, quoted numbers and empty keys make no difference", () => {
  const sloppy = onHosts({
    kubernetes: { version: " v1.34.3 ", cni: "Flannel", sysctls: "" },
    hosts: { mtu: "1500", nodes: [host("cp1 ", 11, "Control-Plane"), host("w1", 21, "WORKER", { labels: null })] },
  });
  expect(planLayout(sloppy)).toEqual(planLayout(onHosts()));
});

test("a password keeps its spaces, and a bastion inherits the host's login", () => {
  const ssh = { user: "ops", password: " pw ", bastion: { host: "jump" } };
  expect(planLayout(onHosts({ hosts: { ssh } })).nodes[0]).toMatchObject({
    ssh: { host: "192.168.1.11", password: " pw ", bastion: { host: "jump", user: "ops", password: " pw " } },
  });
});

test.each([
  [1500, 1450],
  [1450, 1400],
  [1442, 1392],
  [1400, 1350],
])("a network MTU of %i gives pods %i", (network, pod) => {
  expect(planLayout(onHosts({ hosts: { mtu: network } })).mtu).toEqual({ network, pod });
});

test("default addresses stay as released", () => {
  const layout = planLayout(
    onLibvirt({ pools: { control: { count: 1 }, worker: { count: 2 }, gpu: {}, storage: {} } }),
  );
  expect(layout.endpoint?.host).toBe("10.10.10.10");
  expect(layout.nodes.map(({ name, address }) => `${name} ${address}`)).toEqual([
    "staging-control-1 10.10.10.11",
    "staging-gpu-1 10.10.10.128",
    "staging-storage-1 10.10.10.136",
    "staging-worker-1 10.10.10.21",
    "staging-worker-2 10.10.10.22",
  ]);
});

test("a node's address never depends on other nodes or pools, and none is shared", () => {
  const pools = fc.dictionary(fc.stringMatching(/^[a-z]{1,8}$/), fc.record({ count: fc.integer({ min: 1, max: 8 }) }), {
    maxKeys: 5,
  });
  const plan = (chosen) => ({ ...onLibvirt(), kubernetes: undefined, pools: chosen });
  fc.assert(
    fc.property(pools, (chosen) => {
      fc.pre(problemsOf(plan(chosen)).length === 0);
      const together = planLayout(plan(chosen)).nodes;
      expect(new Set(together.map((node) => node.address)).size).toBe(together.length);
      for (const pool of Object.keys(chosen)) {
        const [alone] = planLayout(plan({ [pool]: { count: 1 } })).nodes;
        expect(together.find((node) => node.name === alone.name)?.address).toBe(alone.address);
      }
    }),
    SEEDED,
  );
});

test("any value in any place is planned or refused, never a crash", () => {
  const places = [
    "name",
    "kubernetes",
    "kubernetes.version",
    "kubernetes.podCidr",
    "kubernetes.endpoint",
    "kubernetes.kubeadm.cluster",
    "sources.proxy.url",
    "hosts.nodes",
    "hosts.ssh",
    "pools.a",
  ];
  fc.assert(
    fc.property(fc.constantFrom(...places), fc.jsonValue(), (place, value) => {
      const change = place.split(".").reduceRight<object>((inner, key) => ({ [key]: inner }), value as object);
      for (const problem of problemsOf(onHosts(change)))
        expect(problem).toMatch(/^(name|kubernetes|sources|hosts|pools|give)/);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
});
