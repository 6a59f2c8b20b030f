import * as pulumi from "@pulumi/pulumi";
import { callBlocking } from "../../clients/blocking";
import { messageOf } from "../../model/errors";
import type { CloudSelector } from "../../model/openstack/credentials";
import {
  CLUSTER,
  unconfirmedIn,
  markFor,
  refusedClusters,
  type StoredStack,
  unreadInputsOf,
} from "../../model/openstack/leftovers";
import { type Findings, findLeftovers } from "../../operations/machines/openstack/leftovers";
import { Managed } from "../managed";
import { stateAtStart } from "../stored-state";

const ASKING = require.resolve("../../operations/machines/openstack/leftovers");

/** Only the state names what was being made when Pulumi was killed. */
function readState(): StoredStack {
  try {
    return stateAtStart();
  } catch (error) {
    void pulumi.log.warn(`What a killed run made in OpenStack cannot be looked for: ${messageOf(error)}`);
    return {};
  }
}

function askCloud(cloud: CloudSelector, state: StoredStack, name: string): Findings {
  const unconfirmed = unconfirmedIn(state, name);
  if (unconfirmed.interrupted.length + Object.keys(unconfirmed.unanswered).length === 0)
    return { leftovers: [], failedClusters: [] };
  try {
    return callBlocking(ASKING, findLeftovers, cloud, unconfirmed, pulumi.runtime.isDryRun());
  } catch (error) {
    throw new pulumi.RunError(`${name}: cannot look for what an earlier run left unfinished: ${messageOf(error)}`);
  }
}

/** Marks what the OpenStack provider makes as this stack's, and has Pulumi import what a killed run left. */
export class Adoption {
  private readonly owner: pulumi.Output<string>;
  private readonly findings: Findings;
  private readonly refused: string[];

  constructor(name: string, cloud: CloudSelector, parent: pulumi.Resource) {
    const state = readState();
    this.findings = askCloud(cloud, state, name);
    this.refused = refusedClusters(state).filter((each) => this.leftover(CLUSTER, each) === undefined);
    this.owner = new Managed("Owner", name, {}, { parent }).id;
  }

  /** Whether an earlier run tried to make this Magnum cluster, and none came of it. */
  hasFailed(cluster: string): boolean {
    return this.refused.includes(cluster) || this.findings.failedClusters.includes(cluster);
  }

  readonly transformation: pulumi.ResourceTransformation = ({ type, name, props, opts }) => {
    const mark = markFor(type, props, (format) => this.owner.apply(format));
    // What was made before there were marks stays without one.
    const ignoreChanges = [...(opts.ignoreChanges ?? []), ...Object.keys(mark), ...unreadInputsOf(type)];
    return { props: { ...props, ...mark }, opts: { ...opts, ignoreChanges, import: this.leftover(type, name) } };
  };

  private leftover(type: string, name: string): string | undefined {
    return this.findings.leftovers.find((each) => each.type === type && each.name === name)?.id;
  }
}
