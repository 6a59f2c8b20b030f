import { UserError } from "../../model/errors";
import { type ClusterTemplate, isBusy, type MagnumCluster, type NodeGroup } from "../../model/magnum/objects";
import type { Tree } from "../../model/objects";
import { type CloudRequest, type Session, unlessMissing } from "./session";

/** The first with node groups of no nodes. Later ones rename fields. */
const MICROVERSION = "container-infra 1.10";

/** One cluster's part of Magnum's API. A 202 from any of these says only that the request was queued. */
export class Magnum {
  private readonly path: string;

  constructor(
    readonly session: Session,
    readonly clusterName: string,
  ) {
    this.path = `/clusters/${encodeURIComponent(clusterName)}`;
  }

  /** Every page of the project's clusters or templates. */
  static async listAll(session: Session, collection: "clusters" | "clustertemplates"): Promise<Tree[]> {
    const all: Tree[] = [];
    for (let marker = ""; ; marker = `?marker=${String(all.at(-1)?.uuid)}`) {
      const page = await session.call<Tree>("Magnum", `/${collection}${marker}`, { microversion: MICROVERSION });
      const items = page[collection] as Tree[];
      all.push(...items);
      if (!page.next || items.length === 0) return all;
    }
  }

  findCluster(): Promise<MagnumCluster | undefined> {
    return this.call<MagnumCluster>(this.path).catch(unlessMissing);
  }

  async cluster(): Promise<MagnumCluster> {
    const found = await this.findCluster();
    if (found === undefined) throw new UserError(`This project has no Magnum cluster "${this.clusterName}".`);
    return found;
  }

  async groups(): Promise<Pick<NodeGroup, "name" | "status" | "role" | "is_default">[]> {
    return (await this.call<{ nodegroups: NodeGroup[] }>(`${this.path}/nodegroups`)).nodegroups;
  }

  group(name: string): Promise<NodeGroup | undefined> {
    return this.call<NodeGroup>(`${this.path}/nodegroups/${name}`).catch(unlessMissing);
  }

  async createGroup(body: { name: string }): Promise<void> {
    const repeat = async (): Promise<boolean> => (await this.group(body.name)) !== undefined;
    await this.call(`${this.path}/nodegroups`, { method: "POST", body, repeat });
  }

  async deleteGroup(name: string): Promise<void> {
    await this.call(`${this.path}/nodegroups/${name}`, { method: "DELETE", repeat: "harmless" }).catch(unlessMissing);
  }

  async setBounds(name: string, min: number, max: number | null): Promise<void> {
    const body = [
      { op: "replace", path: "/min_node_count", value: min },
      max === null ? { op: "remove", path: "/max_node_count" } : { op: "replace", path: "/max_node_count", value: max },
    ];
    await this.call(`${this.path}/nodegroups/${name}`, { method: "PATCH", body, repeat: "harmless" });
  }

  async resize(nodegroup: string, count: number, serverIds: string[]): Promise<void> {
    const body = { nodegroup, node_count: count, nodes_to_remove: serverIds };
    await this.call(`${this.path}/actions/resize`, { method: "POST", body, repeat: "harmless" });
  }

  async template(name: string): Promise<ClusterTemplate> {
    const found = await this.call<ClusterTemplate>(`/clustertemplates/${encodeURIComponent(name)}`).catch(
      unlessMissing,
    );
    if (found === undefined) throw new UserError(`This project has no cluster template "${name}".`);
    return found;
  }

  /** Without a group, it is for the control plane and the default workers. Magnum answers once it has begun. */
  async upgrade(template: string, nodegroup?: string): Promise<void> {
    const body = { cluster_template: template, max_batch_size: 1, nodegroup };
    const repeat = async (): Promise<boolean> => isBusy((await this.cluster()).status);
    await this.call(`${this.path}/actions/upgrade`, { method: "POST", body, repeat });
  }

  async caCertificate(uuid: string): Promise<string> {
    return (await this.call<{ pem: string }>(`/certificates/${uuid}`)).pem;
  }

  async sign(uuid: string, csr: string): Promise<string> {
    const body = { cluster_uuid: uuid, csr };
    return (await this.call<{ pem: string }>("/certificates", { method: "POST", body, repeat: "harmless" })).pem;
  }

  private call<Result>(path: string, request: CloudRequest = {}): Promise<Result> {
    return this.session.call("Magnum", path, { ...request, microversion: MICROVERSION });
  }
}
