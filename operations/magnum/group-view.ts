import { Heat, type Stack } from "../../clients/openstack/heat";
import type { Magnum } from "../../clients/openstack/magnum";
import { Nova, type Server } from "../../clients/openstack/nova";
import { unlessMissing } from "../../clients/openstack/session";
import { UserError } from "../../model/errors";
import type { GroupServer } from "../../model/magnum/node-group";
import { hasFailed, type NodeGroup } from "../../model/magnum/objects";

const addressesOf = ({ addresses }: Server): Server["addresses"][string] => Object.values(addresses).flat();

/** One node group, as Magnum, Heat and Nova each see it. */
export class GroupView {
  readonly heat: Heat;
  readonly nova: Nova;

  constructor(
    readonly magnum: Magnum,
    readonly name: string,
  ) {
    this.heat = new Heat(magnum.session);
    this.nova = new Nova(magnum.session);
  }

  find(): Promise<NodeGroup | undefined> {
    return this.magnum.group(this.name);
  }

  async get(): Promise<NodeGroup> {
    const found = await this.find();
    if (found === undefined)
      throw new UserError(`${this.name}: the node group is gone. \`pulumi up --refresh\` makes it again.`);
    return found;
  }

  /** Oldest first. */
  async servers(group: NodeGroup): Promise<GroupServer[]> {
    const stack = await this.heat.stack(group.stack_id);
    const belongs = stack === undefined ? await this.byName(group) : await this.byStack(stack);
    return (await this.nova.servers())
      .filter(belongs)
      .sort((a, b) => a.created.localeCompare(b.created) || a.name.localeCompare(b.name, "en", { numeric: true }))
      .map((server) => ({
        id: server.id,
        name: server.name,
        address: addressesOf(server).find((each) => each["OS-EXT-IPS:type"] !== "floating")?.addr ?? "",
      }));
  }

  /** Magnum's reason, and that of the resources that failed in Heat. */
  async failure(group: NodeGroup): Promise<UserError> {
    const stack = await this.heat.stack(group.stack_id);
    const resources = (stack && (await this.heat.resources(stack).catch(unlessMissing))) ?? [];
    const causes = resources
      .filter((each) => hasFailed(each.resource_status))
      .map((each) => each.resource_status_reason);
    const [shortest = stack?.stack_status_reason] = causes.sort((a, b) => a.length - b.length);
    const heat = shortest ? `\nHeat: ${shortest}` : "";
    return new UserError(`${this.name}: ${group.status}.\nMagnum: ${group.status_reason ?? "no reason given"}${heat}`);
  }

  private async byStack(stack: Stack): Promise<(server: Server) => boolean> {
    // The default workers' stack holds the control planes too.
    const ids = (await this.heat.resources(stack))
      .filter((each) => each.resource_type === "OS::Nova::Server" && !each.resource_name.includes("master"))
      .map((each) => each.physical_resource_id);
    return (server) => ids.includes(server.id);
  }

  /** The Cluster API drivers name a server after what they call the cluster's stack id, and then its group. */
  private async byName(group: NodeGroup): Promise<(server: Server) => boolean> {
    const { stack_id: cluster } = await this.magnum.cluster();
    const names = (await this.magnum.groups()).map(({ name }) => name);
    const longestFirst = ["control-plane", ...names].sort((a, b) => b.length - a.length);
    const prefixOf = (name: string): string => `${cluster ?? ""}-${name}-`.toLowerCase().replace(/[^a-z\d]+/g, "-");
    return (server) => longestFirst.find((name) => server.name.startsWith(prefixOf(name))) === group.name;
  }
}
