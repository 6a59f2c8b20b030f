// Each step asks for one change and waits for proof of it. Magnum answers 202 to requests that it then drops, and
// shows its old status for a while after those that it takes.
import { report, waitFor } from "../../clients/progress";
import { asObstacle } from "../../clients/retry";
import { UserError } from "../../model/errors";
import type { Resize } from "../../model/magnum/node-group";
import { hasFailed, isBusy, type NodeGroup } from "../../model/magnum/objects";
import type { GroupView } from "./group-view";

const POLL_SECONDS = 3;
const START_SECONDS = 300;

export class GroupSteps {
  constructor(
    private readonly view: GroupView,
    private readonly seconds: number,
  ) {}

  /** Overlapping operations cancel each other, whoever started them. */
  awaitIdleCluster(): Promise<void> {
    const { magnum, heat } = this.view;
    return this.wait("the cluster's last operation", async () => {
      const all = [await magnum.cluster(), ...(await magnum.groups())];
      const stack = await heat.stack((await this.view.find())?.stack_id ?? null);
      const busy = [...all, { name: "its Heat stack", status: stack?.stack_status ?? "" }].find(({ status }) =>
        isBusy(status),
      );
      return busy && `${busy.name} is ${busy.status}`;
    });
  }

  async create(request: { name: string }): Promise<void> {
    report(this.view.name, "making the node group");
    await this.view.magnum.createGroup(request);
    await this.wait("it to be made", async () => {
      const group = await this.view.find();
      if (group && hasFailed(group.status)) throw await this.view.failure(group);
      return group?.status?.endsWith("_COMPLETE") ? undefined : `it is ${group?.status ?? "not listed yet"}`;
    });
  }

  async setBounds(min: number, max: number | null): Promise<void> {
    const has = (group: NodeGroup): boolean => group.min_node_count === min && group.max_node_count === max;
    if (has(await this.view.get())) return;
    await this.view.magnum.setBounds(this.view.name, min, max);
    await this.wait("its new bounds", async () =>
      has(await this.view.get()) ? undefined : "Magnum shows the old ones",
    );
    await this.awaitIdleCluster();
  }

  /** With `movesServers` false, only Magnum's own number changes. */
  async resize({ count, leaving }: Resize, movesServers = true): Promise<void> {
    const { view } = this;
    const before = await view.get();
    const asked = Date.now();
    report(
      view.name,
      `resizing to ${count}${leaving.length > 0 ? `, without ${leaving.map(({ name }) => name).join(", ")}` : ""}`,
    );
    await view.magnum.resize(
      before.uuid,
      count,
      leaving.map(({ id }) => id),
    );
    await this.wait("the resize", async () => {
      const group = await view.get();
      const hasMoved = (["updated_at", "status", "node_count"] as const).some(
        (field) => group[field] !== before[field],
      );
      if (!hasMoved && Date.now() - asked > START_SECONDS * 1000)
        throw new UserError(
          `${view.name}: Magnum accepted the resize, but has not started it. The group is ${group.status}.`,
        );
      if (hasMoved && hasFailed(group.status)) throw await view.failure(group);
      if (!group.status.endsWith("_COMPLETE") || group.node_count !== count)
        return `it is ${group.status} with a count of ${group.node_count}`;
      if (!movesServers) return undefined;
      const servers = await view.servers(group);
      const lingering = leaving.find(({ id }) => servers.some((server) => server.id === id));
      if (lingering !== undefined) return `${lingering.name} is still there`;
      // Servers that cannot be told from others, on an unknown driver, leave only Magnum's word.
      const isCountable = servers.length > 0 || (await view.heat.stack(group.stack_id)) !== undefined;
      return isCountable && servers.length !== count ? `it has ${servers.length} servers` : undefined;
    });
  }

  /** A default group stands for all that Magnum upgrades with the control plane. */
  async upgrade(template: string): Promise<void> {
    const { view } = this;
    const { is_default: isDefault } = await view.get();
    await view.magnum.upgrade(template, isDefault ? undefined : view.name);
    await this.awaitIdleCluster();
    const failed = (await view.magnum.groups()).find(
      ({ name, status }) => hasFailed(status) && (isDefault || name === view.name),
    );
    const { status, status_reason: reason } = await view.magnum.cluster();
    if (failed !== undefined) throw await view.failure((await view.magnum.group(failed.name)) ?? (await view.get()));
    if (hasFailed(status)) throw new UserError(`The upgrade ended as ${status}: ${reason ?? "no reason given"}`);
  }

  /** Magnum knows nothing of suspension, so Heat alone is asked. */
  async setSuspended(action: "suspend" | "resume"): Promise<void> {
    const { heat, name } = this.view;
    const { stack_id: id } = await this.view.get();
    const before = await heat.stack(id);
    if (before === undefined) throw new UserError(`${name}: its Heat stack is gone.`);
    report(name, action === "suspend" ? "suspending" : "resuming");
    await heat.act(before, action);
    let hasMoved = false;
    await this.wait(`Heat to ${action} it`, async () => {
      const { stack_status: status = "gone", stack_status_reason: reason = "" } = (await heat.stack(id)) ?? {};
      hasMoved ||= status !== before.stack_status;
      if (hasMoved && hasFailed(status)) throw new UserError(`${name}: ${status}.\nHeat: ${reason}`);
      return status === `${action.toUpperCase()}_COMPLETE` ? undefined : `its stack is ${status}`;
    });
  }

  async delete(): Promise<void> {
    const before = await this.view.find();
    report(this.view.name, "deleting the node group");
    await this.view.magnum.deleteGroup(this.view.name);
    await this.wait("it to be deleted", async () => {
      const group = await this.view.find();
      if (group?.status === "DELETE_FAILED" && group.updated_at !== before?.updated_at)
        throw await this.view.failure(group);
      return group && `it is ${group.status}`;
    });
  }

  private wait(what: string, obstacle: () => Promise<string | undefined>): Promise<void> {
    return waitFor(this.view.name, what, this.seconds, () => obstacle().catch(asObstacle), POLL_SECONDS);
  }
}
