import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { slipsInStackFile } from "../../clients/written-settings";
import { readStackFile } from "../../model/config/stack-file";
import { formatPath, formatProblem } from "../../model/errors";
import { planLayout } from "../../model/layout/layout";
import { host, onHosts, onLibvirt, problemsOf } from "../support/settings";

const fileWith = (settings: string, after = "") => `config:\n  kubestead:cluster: {name: prod, ${settings}}\n${after}`;
const read = (text: string) => readStackFile(Buffer.from(text));
const nested = (levels: number, inner = "") => "[".repeat(levels) + inner + "]".repeat(levels);
const times = (count: number, item: string) => `[${Array(count).fill(item).join()}]`;

test.each([
  ["values", `a: [${"1,".repeat(1_500_000)}]`, "limit of 500000 values"],
  ["brackets", `a: ${nested(900_000)}`, "more than 64 levels"],
  ["dashes", `${"- ".repeat(900_000)}a`, "more than 64 levels"],
  ["levels by aliases", `a: &a ${nested(40)}\nb: ${nested(40, "*a")}`, "line 2: nested more than 64 levels"],
  ["text by aliases", `a: &a ${"x".repeat(90_000)}\nb: &b ${times(99, "*a")}\nc: ${times(99, "*b")}`, "16 MiB of text"],
])("too many %s are refused with the limit", (_what, text, limit) => expect(() => read(text)).toThrow(limit));

test.each([
  ["0123", 83],
  ["1_000", 1000],
  ["089", 89],
  ["0x10", 16],
  ["2031-1-02", "2031-01-02 00:00:00 +0000 UTC"],
  ["True", true],
])("the text %s is read as Pulumi reads it, with a warning that does not repeat it", (written, value) => {
  const { cluster, warnings } = read(fileWith(`hosts: {ssh: {password: ${written}}}`));
  expect(cluster).toMatchObject({ hosts: { ssh: { password: value } } });
  expect(warnings.map(formatProblem)).toEqual([expect.stringMatching(/^hosts\.ssh\.password: \D+ in quotes$/)]);
  expect(read(fileWith(`hosts: {ssh: {password: "${written}"}}`)).warnings).toEqual([]);
});

test("only what changes its meaning is warned of", () => {
  const kubernetes = "{adopt: yes, kubelet: {failSwapOn: no, mode: 0644, tag: 1.20, ratio: 0.5}}";
  const { warnings } = read(fileWith(`kubernetes: ${kubernetes}, hosts: {mtu: 1_400, ssh: {port: 022, user: no}}`));
  expect(warnings.map((warning) => formatPath(warning.path))).toEqual([
    "kubernetes.kubelet.failSwapOn",
    "kubernetes.kubelet.tag",
    "hosts.ssh.port",
  ]);
});

test.each([
  [fileWith("hosts: {ssh: {password: !word }}"), "line 2: a word that starts with !"],
  [fileWith("pools: {}", "  patching: {revision: a}"), "line 3: patching belongs under kubestead:cluster"],
  [fileWith("pools: {}", "  kubestead:addons: {}"), "line 3: addons belongs under"],
  [fileWith("pools: {}", "sources: {}"), "line 3: sources belongs under"],
])("what Pulumi would drop is named, to the program too: %j", (text, loss) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  fs.writeFileSync(path.join(folder, "Pulumi.prod.yaml"), text);
  const [ours, others] = ["prod", "from-another-file"].map((name) => slipsInStackFile("prod", { name }, folder).losses);
  fs.rmSync(folder, { recursive: true });
  expect([ours, others]).toEqual([[expect.stringContaining(loss)], []]);
});

test.each([
  [{ hosts: { nodes: [host("cp1", 11, "both", { address: "0.0.0.0" })] } }, "at which other machines can reach"],
  [{ kubernetes: { endpoint: { virtualIp: "239.1.1.1" } } }, "at which other machines can reach"],
  [{ hosts: { ssh: { bastion: { host: "10.0.0.256" } } } }, "is not an IPv4 address"],
  [{ hosts: { nodes: [host("cp1", 11, "both"), host("store", 10, "none")] } }, "is the address of store"],
])("%j is refused", (changes, cause) => expect(problemsOf(onHosts(changes))).toEqual([expect.stringContaining(cause)]));

test.each([
  [onHosts({ sources: { dns: ["10.97.0.1"] } }), "sources.dns[0]: 10.97.0.1 lies in kubernetes.serviceCidr"],
  [onHosts({ sources: { proxy: { url: "http://10.244.3.3:3128" } } }), "sources.proxy: 10.244.3.3 lies in"],
  [onLibvirt({ pools: { worker: { labels: { "kubernetes.io/os": "other" } } } }), "the kubelet's own label"],
  [onLibvirt({ pools: { worker: { memory: "8Mi" } } }), "pools.worker.memory: 8Mi is too little"],
])("a doubtful setting gets a warning (%#)", (settings, warning) =>
  expect(planLayout(settings).warnings.map(formatProblem)).toEqual([expect.stringContaining(warning)]),
);
