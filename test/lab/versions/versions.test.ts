// A cluster that the last release made goes up three minors in one edit. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { BUSYBOX_IMAGE, images } from "../../../lab/build/images";
import { KUBERNETES_VERSION } from "../../../lab/build/kubernetes";
import { CONTAINERD_BUILD, kubernetesRelease } from "../../../lab/build/releases";
import { DEV_NODES } from "../../../lab/dev";
import { until } from "../../../lab/processes";
import { upgradePath } from "../../../model/releases/path";
import { withClients } from "../support/clients";
import { Kubectl } from "../support/cluster";
import { checkoutOfRelease } from "../support/release";
import { copyCheckout, devSettings, lab, Stack } from "../support/stack";

const FROM = "1.34.3";
const STOPS = upgradePath("kubeadm", FROM, KUBERNETES_VERSION);
const hosts = DEV_NODES.slice(0, 4).map((spec) => lab.node(spec));
const [cp1, cp2, , w1] = hosts;
let settings, stack: Stack, kubectl: Kubectl, service: string;

const processes = () =>
  Promise.all(
    hosts.map((host) =>
      host.shell("pgrep -lx 'containerd|kubelet|etcd|kube-apiserver|kube-proxy|flanneld|local-path-prov'"),
    ),
  );
const ofNodes = async (fact: string) => (await kubectl.get("nodes")).items.map(({ status }) => status.nodeInfo[fact]);
const inKeeper = (command: string) => kubectl.run("exec", "deployment/keeper", "--", "sh", "-c", command);

async function keepDataInAClaim() {
  const metadata = { name: "keeper", labels: { app: "keeper" } };
  const claim = {
    accessModes: ["ReadWriteOnce"],
    storageClassName: "local-path",
    resources: { requests: { storage: "1Mi" } },
  };
  const pod = {
    nodeSelector: { "kubernetes.io/hostname": "w1" },
    terminationGracePeriodSeconds: 1,
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "keeper" } }],
    containers: [
      {
        name: "keeper",
        image: BUSYBOX_IMAGE,
        command: ["sleep", "86400"],
        volumeMounts: [{ name: "data", mountPath: "/data" }],
      },
    ],
  };
  await kubectl.apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: claim });
  const spec = { selector: { matchLabels: metadata.labels }, template: { metadata, spec: pod } };
  await kubectl.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata, spec });
  await kubectl.run("rollout", "status", "deployment/keeper", "--timeout=180s");
  await inKeeper("echo precious >/data/word");
}

beforeAll(async () => {
  const olderVersions = [FROM, ...STOPS.slice(0, -1)];
  const storage = await images({ olderVersions, localPath: true });
  for (const version of olderVersions) lab.upstream.publish(await kubernetesRelease(version));
  await lab.upstream.stop();
  await Promise.all([lab.upstream.start(storage), lab.installPlugin("kubernetes")]);
  await Promise.all(hosts.map((host) => host.powerOn()));

  const folder = await checkoutOfRelease();
  const released = await Stack.open("versions", folder);
  settings = parse(fs.readFileSync(path.join(folder, "Pulumi.dev.yaml"), "utf8")).config["kubestead:cluster"];
  settings.hosts.nodes = hosts.map(({ name, address }) => ({ name, address, role: name === "w1" ? "worker" : "both" }));
  settings.addons = { localPath: {} };
  // etcd 3.7 drops the first flag, and the kubelet of 1.35 the gate. The others stay.
  const etcdFlags = [
    { name: "experimental-compaction-batch-limit", value: "900" },
    { name: "log-level", value: "warn" },
  ];
  const apiServer = { extraArgs: [{ name: "event-ttl", value: "2h" }] };
  settings.kubernetes.kubeadm = { cluster: { apiServer, etcd: { local: { extraArgs: etcdFlags } } } };
  settings.kubernetes.kubelet = { featureGates: { SizeMemoryBackedVolumes: true } };
  released.write(settings);
  await released.up();

  kubectl = await Kubectl.of(released);
  service = await kubectl.serveWithBudget("web");
  await keepDataInAClaim();
  const project = await copyCheckout("versions");
  fs.copyFileSync(released.file, path.join(project, path.basename(released.file)));
  stack = await Stack.open("versions", project);
}, 7_200_000);

afterAll(async () => {
  if (process.env.KUBESTEAD_LAB_KEEP === undefined) await lab.removeNodes();
  await lab.upstream.stop();
  await lab.upstream.start();
});

test("a new kubestead alone restarts nothing, and says what the cluster keeps", async () => {
  const before = await processes();
  const output = await stack.up();
  expect(await processes()).toEqual(before);
  expect(output).toContain("Kubernetes 1.34 reached its end of life");
  expect(output).toContain("kubernetes.containerd.version: the cluster keeps the hosts' own containerd");
  expect(output).toContain("addons.localPath.version: the cluster keeps 0.0.32");
  expect(await ofNodes("containerRuntimeVersion")).toEqual(Array(4).fill(expect.stringContaining("//1.7.")));
  expect((await stack.kubestead("status")).stdout).toMatch(/end of life[^]*No drift/);
  await stack.expectNoChanges();
});

test("a flag and a gate that are dropped on the way stop the run before any node is touched", async () => {
  settings.kubernetes.version = KUBERNETES_VERSION;
  settings.kubernetes.kubelet.failCgroupV1 = false;
  const { containerd, runc, crictl } = devSettings().sources;
  Object.assign(settings.sources, { containerd, runc, crictl });
  stack.write(settings);
  const before = await processes();

  const { output: report } = await stack.report([]);
  expect(report).toMatch(new RegExp(`${STOPS[0]}[^]*${STOPS[1]}[^]*etcd goes to 3.6.11[^]*\`w1\` will be drained`));
  expect(report).toContain("containerd goes to");

  const plan = await stack.kubestead("upgrade", "plan");
  const failure = await stack.failingUp();

  expect([plan.code, plan.stdout]).toEqual([1, expect.stringMatching(new RegExp(STOPS.join("[^]*")))]);
  for (const output of [plan.output, failure]) {
    expect(output).toContain(
      `--experimental-compaction-batch-limit, which the etcd of Kubernetes ${KUBERNETES_VERSION} does not`,
    );
    expect(output).toContain(`SizeMemoryBackedVolumes=true, which Kubernetes ${STOPS[0]} does not know`);
    expect(output).not.toMatch(/event-ttl|log-level/);
  }
  expect([await processes(), await kubectl.cordoned()]).toEqual([before, []]);
});

test("without them, one edit takes it all the way, though it is killed once", async () => {
  settings.kubernetes.kubeadm.cluster.etcd.local.extraArgs.shift();
  delete settings.kubernetes.kubelet.featureGates;
  stack.write(settings);

  const logged = stack.log.length;
  await withClients("upgrade", { kubectl, caller: w1, service }, async () => {
    await stack.killUp(new RegExp(`cp2: upgrading to ${STOPS[1]}`), () =>
      until("kubeadm", 60, async () => (await cp2.shell("pgrep -c kubeadm || true")) !== "0"),
    );
    expect(await stack.up()).not.toMatch(new RegExp(`upgrading to ${STOPS[0]}|cp1: upgrading to ${STOPS[1]}`));
  });

  expect([await ofNodes("kubeletVersion"), await kubectl.cordoned()]).toEqual([
    Array(4).fill(`v${KUBERNETES_VERSION}`),
    [],
  ]);
  expect(await ofNodes("containerRuntimeVersion")).toEqual(Array(4).fill(`containerd://${CONTAINERD_BUILD}`));
  expect([...new Set(stack.log.slice(logged).match(/w1: upgrading to [\d.]+/g))]).toEqual([
    `w1: upgrading to ${KUBERNETES_VERSION}`,
  ]);
  expect((await cp1.shell("etcdctl endpoint status --cluster")).match(/, 3\.7\.\d+, 3/g)).toHaveLength(3);
  const backups = (await stack.kubestead("etcd", "list")).stdout.match(/(?<=before-)[\d.]+(?=\.tar)/g);
  expect(backups?.sort()).toEqual(STOPS);
  await stack.expectNoChanges();
}, 3_600_000);

test("the claim has its data, and the newer provisioner makes another", async () => {
  await kubectl.run("rollout", "status", "deployment/keeper", "--timeout=180s");
  expect(await inKeeper("cat /data/word")).toBe("precious");
  expect(await kubectl.run("get", "deployment", "-n", "kube-system", "local-path", "-o", "wide")).toContain(":v0.0.37");

  const { volumeName } = (await kubectl.get("pvc", "keeper")).spec;
  await kubectl.run("delete", "deployment,pvc", "keeper");
  await keepDataInAClaim();
  expect((await kubectl.get("pvc", "keeper")).spec.volumeName).not.toBe(volumeName);
});
