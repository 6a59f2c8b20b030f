// Add-ons whose images cannot be had here. The real API server takes their objects, and nothing runs them.
import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import { builtInAddons } from "../../../model/addons/built-in";
import { addonsSchema } from "../../../model/config/addons";
import { defaultsFor } from "../../../model/releases/support";
import { workload } from "../../../model/render/rbac";
import { bareApi } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { copyExample, lab, Stack } from "../support/stack";

let stack: Stack, kubectl: Kubectl;

function file(name: string, ...objects: unknown[]) {
  fs.mkdirSync(path.dirname(path.join(stack.folder, name)), { recursive: true });
  fs.writeFileSync(
    path.join(stack.folder, name),
    objects.map((each) => (typeof each === "string" ? each : stringify(each))).join("---\n"),
  );
  return name;
}
// This API server has no garbage collector to wait for.
const annotations = { "pulumi.com/deletionPropagationPolicy": "background" };
const configMap = (name: string, data = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "kube-system", annotations },
  data,
});
const dataOf = async (name: string) => (await kubectl.get("configmap", "-n", "kube-system", name)).data;
const network = { podCidr: "10.244.0.0/16", mtu: 1400 };

function chart(name: string, value: string) {
  file(`${name}/Chart.yaml`, { apiVersion: "v2", name, version: "1.0.0" });
  file(`${name}/templates/map.yaml`, configMap(name, { value }));
  return `./${name}`;
}

function up(podNetwork: object, addons = {}) {
  const config = { kubeconfig: bareApi.kubeconfigFile, network: { ...network, ...podNetwork }, addons };
  stack.writeConfig(
    Object.fromEntries(Object.entries(config).map(([key, value]) => [`addons-components:${key}`, value])),
  );
  return stack.up();
}

beforeAll(async () => {
  await Promise.all([bareApi.start(), lab.installPlugin("kubernetes")]);
  [stack, kubectl] = [
    await Stack.open("addons", await copyExample("addons-components")),
    await Kubectl.with(bareApi.kubeconfigFile),
  ];
});

afterAll(() => bareApi.stop());

test("Calico gets the pods' MTU and the node's own address", async () => {
  const daemons = workload("DaemonSet", "calico-node", { containers: [{ name: "calico-node", image: "calico" }] });
  // CALICO_MANIFEST names a whole calico.yaml.
  const manifest = process.env.CALICO_MANIFEST ?? file("calico.yaml", configMap("calico-config"), daemons);
  await up({ cni: "calico", calico: { manifest } });
  expect(await dataOf("calico-config")).toMatchObject({ veth_mtu: "1350", calico_backend: "vxlan" });
  const [{ env }] = (await kubectl.get("daemonset", "-n", "kube-system", "calico-node")).spec.template.spec.containers;
  expect(env).toContainEqual({ name: "IP_AUTODETECTION_METHOD", value: "kubernetes-internal-ip" });
  await stack.expectNoChanges();
});

test("Cilium gets the network's MTU; manifests and charts come and go, and Longhorn stays", async () => {
  const cilium = { cni: "cilium", cilium: { chart: chart("cilium", "{{ .Values.MTU }}") } };
  await up(cilium, {
    longhorn: { version: "1.10.1", manifest: file("longhorn.yaml", configMap("longhorn", { a: "b" })) },
    manifests: { mine: file("mine.yaml", configMap("mine", { a: "b" })) },
    charts: { shop: { chart: chart("shop", "{{ .Values.colour }} paint"), values: { colour: "red" } } },
  });
  expect(await Promise.all(["cilium", "shop", "mine"].map(dataOf))).toEqual([
    { value: "1400" },
    { value: "red paint" },
    { a: "b" },
  ]);
  await up(cilium);
  const left = await kubectl.run("get", "configmaps", "-n", "kube-system");
  expect([/longhorn/.test(left), /mine|shop/.test(left)]).toEqual([true, false]);
});

test("a new chart runs its hooks, one that is there as objects stays so, and a manifest can wait for a chart", async () => {
  const hook = configMap("hooked", { ran: "once" });
  const hookAnnotations = { ...annotations, "helm.sh/hook": "pre-install" };
  file("fresh/templates/hook.yaml", { ...hook, metadata: { ...hook.metadata, annotations: hookAnnotations } });
  const cilium = { cni: "cilium", cilium: { chart: "./cilium" } };
  await up(cilium, { charts: { old: { chart: chart("old", "a"), asRelease: false } } });
  const before = await kubectl.get("configmap", "-n", "kube-system", "old");
  await up(cilium, {
    charts: { old: { chart: "./old" }, fresh: { chart: chart("fresh", "b") } },
    manifests: { late: file("late.yaml", configMap("late")) },
    after: { late: ["fresh"] },
  });
  expect([await dataOf("hooked"), await kubectl.get("configmap", "-n", "kube-system", "old")]).toEqual([
    { ran: "once" },
    before,
  ]);
  const revisionOf = async (name: string) =>
    Number((await kubectl.get("configmap", "-n", "kube-system", name)).metadata.resourceVersion);
  expect(await revisionOf("late")).toBeGreaterThan(await revisionOf("fresh"));
  await stack.expectNoChanges();
});

test("the dashboard's and local-path's objects are accepted", async () => {
  for (const object of Object.values(
    builtInAddons(addonsSchema.parse({ dashboard: {}, localPath: {} }), defaultsFor()),
  ).flat())
    await kubectl.run("create", "--validate=strict", "-f", path.join(stack.folder, file("object.yaml", object)));
  expect(await kubectl.run("get", "deployments", "-A", "-o", "name")).toMatch(/headlamp[^]*local-path/);
});
