// One offline cluster through its second day. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { BUSYBOX_IMAGE, images } from "../../../lab/build/images";
import { KUBERNETES_VERSION } from "../../../lab/build/kubernetes";
import { defaultReleases } from "../../../lab/build/releases";
import { GATEWAY } from "../../../lab/network";
import { run, until } from "../../../lab/processes";
import { Kubectl } from "../support/cluster";
import { withClients } from "../support/clients";
import { devSettings, lab, Stack, storedState } from "../support/stack";

const OLDER_VERSION = "1.36.8";
const [cp1, cp2, cp3, cp4] = [1, 2, 3, 4].map((n) => lab.node({ name: `cp${n}`, number: 10 + n }));
const w1 = lab.node({ name: "w1", number: 21 });
const entry = ({ name, address }, more = {}) => ({ name, address, role: name === "w1" ? "worker" : "both", ...more });
const settings = devSettings();
let stack: Stack, kubectl: Kubectl, service: string;

const up = (...flags: string[]) => (stack.write(settings), stack.up(...flags));
const versions = async () => (await kubectl.get("nodes")).items.map(({ status }) => status.nodeInfo.kubeletVersion);
const bundle = (...flags: string[]) =>
  run(lab.network.inside([process.execPath, "entry/cli.js", "bundle", "create", stack.file, ...flags]), {
    cwd: stack.folder,
    env: { http_proxy: "", https_proxy: "" },
  });

async function cli(...args: string[]) {
  const { code, output } = await stack.kubestead(...args);
  if (code !== 0) throw new Error(output);
  return output;
}

const underLoad = (title: string, work: () => Promise<unknown>) =>
  withClients(title, { kubectl, caller: w1, service }, work);

beforeAll(async () => {
  const storage = await images({ olderVersions: [OLDER_VERSION], metricsServer: true });
  lab.upstream.publish(await defaultReleases(OLDER_VERSION));
  await lab.upstream.stop();
  await Promise.all([lab.upstream.start(storage), lab.installPlugin("kubernetes")]);
  await Promise.all([cp1, cp2, cp3, cp4, w1].map((host) => host.powerOn()));
  stack = await Stack.open("lifecycle");
  const key = fs.readFileSync(path.join(await debian("trixie"), "repository/key.asc"), "utf8");
  settings.sources.apt = [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key }];
  settings.offline = {
    bundle: "old.bundle",
    platforms: [{ os: "debian-13" }],
    mirror: "w1",
    images: [BUSYBOX_IMAGE],
    serve: ["registry", "apt", "files"],
  };
  Object.assign(settings.kubernetes, { version: OLDER_VERSION, encryptSecrets: false });
  settings.hosts.nodes = [cp1, w1].map((host) => entry(host));
  stack.write(settings);
  await bundle();
  stack.write({
    ...settings,
    kubernetes: { ...settings.kubernetes, version: KUBERNETES_VERSION },
    addons: { metricsServer: { kubeletInsecureTls: true } },
  });
  await bundle("--base", "old.bundle", "-o", "delta.bundle");
  await lab.upstream.stop();
});

afterAll(async () => {
  if (process.env.KUBESTEAD_LAB_KEEP === undefined) await lab.removeNodes();
  await lab.upstream.start();
});

test("one control plane grows to three", async () => {
  await up();
  settings.hosts.nodes = [cp1, cp2, cp3, w1].map((host) => entry(host));
  await up();
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.etcdMembers("cp1")).toEqual(["cp1", "cp2", "cp3"]);
  service = await kubectl.serveWithBudget("web");
});

test("it is upgraded from a delta bundle, and killed once on the way", async () => {
  settings.kubernetes.version = KUBERNETES_VERSION;
  Object.assign(settings.offline, { bundle: "delta.bundle", bases: ["old.bundle"] });
  stack.write(settings);
  await underLoad("upgrade", async () => {
    await stack.killUp(/cp2: upgrading to/, () =>
      until("kubeadm", 60, async () => (await cp2.shell("pgrep -c kubeadm || true")) !== "0"),
    );
    expect(await up()).not.toContain("cp1: upgrading");
  });
  expect([await versions(), await kubectl.cordoned()]).toEqual([Array(4).fill(`v${KUBERNETES_VERSION}`), []]);
  expect(await cli("etcd", "list")).toContain(`before-${KUBERNETES_VERSION}`);
  await stack.expectNoChanges();
});

test.each([
  [OLDER_VERSION, "is a downgrade"],
  ["1.99.0", "of which this kubestead knows no release"],
])("%s is refused at preview", async (version, advice) => {
  stack.write({ ...settings, offline: undefined, kubernetes: { ...settings.kubernetes, version } });
  expect(await stack.failing("preview")).toContain(advice);
});

test("the first control plane is switched off for good, and replaced in one edit", async () => {
  settings.hosts.nodes = [cp2, cp3, cp4, w1].map((host) => entry(host));
  await underLoad("replacement", () => cp1.remove().then(() => up()));
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp2", "cp3", "cp4"]);
  expect(await kubectl.nodeNames()).toEqual(["cp2", "cp3", "cp4", "w1"]);
});

test("new settings roll out, with encryption, an audit log and scheduled backups", async () => {
  await kubectl.run("create", "secret", "generic", "precious", "--from-literal=word=swordfish-in-etcd");
  const backup = { schedule: "*:*:0/20", keep: 2 };
  Object.assign(settings.kubernetes, { encryptSecrets: true, auditLog: {}, backup });
  settings.kubernetes.kubelet.maxPods = 77;
  settings.kubernetes.kubeadm = { cluster: { apiServer: { certSANs: ["api.example.com"] } } };
  settings.kubernetes.kubeProxy.iptables = { syncPeriod: "41s" };
  await underLoad("settings", () => up());

  expect((await kubectl.get("nodes")).items.map(({ status }) => status.capacity.pods)).toEqual(Array(4).fill("77"));
  expect(await kubectl.run("get", "configmap", "-n", "kube-system", "kube-proxy", "-o", "yaml")).toContain("41s");
  expect(await cp3.shell("openssl x509 -in /etc/kubernetes/pki/apiserver.crt -noout -text")).toContain(
    "api.example.com",
  );
  expect(await cp3.shell("head -1 /var/log/kubernetes/audit.log")).toContain('"level":"Metadata"');
  const tls = ["cacert=ca.crt", "cert=server.crt", "key=server.key"].map(
    (flag) => `--${flag.replace("=", "=/etc/kubernetes/pki/etcd/")}`,
  );
  expect(
    await kubectl.run(
      "-n",
      "kube-system",
      "exec",
      "etcd-cp2",
      "--",
      "etcdctl",
      ...tls,
      "get",
      "/registry/secrets/default/precious",
    ),
  ).toContain("k8s:enc:secretbox");
  expect(storedState() + stack.log).not.toContain(
    await cp2.shell(`grep -oP 'secret":"\\K[^"]+' /etc/kubernetes/pki/encryption.yaml`),
  );
});

test("certificates are renewed, and the kubeconfig follows", async () => {
  const expiries = async () =>
    JSON.parse((await stack.kubestead("status", "--json")).stdout)
      .nodes.slice(0, 3)
      .map((node) => node.certificatesExpire);
  const before = await expiries();
  const { kubeconfig } = await stack.outputs();
  stack.write({ ...settings, kubernetes: { ...settings.kubernetes, renewBeforeDays: 366 } });
  await stack.up();
  expect((await expiries()).map((date, index) => date > before[index])).toEqual([true, true, true]);
  expect((await stack.outputs()).kubeconfig).not.toBe(kubeconfig);
  kubectl = await Kubectl.of(stack);
  stack.write(settings);
  expect(await stack.preview()).toEqual([]);
});

test("all control planes are wiped, and a restore brings back the data and the worker", async () => {
  await kubectl.run("create", "configmap", "precious", "--from-literal=word=kept");
  expect((await cli("etcd", "list")).match(/cp2:.*scheduled/g)).toHaveLength(2);
  expect(await cli("etcd", "verify", /cp3:\S+scheduled\S+(?![^]*cp3:)/.exec(await cli("etcd", "list"))![0])).toContain(
    "is whole",
  );
  fs.writeFileSync(path.join(stack.folder, "phrase"), "open sesame\r\n");
  await cli("etcd", "backup", "prod.backup", "--passphrase-file", "phrase");

  await Promise.all([cp2, cp3, cp4].map((host) => host.remove().then(() => host.powerOn())));
  settings.hosts.nodes = [...[cp2, cp3, cp4].map((host) => entry(host, { ssh: { hostKey: host.hostKey } })), entry(w1)];
  stack.write(settings);
  expect(await stack.failingUp()).toContain("kubestead etcd restore");
  const restore = ["etcd", "restore", "prod.backup", "--passphrase-file", "phrase"];
  expect((await stack.kubestead(...restore)).output).toContain("Add --yes");
  await cli(...restore, "--yes");
  await up("--refresh");

  expect((await kubectl.get("configmap", "precious")).data.word).toBe("kept");
  expect(atob((await kubectl.get("secret", "precious")).data.word)).toBe("swordfish-in-etcd");
  expect([await kubectl.readyNodes(), await kubectl.etcdMembers("cp3")]).toEqual([
    ["cp2", "cp3", "cp4", "w1"],
    ["cp2", "cp3", "cp4"],
  ]);
  await stack.expectNoChanges();
});

test("a wiped host, a deleted Node, a stopped kubelet and an edited label are repaired", async () => {
  await cp4.shell(
    "systemctl stop kubelet; kubeadm reset --force >/dev/null; rm -rf /var/lib/kubestead /usr/local/bin/kube*",
  );
  await Promise.all([kubectl.run("delete", "node", "w1"), cp3.shell("systemctl stop kubelet")]);
  await kubectl.run("label", "node", "cp2", "node-role.kubernetes.io/worker-");
  await up("--refresh");
  await until("every node", 120, async () => (await kubectl.readyNodes()).length === 4);
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp2", "cp3", "cp4"]);
  expect((await kubectl.get("node", "cp2")).metadata.labels).toHaveProperty(["node-role.kubernetes.io/worker"]);
});

test("three control planes shrink to one, and new SSH credentials touch no node", async () => {
  settings.hosts.nodes = settings.hosts.nodes.filter(({ name }) => ["cp2", "w1"].includes(name));
  await up();
  expect(await kubectl.etcdMembers("cp2")).toEqual(["cp2"]);
  settings.hosts.ssh = { user: "root", port: 2222, privateKeyFile: lab.keyFile };
  expect(await up()).not.toMatch(/: (installing|draining|joining)/);
});

test("containerd's settings roll out on drained nodes, and `kubectl top nodes` answers", async () => {
  await kubectl.run("delete", "pdb", "web", "--ignore-not-found");
  settings.kubernetes.containerd.config.debug = { level: "warn" };
  settings.addons = { metricsServer: { kubeletInsecureTls: true } };
  expect(await up()).toMatch(/w1: draining/);
  await until("metrics", 180, async () => /w1 +\d+m/.test(await kubectl.run("top", "nodes").catch(() => "")));
  await stack.expectNoChanges();
});

test("without kubestead's marks it is adopted with no restart, and given back", async () => {
  const processes = () =>
    Promise.all([cp2, w1].map((host) => host.shell("pidof kubelet containerd etcd kube-apiserver flanneld")));
  await Promise.all([cp2, w1].map((host) => host.shell("rm -r /var/lib/kubestead")));
  const before = await processes();
  const other = await Stack.open("adopter");
  const kubernetes = {
    ...settings.kubernetes,
    adopt: true,
    cni: "none",
    endpoint: { host: "10.77.0.10" },
    backup: undefined,
  };
  other.write({ name: "theirs", hosts: settings.hosts, kubernetes: { ...kubernetes, kubeadm: {} } });
  expect(await other.failingUp()).toContain("apiServer.certSANs has api.example.com");
  other.write({ name: "theirs", hosts: settings.hosts, kubernetes });
  await other.up();
  expect(await (await Kubectl.of(other)).readyNodes()).toEqual(["cp2", "w1"]);
  await other.destroy();
  expect(await processes()).toEqual(before);
});
