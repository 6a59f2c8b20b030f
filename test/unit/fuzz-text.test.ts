// Every setting that takes text either refuses hostile text or carries it, unchanged, into what is rendered from it.
import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { parseAllDocuments } from "yaml";
import { planCluster } from "../../model/cluster-plan";
import { k3sInstallScript } from "../../model/distributions/k3s";
import { microk8sScript } from "../../model/distributions/microk8s";
import { planLayout } from "../../model/layout/layout";
import { poolXml } from "../../model/libvirt/storage-xml";
import { Xml } from "../../model/libvirt/xml";
import { valueAt } from "../../model/objects";
import { ansibleInventory } from "../../model/render/inventory";
import { kubeadmFiles } from "../../model/render/kubeadm";
import { userData } from "../../model/render/user-data";
import { scheduleScript } from "../../model/scripts/backup";
import { configureScript } from "../../model/scripts/configure";
import { hookScript } from "../../model/scripts/hook";
import { installScript } from "../../model/scripts/install";
import { kubeadmScript } from "../../model/scripts/kubeadm";
import { upgradeScript, userCommand } from "../../model/scripts/patch";
import { type Script, sh, wrapScript } from "../../model/scripts/shell";
import { edited, hostileText, pathsIn } from "../support/hostile";
import { onHosts, onLibvirt, planOf, problemsOf, SEEDED } from "../support/settings";

/** Each is a syntax error wherever bash takes it for code, so no script has to run to show that. */
const BREAKERS = ["$(;;)", "'$(;;)'", '"$(;;)"', "\n;;\n", " ;; ", "\\'$(;;)", "\0"];

const PEM = "-----BEGIN CERTIFICATE-----\nAAAA";
const SETTINGS = onHosts({
  kubernetes: {
    sysctls: { "vm.swappiness": "1" },
    dnsDomain: "cluster.local",
    kubelet: { providerID: "value" },
    kubeletFlags: { v: "2" },
    files: [{ path: "/etc/a", content: "text", owner: "a" }],
    oidc: { issuerUrl: "https://a", clientId: "a", caCertificate: PEM },
    containerd: { version: "2.1.4", config: { key: "value" } },
    kubeadm: { cluster: { imageRepository: "images.example" }, patches: { "etcd.yaml": "text" } },
    backup: {
      schedule: "daily",
      folder: "/backups",
      passphrase: "a",
      s3: { url: "http://a/b", prefix: "a", accessKeyId: "a", secretAccessKey: "a" },
    },
  },
  sources: {
    kubernetes: "http://a/b",
    cniPlugins: "http://a/b",
    containerd: "http://a/b",
    caCertificate: PEM,
    registries: { "a.example": "http://me:word@a/b" },
    ntp: ["time"],
    proxy: { url: "http://a/", noProxy: ["b"] },
    apt: [{ url: "http://a/b", suite: "a", components: ["a"], key: "-----BEGIN PGP PUBLIC KEY BLOCK-----" }],
  },
  patching: { revision: "1", hold: ["a"], beforeDrain: ["true"] },
  hooks: { afterCluster: { a: { run: "true" }, b: { playbook: "a" } } },
});

function scriptsOf(settings): Script[] {
  const { config, nodes } = planLayout(settings);
  const { name: clusterName, kubernetes, sources, patching, hooks } = config;
  const { spec, hostSettings } = planCluster({ clusterName, kubernetes, sources }, nodes);
  const { name, address } = nodes[0];
  const member = { node: nodes[0].name, cluster: clusterName };
  const installed = { containerdVersion: "2.1.4", sandboxImage: "pause", device: "eth0" };
  const other = { ...spec, sources, k3s: { releases: sources.kubernetes, server: kubernetes.kubelet } };
  return [
    installScript(hostSettings, address),
    configureScript(hostSettings, { name, address, clusterId: clusterName }, installed),
    kubeadmScript({ ...kubeadmFiles(spec, nodes[0]), action: "init", spec, member }),
    scheduleScript(kubernetes.backup),
    upgradeScript({ ...patching, sources, ownsRuntime: true }),
    k3sInstallScript(other, { name, address, controlPlane: true, cluster: clusterName }),
    microk8sScript(other, name, clusterName, 1),
    ...patching.beforeDrain.map((command) => userCommand(command, name)),
    ...Object.values(hooks.afterCluster).map(hookScript),
  ];
}

function complaintsOfBash(scripts: Script[]) {
  const input = scripts.map(wrapScript).join("");
  return input.includes("\0") ? "a NUL, which bash drops" : spawnSync("bash", ["-n"], { input }).stderr.toString();
}

test("the check notices a value in double quotes or in a comment", () => {
  expect(complaintsOfBash([sh`echo ${BREAKERS.slice(0, -1)}`])).toBe("");
  expect(complaintsOfBash([sh`echo "${BREAKERS[0]}"`])).toContain("syntax error");
  expect(complaintsOfBash([sh`true # ${BREAKERS[3]}`])).toContain("syntax error");
});

test("no setting, as a value or as a key, becomes shell code", () => {
  const variants = pathsIn(SETTINGS).flatMap((path) =>
    BREAKERS.flatMap((text) => {
      const asValue = edited(SETTINGS, path, (parent, key) => typeof parent[key] === "string" && (parent[key] += text));
      const asKey = edited(SETTINGS, path, (parent, key) => (parent[key + text] = parent[key]));
      return [asValue, asKey].map((settings) => ({ place: `${path.join(".")} ${JSON.stringify(text)}`, settings }));
    }),
  );
  const taken = variants.filter(
    ({ settings }) => JSON.stringify(settings) !== JSON.stringify(SETTINGS) && problemsOf(settings).length === 0,
  );
  expect(taken.length).toBeGreaterThan(80);
  expect(taken.filter(({ settings }) => complaintsOfBash(scriptsOf(settings))).map(({ place }) => place)).toEqual([]);
});

const documentsIn = (text: string) => parseAllDocuments(text, { version: "1.1" }).map((each) => each.toJS());

/** Go's and Python's parsers refuse most of these, and take the rest for line breaks. */
const UNSAFE_IN_YAML = /(?![\n\t])[\p{Cc}\u2028\u2029\ufeff]/u;

test("any text reaches kubeadm and cloud-init as that text", () => {
  const { spec } = planOf();
  const { cloudInit } = planLayout(onLibvirt()).config.libvirt;
  fc.assert(
    fc.property(hostileText, hostileText, (key, text) => {
      const own = { [key]: text };
      const { config } = kubeadmFiles({ ...spec, kubelet: { own } }, { name: "no", address: "10.0.0.1" });
      const seed = userData({ ...cloudInit, hostname: "a", userData: { own } }, String);
      expect([documentsIn(config)[2].own, documentsIn(seed)[0].own]).toEqual([own, own]);
      expect(config + seed).not.toMatch(UNSAFE_IN_YAML);
    }),
    SEEDED,
  );
});

test("a pool's path is refused, or reaches libvirt as that text", () => {
  fc.assert(
    fc.property(hostileText, (text) => {
      const settings = onLibvirt({ libvirt: { storagePool: { path: `/a${text}b` } } });
      if (problemsOf(settings).length > 0) return;
      const path = valueAt(planLayout(settings).config, ["libvirt", "storagePool", "path"]) as string;
      const xml = poolXml("p", "u", path);
      expect(Xml.parse(xml).text("target/path")).toBe(`/a${text}b`);
      expect(xml).not.toMatch(/(?![\n\t])\p{Cc}/u);
    }),
    SEEDED,
  );
});

test("a key's path cannot end the inventory's raw block", () => {
  const ssh = { host: "a", privateKeyFile: "/{% endraw %}{{ 1 }}" };
  const inventory = ansibleInventory([{ name: "a", address: "10.0.0.1", role: "worker", ssh }]);
  const expanded = inventory.replace(/\{% raw %\}(.*?)\{%-? *endraw *-?%\}|\{[{%].*?[%}]\}/g, "$1");
  expect(expanded).toContain(`ansible_ssh_private_key_file="${ssh.privateKeyFile}"`);
});
