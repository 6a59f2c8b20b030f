import * as pulumi from "@pulumi/pulumi";
import { marksFor } from "../../model/node-marks";
import { canonical, shortDigest } from "../../model/objects";
import type { NodeSettings } from "../../model/node-settings";
import { ASPECTS, aspectsOf } from "../../model/plan/aspects";
import { snapshotOf } from "../../model/plan/snapshot";
import { formatSerials, nodeKey, parseSerials, PATCHING_KEY, serialOf, type Serials } from "../../model/plan/intent";
import { type DeepInput, Managed } from "../managed";
import type { NodeDescription } from "./nodes";
import type { PatchingSettings } from "../../model/config/settings";

export interface IntentArgs {
  nodes: NodeDescription[];
  /** Absent for a cluster that is only patched. */
  settings?: DeepInput<NodeSettings>;
  patching?: PatchingSettings;
  /** Any further values to track, by key. */
  others?: pulumi.Input<Record<string, unknown>>;
}

const ASPECT_NAMES = new Set<string>(Object.values(ASPECTS).flatMap((aspects) => aspects.map(({ name }) => name)));

function trackedAspects(settings: NodeSettings | undefined, nodes: string[]): Record<string, unknown> {
  if (settings === undefined) return {};
  const { distribution, aspects } = snapshotOf(settings);
  return Object.fromEntries(aspectsOf(distribution, nodes).map(({ name }) => [name, aspects[name] ?? {}]));
}

/** The serials of a cluster's edits, by which its other resources notice an edit that was cut off and taken back. */
export class Intent {
  private readonly serials: pulumi.Output<Serials>;
  private readonly hasPatching: boolean;

  constructor(name: string, { nodes, settings, patching, others = {} }: IntentArgs, parent?: pulumi.Resource) {
    const marks = Object.fromEntries(nodes.map((node) => [nodeKey(node.nodeName), marksFor(node.role, node.marks)]));
    const digests = pulumi.all([pulumi.output(settings), others]).apply(([known, more]) => {
      const tracked = {
        ...trackedAspects(
          known,
          nodes.map(({ nodeName }) => nodeName),
        ),
        ...marks,
        ...more,
        [PATCHING_KEY]: patching?.revision ?? null,
      };
      return canonical(Object.fromEntries(Object.entries(tracked).map(([key, value]) => [key, shortDigest(value)])));
    });
    const resource = new Managed("Intent", name, { digests: pulumi.secret(digests) }, { parent }, ["serials"]);
    this.serials = resource.output("serials").apply((text) => parseSerials(text ?? ""));
    this.hasPatching = patching !== undefined;
  }

  /** Undefined until the key's value first changes. */
  serial(key: string): pulumi.Output<number | undefined> {
    return this.serials.apply((serials) => serialOf(serials, key));
  }

  /** For the resource that answers for the whole cluster. With `patching` gone from the file, it cleans up after that too. */
  get ofCluster(): pulumi.Output<string> {
    return this.serialsWhere(
      (key) => ASPECT_NAMES.has(key.replace(/\/.*/, "")) || (key === PATCHING_KEY && !this.hasPatching),
    );
  }

  /** Of the nodes' labels and taints. */
  get ofNodes(): pulumi.Output<string> {
    return this.serialsWhere((key) => key.startsWith(nodeKey("")));
  }

  private serialsWhere(isWanted: (key: string) => boolean): pulumi.Output<string> {
    return this.serials.apply((serials) =>
      formatSerials(Object.fromEntries(Object.entries(serials).filter(([key]) => isWanted(key)))),
    );
  }
}
