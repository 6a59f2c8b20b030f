import * as pulumi from "@pulumi/pulumi";
import { type NodeMarks, nodeMarks, nodeName, type Taint } from "../../model/config/fields";
import { parse } from "../../model/config/parse";
import type { NodeFacts } from "../../model/layout/facts";
import type { Role } from "../../model/machine";
import type { MachineArgs } from "../machine";
import { reportingMistakes, validated } from "../user-errors";

export interface WorkerNodeArgs {
  machine: MachineArgs;
  /** The node's name in Kubernetes. The resource's name by default. */
  nodeName?: string;
  /** Changed in place. Labels that others set are kept. */
  labels?: Record<string, string>;
  /** Changed in place. Taints that others set are kept. */
  taints?: Taint[];
}

export interface ControlPlaneNodeArgs extends WorkerNodeArgs {
  /** Makes it a worker as well. Changed in place. */
  runsWorkloads?: boolean;
}

/** A machine with a role, as a cluster takes it. */
export interface NodeDescription {
  readonly nodeName: string;
  readonly role: Role;
  readonly machine: MachineArgs;
  readonly marks: NodeMarks;
}

/** Until the program ends, any of them may still be given to a cluster. */
const unlisted = new Set<NodeDescription>();
let isWatching = false;

function warnOfUnlisted(): void {
  for (const { nodeName } of unlisted)
    void pulumi.log.warn(`The node ${nodeName} is in no cluster's \`nodes\`, so it will not join any.`);
  unlisted.clear();
}

export function noteListed(nodes: NodeDescription[]): void {
  for (const node of nodes) unlisted.delete(node);
}

/** It is prepared and joined once it is given to a cluster, which knows it by its `nodeName` alone. */
export abstract class ClusterNode extends pulumi.ComponentResource implements NodeDescription {
  readonly nodeName: string;
  readonly machine: MachineArgs;
  readonly marks: NodeMarks;

  protected constructor(
    resourceName: string,
    readonly role: Role,
    { machine, labels, taints, ...args }: WorkerNodeArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const name = reportingMistakes([resourceName], () => parse(nodeName, args.nodeName ?? resourceName, ["nodeName"]));
    const marks = validated(resourceName, nodeMarks, { labels, taints });
    super("kubestead:kubernetes:Node", resourceName, {}, options);
    this.nodeName = name;
    this.machine = machine;
    this.marks = marks;
    this.registerOutputs({});
    if (!isWatching) process.on("beforeExit", warnOfUnlisted);
    isWatching = true;
    unlisted.add(this);
  }
}

export class ControlPlaneNode extends ClusterNode {
  constructor(name: string, args: ControlPlaneNodeArgs, options?: pulumi.ComponentResourceOptions) {
    super(name, args.runsWorkloads ? "both" : "control-plane", args, options);
  }
}

export class WorkerNode extends ClusterNode {
  constructor(name: string, args: WorkerNodeArgs, options?: pulumi.ComponentResourceOptions) {
    super(name, "worker", args, options);
  }
}

export function machineFacts({ address, secondAddress }: MachineArgs): Omit<NodeFacts, "name" | "role" | "path"> {
  return {
    address: typeof address === "string" ? address : undefined,
    secondAddress: typeof secondAddress === "string" ? secondAddress : undefined,
    hasLateSecondAddress: typeof secondAddress === "object",
  };
}

/** What is known of the nodes at preview. */
export const factsOf = (nodes: NodeDescription[]): NodeFacts[] =>
  nodes.map(({ nodeName: name, role, machine }, index) => ({
    name,
    role,
    path: ["nodes", index],
    ...machineFacts(machine),
  }));
