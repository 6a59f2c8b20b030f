// The Kubernetes side of a Magnum cluster.
import { ApiError, nodePath } from "../../clients/kubernetes/api";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { warn } from "../../clients/progress";
import type { DrainPolicy } from "../../model/config/kubernetes";
import { localVolumeBlockers } from "../../model/drain";
import { bulleted, UserError } from "../../model/errors";
import type { Node, PersistentVolume } from "../../model/kubernetes-objects";
import type { GroupServer } from "../../model/magnum/node-group";
import { namingServers } from "../../model/plan/magnum";
import type { Loss, Plan } from "../../model/plan/plan";
import { refuseUnplanned } from "../../model/plan/unplanned";
import { Disruptor } from "../disruption/disruptor";

const TIMEOUT_SECONDS = 60;

export interface DrainRules {
  drain: DrainPolicy;
  /** Consent to go on when the nodes cannot be drained. */
  allowUndrained?: boolean;
}

export interface NodesRequest extends DrainRules {
  /** The group's. */
  name: string;
  clusterId: string;
  kubeconfig: string;
  timeoutSeconds: number;
}

interface ServerNode {
  /** The server's name. */
  node: string;
  /** The Node's. */
  name: string;
}

/** The nodes of some servers, as they were found before any change. */
export interface Located {
  servers: GroupServer[];
  nodes: ServerNode[];
}

export class MagnumNodes {
  constructor(
    private readonly request: NodesRequest,
    private readonly plan: Plan,
  ) {}

  /** Refuses, before anything has changed, a loss that the preview did not name or that no drain could come before. */
  async locate(servers: GroupServer[], loss: Loss): Promise<Located> {
    refuseUnplanned(
      namingServers(this.plan, this.request.name, servers),
      servers.map(({ name }) => ({ node: name, loss })),
    );
    // With consent there is no need to wait long for an API that is known to be out of reach.
    const nodes = await this.nodesOf(servers, this.request.allowUndrained ? 0 : TIMEOUT_SECONDS);
    if (!(nodes instanceof Error)) return { servers, nodes };
    this.requireConsent(
      `${servers.map(({ name }) => name).join(", ")} cannot be drained or uncordoned. ${nodes.message}`,
    );
    return { servers, nodes: [] };
  }

  /** For servers that the cloud itself drains and deletes: all of them, unless some are given. */
  async refuseLossOfVolumes(located?: Located): Promise<void> {
    const { name, drain, allowUndrained } = this.request;
    if (drain.discardLocalVolumes || located?.nodes.length === 0) return;
    const { api } = this.link(allowUndrained ? 0 : TIMEOUT_SECONDS);
    try {
      const volumes = await api.list<PersistentVolume>("/api/v1/persistentvolumes");
      const blockers = (await api.list<Node>("/api/v1/nodes"))
        .filter(({ metadata }) => located?.nodes.some((node) => node.name === metadata.name) ?? true)
        .flatMap((node) => localVolumeBlockers(volumes, node).map((text) => `${node.metadata.name}: ${text}`));
      if (blockers.length > 0)
        throw new UserError(`${name}: the cloud may delete these nodes. Nothing was changed:\n${bulleted(blockers)}`);
    } catch (error) {
      if (!(error instanceof ApiError && error.status >= 500)) throw error;
      this.requireConsent(`the nodes cannot be asked for their volumes. ${error.message}`);
    }
  }

  requireConsent(obstacle: string): void {
    const { name, allowUndrained } = this.request;
    if (allowUndrained) return warn(name, obstacle);
    throw new UserError(
      `${name}: ${obstacle}\nNothing was changed. To go on with no drain, set magnum.allowUndrained: true (\`allowUndrained\` on a magnum.Cluster) and run \`pulumi up\`.`,
    );
  }

  /** Drains the nodes for `work`. If either fails, they are back in service. */
  takeOut({ servers, nodes }: Located, loss: Loss, work: () => Promise<void>): Promise<void> {
    return this.disruptor(servers).runTogether(nodes, loss, work);
  }

  async remove(located: Located, deleteServers: () => Promise<void>): Promise<void> {
    await this.takeOut(located, "membership", deleteServers);
    for (const { name } of located.nodes) await this.link().api.delete(nodePath(name));
  }

  /** Lifts the cordons of a suspension or of a run that was killed. */
  async readmit(servers: GroupServer[]): Promise<void> {
    // Growing a group costs no node anything, so it does not depend on the API.
    const nodes = await this.nodesOf(servers, 0).catch((error: unknown) => {
      if (error instanceof UserError) return error;
      throw error;
    });
    if (nodes instanceof Error)
      return warn(this.request.name, `cannot tell whether its nodes are cordoned. ${nodes.message}`);
    const disruptor = this.disruptor(servers);
    const leftOut = nodes.length === 0 ? [] : await disruptor.leftOut();
    for (const { name } of nodes.filter((node) => leftOut.includes(node.name)))
      await disruptor.holdingLease(name, () => disruptor.readmit(name));
  }

  private link(retrySeconds = TIMEOUT_SECONDS): ClusterLink {
    const { clusterId, kubeconfig } = this.request;
    return ClusterLink.to({ id: clusterId, controlPlanes: {}, kubeconfig: { text: kubeconfig } }, retrySeconds);
  }

  private disruptor(servers: GroupServer[]): Disruptor {
    const { name, drain, timeoutSeconds } = this.request;
    const rules = { drain, timeoutSeconds, maxUnavailable: 1 };
    return new Disruptor(this.link(), rules, namingServers(this.plan, name, servers));
  }

  /** The nodes, or the error of an API that does not answer. */
  private async nodesOf(servers: GroupServer[], retrySeconds: number): Promise<ServerNode[] | Error> {
    if (servers.length === 0) return [];
    try {
      const nodes = await this.link(retrySeconds).api.list<Node>("/api/v1/nodes");
      return nodes.flatMap(({ metadata, spec }) => {
        const server = servers.find(({ id, name }) => name === metadata.name || spec.providerID?.endsWith(id));
        return server === undefined ? [] : { node: server.name, name: metadata.name };
      });
    } catch (error) {
      if (error instanceof ApiError && error.status >= 500) return error;
      throw error;
    }
  }
}
