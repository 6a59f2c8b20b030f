import { clusterInit } from "./cluster-init";
import { hostPreparation } from "./host-preparation";
import { member } from "./member";
import { podNetwork } from "./pod-network";
import { preflightCheck } from "./preflight";
import { readiness } from "./readiness";

/** The names are part of each resource's type and of its stored stub. Never rename one. */
export const PROVIDERS = {
  Preflight: preflightCheck,
  HostPreparation: hostPreparation,
  ClusterInit: clusterInit,
  Member: member,
  PodNetwork: podNetwork,
  Readiness: readiness,
};
