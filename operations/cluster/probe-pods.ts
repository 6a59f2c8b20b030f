// Short-lived pods, from whose network a node's own tools try things.
import { randomBytes, randomInt } from "node:crypto";
import { encode } from "dns-packet";
import type { KubernetesApi } from "../../clients/kubernetes/api";
import { waitFor } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import type { Family } from "../../model/addresses";
import { UserError } from "../../model/errors";
import { isReady, type KubernetesObject, type Pod, whyPodIsNotReady } from "../../model/kubernetes-objects";
import type { KnownMachine } from "../../model/machine";
import { BEFORE_PROBE_SCRIPT } from "../../model/scripts/probes";
import { forAll } from "../concurrency";

const PODS = "/api/v1/namespaces/kube-system/pods";
const LABEL = "kubestead/probe";

export interface Probe {
  machine: KnownMachine;
  /** In the cluster's primary family. */
  ip: string;
  ips: string[];
}

export const addressQuery = (name: string, family: Family): Buffer =>
  encode({ type: "query", id: randomInt(65536), questions: [{ type: family === "IPv4" ? "A" : "AAAA", name }] });

/** `name` is the Node's. */
type Place = { name: string; machine: KnownMachine };

/** It runs the sandbox image, which every node must be able to pull anyway. */
function probePod(name: string, nodeName: string, image: string): KubernetesObject {
  const securityContext = {
    runAsNonRoot: true,
    runAsUser: 65535,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace: "kube-system", labels: { [LABEL]: "true" } },
    spec: {
      nodeName,
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 0,
      // Ends by itself if this run is killed, and then blocks no drain.
      activeDeadlineSeconds: 3600,
      tolerations: [{ operator: "Exists" }],
      containers: [{ name: "probe", image, securityContext }],
    },
  };
}

async function startProbes(api: KubernetesApi, places: Place[], seconds: number): Promise<Probe[]> {
  const run = randomBytes(3).toString("hex");
  const named = places.map((place, index) => ({ place, name: `kubestead-probe-${run}-${index}` }));
  await forAll(named, async ({ place, name }) => {
    const image = (await Host.of(place.machine).run("finding the sandbox image", BEFORE_PROBE_SCRIPT)).trim();
    if (image === "") throw new UserError(`${place.name}: its containerd names no sandbox image`);
    await api.apply(probePod(name, place.name, image));
  });
  let pods = new Map<string, Pod>();
  await waitFor("pod network", "a probe pod to start", seconds, async () => {
    pods = new Map((await api.list<Pod>(PODS, { labelSelector: LABEL })).map((pod) => [pod.metadata.name, pod]));
    const late = named.find(({ name }) => !isReady(pods.get(name)));
    const pod = late && pods.get(late.name);
    return late && `${late.place.name}: ${pod ? whyPodIsNotReady(pod) : "its pod is gone"}`;
  });
  return named.map(({ place, name }) => {
    const { podIP = "", podIPs } = pods.get(name)?.status ?? {};
    return { machine: place.machine, ip: podIP, ips: podIPs?.map(({ ip }) => ip) ?? [podIP] };
  });
}

/** Has a pod in each place for as long as `work` takes. Those of a killed run go with them. */
export async function withProbes(
  api: KubernetesApi,
  places: Place[],
  seconds: number,
  work: (probes: Probe[]) => Promise<void>,
): Promise<void> {
  try {
    await work(await startProbes(api, places, seconds));
  } finally {
    await api.delete(`${PODS}?labelSelector=${encodeURIComponent(LABEL)}`).catch(() => undefined);
  }
}
