import { planLayout } from "../../model/layout/layout";
import { offlineReaches, plainSecretsIn } from "../../model/review";
import { Judged } from "../../policies/rule";
import { RULES } from "../../policies/rules";
import { onHosts } from "../support/settings";

const ours = (kind: string, props: object) => new Judged(`pulumi-nodejs:dynamic/kubestead:${kind}`, kind, props);
const plain = (type: string, props: object) => new Judged(`openstack:${type}`, "mine", props);
const fleet = (count: number, ssh = {}) =>
  ours("Preflight", { hosts: Array.from({ length: count }, (_, n) => ({ name: `c${n}`, controlPlane: true, ssh })) });
const vm = (n: number, uri: string, cpus = 2) =>
  ours("LibvirtDomain", { name: `c${n}`, uri, hardware: { cpus, memoryBytes: 2 ** 32 } });
const server = (name: string, more = {}) => plain("compute/instance:Instance", { name, flavorName: "m", ...more });
const init = (spec: object) => ours("ClusterInit", { spec });
const ingress = (more: object) =>
  plain("networking/secGroupRule:SecGroupRule", {
    direction: "ingress",
    protocol: "tcp",
    portRangeMin: 20,
    portRangeMax: 25,
    ...more,
  });
const cluster = (props: object) => new Judged("kubestead:index:Cluster", "cluster", props);
const flavors = { m: { cpus: 2, memoryGib: 4 } };

// What is supported goes by the date.
beforeAll(() => jest.useFakeTimers({ now: new Date("2026-12-30") }));

/** A rule, how to make resources from a value, a value that passes, one that fails, and the rule's settings. */
const CASES = [
  ["control-plane-count", (n) => [fleet(n)], 3, 4],
  [
    "control-plane-count",
    (masterCount) => [plain("containerinfra/cluster:Cluster", { masterCount })],
    3,
    1,
    { least: 3 },
  ],
  ["control-plane-spread", (uris) => [fleet(3), ...[...uris].map((uri, n) => vm(n, uri))], "abc", "aab"],
  [
    "control-plane-spread",
    (schedulerHints) => [1, 2, 3].map((n) => server(`master-${n}`, { schedulerHints })),
    [{ group: undefined }],
    [],
  ],
  ["node-size", (cpus) => [fleet(1), vm(0, "a", cpus)], 2, 1],
  ["budget", (n) => Array(n).fill(server("db")), 2, 3, { maxCpus: 4, flavors }],
  ["budget", (flavorName) => [server("db", { flavorName })], "m", "unknown", { maxMemoryGib: 8, flavors }],
  ["magnum-bounds", (nodeCount) => [plain("containerinfra/nodeGroup:NodeGroup", { nodeCount, maxNodeCount: 3 })], 3, 4],
  [
    "version-pinned",
    (labels) => [plain("containerinfra/clusterTemplate:ClusterTemplate", { labels })],
    { kube_tag: "v1.31.4" },
    {},
  ],
  ["version-pinned", (version) => [init({ version })], "1.34.3", "1.35.0-rc.1"],
  ["supported-kubernetes", (version) => [init({ version })], "1.37.3", "1.34.3"],
  [
    "supported-kubernetes",
    (version) => [ours("DistributionCluster", { spec: { version } })],
    "1.37/stable",
    "1.99/stable",
  ],
  ["mtu", (mtu) => [plain("networking/network:Network", { mtu }), init({ mtu: 1450 })], 1450, 1400],
  ["mtu", (mtu) => [plain("networking/network:Network", { mtu })], 1400, 8950, { maxMtu: 1500 }],
  [
    "address-ranges",
    (cidr) => [plain("networking/subnet:Subnet", { cidr }), init({ podCidr: "10.244.0.0/16" })],
    "10.0.0.0/24",
    "10.244.3.0/24",
  ],
  ["no-open-ports", (remoteIpPrefix) => [ingress({ remoteIpPrefix })], "198.51.100.0/24", "128.0.0.0/1"],
  ["no-open-ports", (more) => [ingress(more)], { remoteGroupId: undefined }, {}],
  ["no-password-login", (ssh) => [fleet(1, ssh)], { sudoPassword: "x" }, { bastion: { password: "x" } }],
  ["host-keys-checked", (query) => [ours("LibvirtPool", { uri: `qemu+ssh://h/system${query}` })], "", "?no_verify=1"],
  ["host-keys-checked", (ssh) => [fleet(1, ssh)], { hostKey: "k" }, {}, { requirePinned: true }],
  ["tls-verified", (insecure) => [new Judged("pulumi:providers:openstack", "p", { insecure })], "false", "true"],
  ["no-plain-http-registry", (to) => [ours("RegistrySeed", { to })], "https://r.example", "http://r.example"],
  ["libvirt-encrypted", (uri) => [ours("LibvirtPool", { uri })], "qemu+tls://h/system", "qemu+tcp://h/system"],
  ["image-checksum", (checksum) => [ours("LibvirtImage", { image: { checksum } })], "sha256:ab", undefined],
  ["no-plain-secrets", (userData) => [server("db", { userData })], "packages: [a]", "password: hunter2"],
  [
    "no-plain-secrets",
    (password) => [cluster({ plainSecrets: plainSecretsIn(onHosts({ hosts: { ssh: { password } } })) })],
    { secure: "v1:x" },
    "x",
  ],
  ["protected", (protectedCluster) => [cluster({ protectedCluster })], "prod", undefined, { required: true }],
  ["no-plain-secrets", (unreadableStackFile) => [cluster({ unreadableStackFile })], undefined, "there is no file."],
  [
    "offline-sources",
    (kubernetes) => {
      const offline = { bundle: "b", platforms: [{ os: "debian-13" }], mirror: "w1", serve: ["registry"] };
      return [
        cluster({
          offlineReaches: offlineReaches(
            planLayout(onHosts({ offline, sources: { kubernetes, cniPlugins: "https://10.0.0.9" } })).config,
          ),
        }),
      ];
    },
    "https://files.internal",
    undefined,
  ],
];

test.each(CASES.map(([name, make, good, bad, settings = {}]) => ({ name, make, good, bad, settings })))(
  "$name passes $good and fails $bad",
  ({ name, make, good, bad, settings }) => {
    const rule = RULES.find((each) => each.name === name);
    const problems = (resources) => [
      ...(rule.all?.(resources, settings) ?? resources.flatMap((each) => [...rule.each(each, settings)])),
    ];
    expect(problems(make(good))).toEqual([]);
    expect(problems(make(bad))).not.toEqual([]);
  },
);

test("every rule has a case", () =>
  expect(new Set(CASES.map(([name]) => name))).toEqual(new Set(RULES.map(({ name }) => name))));
