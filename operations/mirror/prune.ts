import type { KubernetesApi } from "../../clients/kubernetes/api";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { Host } from "../../clients/ssh/host";
import { imagesInObjects } from "../../model/bundle/manifest-images";
import { bytesOf, namesOf, type Needed, parseRevisions, unneeded } from "../../model/bundle/prune";
import type { DeployedAirGap, Deployment } from "../../model/deployment";
import { UserError } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import { tryParseImageName } from "../../model/oci/reference";
import { LIST_REVISIONS, pruneScript } from "../../model/scripts/prune";
import { reach } from "../machines/first-contact";
import { mirrorState } from "./state";

/** A workload that has no pod just now will want its image later. */
const WORKLOADS = ["deployments", "statefulsets", "daemonsets"].map((kind) => `/apis/apps/v1/${kind}`);
const JOBS = ["jobs", "cronjobs"].map((kind) => `/apis/batch/v1/${kind}`);

export interface Pruning {
  images: string[];
  bytes: number;
  /** Returns the bytes that were freed. */
  run(): Promise<number>;
}

async function neededByCluster(api: KubernetesApi): Promise<Needed> {
  type Listed = { spec?: object; status?: { completionTime?: string } };
  const pods = await api.list<Listed>("/api/v1/pods", {
    fieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
  });
  const specs = pods.map(({ spec }) => spec);
  for (const path of [...WORKLOADS, ...JOBS])
    for (const { spec, status } of await api.list<Listed>(path)) if (!status?.completionTime) specs.push(spec);
  const { certain, possible } = imagesInObjects(specs);
  return {
    images: [...certain, ...possible.filter((text) => tryParseImageName(text))],
    // A tag may have moved since a pod started.
    digests: pods.flatMap(({ status }) => JSON.stringify(status ?? {}).match(/sha256:[\da-f]{64}/g) ?? []),
  };
}

/** Finds what can go, and changes nothing. Files need no pruning: the mirror drops those that a new bundle does not have. */
export async function planPruning({ cluster }: Deployment, airGap: DeployedAirGap): Promise<Pruning> {
  const { mirror, registry, inventory = [], bundleId } = airGap;
  if (!mirror?.services.includes("registry") || registry === undefined)
    throw new UserError(
      "This stack's mirror runs no registry. A registry of the site's own is pruned with its own tools.",
    );
  const host = Host.of(await reach(mirror.machine));
  const listing = await host.run("listing its images", LIST_REVISIONS, { seconds: 900 });
  if (((await mirrorState(host)).bundle ?? mirror.bundleId) !== bundleId)
    throw new UserError(`${host.name} serves another bundle than the stack has. Let \`pulumi up\` finish first.`);

  const ofCluster = await neededByCluster(ClusterLink.to(cluster).api);
  const ofBundle = [...registry.images, ...inventory].map(({ digest }) => digest);
  const revisions = parseRevisions(listing);
  const unused = unneeded(revisions, { ...ofCluster, digests: [...ofCluster.digests, ...ofBundle] });
  return {
    images: namesOf(unused),
    bytes: bytesOf(unused, revisions),
    async run() {
      const script = pruneScript(unused, keyedLines(listing)("stamp")[0] ?? "");
      return Number(keyedLines(await host.run("pruning", script, { seconds: 3600 }))("freed-kib")[0]) * 1024;
    },
  };
}
