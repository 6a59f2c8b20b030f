import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { warn } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { DisruptionRules } from "../../../model/config/kubernetes";
import { credentialsIn } from "../../../model/config/sources";
import {
  type DistributionSpec,
  type Installation,
  parseInstallation,
  SET_ASIDE,
} from "../../../model/distributions/spec";
import { messageOf, UserError } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import type { Node } from "../../../model/kubernetes-objects";
import type { KnownMachine } from "../../../model/machine";
import { redact } from "../../../model/redact";
import type { Script } from "../../../model/scripts/shell";
import type { KnownNode } from "../../disruption/disruption";

/** One host, and what it is to be part of. */
export interface Target {
  machine: KnownMachine;
  controlPlane: boolean;
  clusterId: string;
  spec: DistributionSpec;
  rules: DisruptionRules;
}

/** All that differs between k3s and MicroK8s, which each come as one package with an installer. */
export interface Packaging {
  title: string;
  /** Prints an `Installation`. */
  facts: Script;
  uninstall: Script;
  /** For an adopted node, what kubestead needs of it although nothing restarts, and how that is undone. */
  updateHold?: { begin: Script; end: Script };
  settingsDigest(spec: DistributionSpec, node: { name: string; controlPlane: boolean }): string;
  kubeletPrefix(version: string): string;
  /** Whether what is installed may be given up to join another cluster. */
  isBlank(found: Installation): boolean;
  bootstrap(target: Target): Promise<void>;
  /** Asks to join. Only the node list says whether it has. */
  join(link: ClusterLink, target: Target, found: Installation): Promise<void>;
  /** Why a running control plane cannot be given these settings. */
  whyNoChange?(spec: DistributionSpec, node: Node): string | undefined;
  /** Downloads what `change` will need, where that can be done apart from it. */
  fetch?(target: Target): Promise<void>;
  /** Applies the version and the settings. */
  change(target: Target, mayRestart: boolean): Promise<void>;
  /** Takes a drained node out of the datastore and stops it. */
  stop(link: ClusterLink, node: KnownNode, found: Installation): Promise<void>;
  /** Clears what the cluster remembers of a node that has stopped. */
  forget(link: ClusterLink, node: KnownNode): Promise<void>;
  /** Prints why a node may be failing. */
  log?: Script;
}

export const SCRIPT_SECONDS = 3600;

export async function runOn({ machine, spec }: Target, doing: string, script: Script, secret = ""): Promise<void> {
  const secrets = [...credentialsIn(spec.sources), secret];
  const output = await Host.of(machine).run(doing, script, { seconds: SCRIPT_SECONDS, secrets });
  for (const file of keyedLines(output)("set-aside"))
    warn(
      machine.name,
      `its own ${file} is kept as ${file}${SET_ASIDE}, and does not apply while the stack file has settings for that file.`,
    );
}

export const installationOn = async (machine: KnownMachine, { facts }: Packaging): Promise<Installation> =>
  parseInstallation(await Host.of(machine).run("reading what is installed", facts, { seconds: 1300 }));

/** Adds the end of the node's own log to an error. */
export async function withLog<Result>(
  machine: KnownMachine,
  { log }: Packaging,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (log === undefined) throw error;
    const text = await Host.of(machine).run("reading its log", log).catch(messageOf);
    throw new UserError(`${messageOf(error)}\nIts log ends:\n${redact(text)}`);
  }
}
