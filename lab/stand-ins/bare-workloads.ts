// Stands in for the kubelets and controllers that a bare API server lacks. Pods on a Ready node become Ready, and deleted
// ones go. It keeps the two Deployments of k3s 1.34 that have an emptyDir, after its manifests/metrics-server and
// manifests/traefik.yaml. Its argument is a kubeconfig file.
import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { apiFromKubeconfig } from "../../clients/kubernetes/kubeconfig";
import { isReady, type Node, type Pod } from "../../model/kubernetes-objects";

const DEPLOYMENTS = {
  "metrics-server": { "k8s-app": "metrics-server" },
  traefik: { "app.kubernetes.io/name": "traefik" },
};
const api = apiFromKubeconfig(fs.readFileSync(process.argv[2] ?? "", "utf8"));

function deploy(name: string, labels: Record<string, string>, nodeName: string): Promise<void> {
  const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true }];
  return api.apply({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace: "kube-system", labels, ownerReferences },
    spec: { nodeName, containers: [{ name, image: name }], volumes: [{ name: "tmp", emptyDir: {} }] },
  });
}

async function reconcile(): Promise<void> {
  const nodes = (await api.list<Node>("/api/v1/nodes")).filter(isReady);
  const pods = await api.list<Pod>("/api/v1/pods");
  for (const pod of pods.filter(({ spec }) => nodes.some(({ metadata }) => metadata.name === spec.nodeName))) {
    const path = `/api/v1/namespaces/${pod.metadata.namespace}/pods/${pod.metadata.name}`;
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    if (pod.metadata.deletionTimestamp !== undefined) await api.delete(path, { gracePeriodSeconds: 0 });
    else if (!isReady(pod)) await api.patch(`${path}/status`, { status });
  }
  const free = nodes.find(({ spec }) => !spec.unschedulable);
  for (const [name, labels] of Object.entries(DEPLOYMENTS))
    if (free && !pods.some(({ metadata }) => metadata.name === name)) await deploy(name, labels, free.metadata.name);
}

async function main(): Promise<void> {
  for (;;)
    await reconcile()
      .catch(console.error)
      .then(() => sleep(500));
}
void main();
