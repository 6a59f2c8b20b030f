import { Nova, type Server } from "../../../clients/openstack/nova";
import { CloudError, Session } from "../../../clients/openstack/session";
import { report, waitFor } from "../../../clients/progress";
import { asObstacle } from "../../../clients/retry";
import { disconnect } from "../../../clients/ssh/pool";
import { UserError } from "../../../model/errors";
import type { CloudSelector } from "../../../model/openstack/credentials";
import { SERVER_METADATA } from "../../../model/openstack/server";
import { awaitGuest, type Console, type Guest, type VmFacts } from "../guest";
import { ChangeRefused } from "../../disruption/disruption";

const { rebuild: REBUILD, hostKey: HOST_KEY } = SERVER_METADATA;
/** The first that takes new user-data, and the first that can re-image a volume. */
const REBUILD_VERSIONS = { image: "2.57", volume: "2.93" };
const CHANGE_SECONDS = 3600;

const encoded = (userData: string): string => Buffer.from(userData).toString("base64");

export interface WantedServer {
  cloud: CloudSelector;
  name: string;
  serverId: string;
  flavor: string;
  image: string;
  userData: string;
  rebuild: number;
  /** For one that boots from a volume. */
  diskGib?: number;
  guest?: Guest;
}

/** Not by its id, which is known only once it is made, and that may wait for the server that asks. */
export interface ServerReference {
  cloud: CloudSelector;
  name: string;
  address: string;
  hasFloatingIp: boolean;
}

/** Does to a server what the OpenStack provider would do to all of a pool at once. */
export class ManagedServer {
  private constructor(
    private readonly nova: Nova,
    private readonly wanted: WantedServer,
  ) {}

  static async of(wanted: WantedServer): Promise<ManagedServer> {
    return new ManagedServer(new Nova(await Session.of(wanted.cloud)), wanted);
  }

  async facts(): Promise<VmFacts> {
    return factsIn(await this.settled());
  }

  /** The `rebuild` that its system disk was made for. */
  async rebuildCount(): Promise<number> {
    return Number((await this.settled()).metadata[REBUILD] ?? 0);
  }

  /** For a refresh. A server that is gone is the OpenStack provider's to report, and a retired flavor is no change. */
  async hasOtherFlavor(): Promise<boolean> {
    const server = await this.nova.server(this.wanted.serverId);
    const flavor = await this.nova.findFlavor(this.wanted.flavor);
    return server !== undefined && flavor !== undefined && server.flavor.id !== flavor.id;
  }

  /** Whether it is there, and was made before this other one. */
  async isOlderThan(serverId: string): Promise<boolean> {
    const own = await this.nova.server(this.wanted.serverId);
    const other = await this.nova.server(serverId);
    return own !== undefined && other !== undefined && own.created < other.created;
  }

  async isPending(): Promise<boolean> {
    return Object.values(await this.pending()).some(Boolean);
  }

  /** What is still to do. It throws, before any node is drained, for a change that cannot be made. */
  private async pending(): Promise<{ flavorId?: string; imageId?: string }> {
    const { name, flavor, image, rebuild, diskGib } = this.wanted;
    const server = await this.settled();
    const { id } = await this.nova.flavor(flavor);
    const rebuilds = Number(server.metadata[REBUILD] ?? 0) < rebuild;
    if (rebuilds && diskGib !== undefined && !(await this.nova.supports(REBUILD_VERSIONS.volume)))
      throw new UserError(
        `${name}: Nova before Zed cannot rebuild a server that boots from a volume. Replace it with a new server, in a pool by \`remove\`.`,
      );
    return {
      flavorId: server.flavor.id === id ? undefined : id,
      imageId: rebuilds ? await this.nova.imageId(image) : undefined,
    };
  }

  /** Returns the guest's host key. */
  async converge(): Promise<string | undefined> {
    const { serverId, guest } = this.wanted;
    const { flavorId, imageId } = await this.pending();
    if (flavorId !== undefined) await this.resize(flavorId);
    if (imageId !== undefined) await this.rebuild(imageId);
    if (guest === undefined) return undefined;
    if ((flavorId ?? imageId) !== undefined) await disconnect(guest.ssh);
    const { hostKey: known, isOff } = await this.facts();
    if (isOff) await this.start();
    const hostKey = await awaitGuest(this.console(), guest, known);
    if (hostKey !== known) await this.nova.setMetadata(serverId, { [HOST_KEY]: hostKey });
    return hostKey;
  }

  private async start(): Promise<void> {
    report(this.wanted.name, "starting");
    await this.nova.act(this.wanted.serverId, { "os-start": null });
    await this.settled();
  }

  private async resize(flavorRef: string): Promise<void> {
    const { name, serverId, flavor } = this.wanted;
    report(name, `resizing to ${flavor}`);
    await this.request({ resize: { flavorRef } });
    if ((await this.settled()).flavor.id === flavorRef) return;
    const advice = `See \`openstack server event list ${serverId}\`; often no host has room, or hard anti-affinity leaves none`;
    throw new ChangeRefused(`${name}: Nova did not resize it to ${flavor}, and it runs as before. ${advice}.`);
  }

  private async rebuild(imageRef: string): Promise<void> {
    const { name, userData, rebuild, diskGib, serverId } = this.wanted;
    const { [HOST_KEY]: oldKey, ...kept } = (await this.settled()).metadata;
    report(name, "rebuilding");
    const request = {
      imageRef,
      user_data: encoded(userData),
      metadata: { ...kept, [REBUILD]: `${rebuild}` },
    };
    await this.request({ rebuild: request }, REBUILD_VERSIONS[diskGib === undefined ? "image" : "volume"]);
    await this.settled();
    if (!(await this.nova.lastActionFailed(serverId))) return;
    await this.nova.setMetadata(serverId, { [REBUILD]: kept[REBUILD] ?? "0", ...(oldKey && { [HOST_KEY]: oldKey }) });
    throw new UserError(`${name}: Nova could not rebuild it. See \`openstack server event list ${serverId}\`.`);
  }

  private async request(action: object, version?: string): Promise<void> {
    const { name, serverId, userData } = this.wanted;
    await this.nova.act(serverId, action, version).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      // Nova quotes a request that it finds invalid.
      const message = `${name}: ${error.message.replaceAll(encoded(userData), "[user-data]")}`;
      throw error instanceof CloudError && error.status < 500 ? new ChangeRefused(message) : new UserError(message);
    });
  }

  /** Waits until Nova has nothing in hand. A resize is confirmed on the way, even that of a killed run. */
  private async settled(): Promise<Server> {
    const look = async (): Promise<string | undefined> => {
      const { status, "OS-EXT-STS:task_state": task } = await this.get();
      if (status === "VERIFY_RESIZE" && !task)
        await this.nova.act(this.wanted.serverId, { confirmResize: null }).catch(unlessConflict);
      return task || /^(BUILD|REBUILD|RESIZE|VERIFY_RESIZE)$/.test(status) ? `it is ${status}` : undefined;
    };
    await waitFor(this.wanted.name, "Nova", CHANGE_SECONDS, () => look().catch(asObstacle), 2);
    return this.get();
  }

  private async get(): Promise<Server> {
    const server = await this.nova.server(this.wanted.serverId);
    if (server === undefined)
      throw new UserError(`${this.wanted.name}: the server is gone. \`pulumi up --refresh\` makes it again.`);
    return server;
  }

  private console(): Console {
    const { name, serverId } = this.wanted;
    return {
      name,
      read: () => this.nova.consoleLog(serverId),
      requireRunning: async () => {
        const { status, fault } = await this.get();
        if (status !== "ACTIVE") throw new UserError(`${name} is ${status}. ${fault?.message ?? ""}`);
      },
    };
  }
}

function unlessConflict(error: unknown): void {
  if (!(error instanceof CloudError) || ![400, 409].includes(error.status)) throw error;
}

function factsIn({ name, status, metadata }: Server): VmFacts {
  return {
    hostKey: metadata[HOST_KEY],
    notRunning:
      status === "ACTIVE" ? undefined : `it is ${status}. See \`openstack server show ${name}\`, and start it`,
    isOff: status === "SHUTOFF",
  };
}

export async function factsOfServer({ cloud, name, address, hasFloatingIp }: ServerReference): Promise<VmFacts> {
  const addressesOf = (server: Server): Server["addresses"][string] => Object.values(server.addresses).flat();
  const [server, twin] = (await new Nova(await Session.of(cloud)).servers()).filter(
    (each) => each.name === name && addressesOf(each).some(({ addr }) => addr === address),
  );
  if (server === undefined) return { notRunning: `Nova lists no such server at ${address}` };
  if (twin !== undefined) return { notRunning: `Nova lists several servers of that name at ${address}` };
  const floating = addressesOf(server).find((each) => each["OS-EXT-IPS:type"] === "floating");
  return { ...factsIn(server), host: hasFloatingIp ? floating?.addr : address };
}
