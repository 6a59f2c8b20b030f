import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { Host } from "../../clients/ssh/host";
import type { DisruptionRules } from "../../model/config/kubernetes";
import { credentialsIn } from "../../model/config/sources";
import type { DistributionSpec, Installation } from "../../model/distributions/spec";
import type { Node } from "../../model/kubernetes-objects";
import type { KnownMachine } from "../../model/machine";
import type { Script } from "../../model/scripts/shell";

/** One host, and what it is to be part of. */
export interface Subject {
  machine: KnownMachine;
  controlPlane: boolean;
  clusterId: string;
  spec: DistributionSpec;
  rules: DisruptionRules;
}

/** All that differs between k3s and MicroK8s. */
export interface Distribution {
  title: string;
  /** Prints an `Installation`. */
  facts: Script;
  uninstall: Script;
  files(spec: DistributionSpec, controlPlane: boolean): Record<string, string>;
  /** What the kubelet's version starts with, followed by a dot. */
  kubeletPrefix(version: string): string;
  /** Whether what is installed may be given up to join another cluster. */
  isBlank(found: Installation): boolean;
  found(subject: Subject): Promise<void>;
  /** Asks to join. Only the node list says whether it has. */
  join(link: ClusterLink, subject: Subject, isHalfJoined: boolean): Promise<void>;
  /** Applies the version and the settings. */
  change(subject: Subject): Promise<void>;
  /** Takes a drained node out of the datastore and stops it. */
  depart(link: ClusterLink, subject: Subject, node: Node): Promise<void>;
  /** Clears what the cluster remembers of a node that has stopped. */
  forget(link: ClusterLink, subject: Subject, name: string): Promise<void>;
  /** Prints why a node may be failing. */
  log?: Script;
}

export function runOn({ machine, spec }: Subject, doing: string, script: Script, secret?: string): Promise<string> {
  return Host.of(machine).run(doing, script, {
    seconds: 3600,
    secrets: [...credentialsIn(spec.sources), secret ?? ""],
  });
}
