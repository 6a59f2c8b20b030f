import { UserError } from "../../model/errors";
import { byNameOrId } from "../../model/openstack/references";
import { type Session, unlessMissing } from "./session";

export interface Server {
  id: string;
  name: string;
  status: string;
  created: string;
  flavor: { id: string };
  metadata: Record<string, string>;
  addresses: Record<string, { addr: string; "OS-EXT-IPS:type"?: string }[]>;
  fault?: { message: string };
  "OS-EXT-STS:task_state": string | null;
}

export interface Flavor {
  id: string;
  name: string;
  vcpus: number;
  /** In MiB. */
  ram: number;
  /** In GiB. */
  disk: number;
}

interface Action {
  request_id: string;
  message: string | null;
}

const PAGE = 500;

export class Nova {
  constructor(private readonly session: Session) {}

  async server(id: string): Promise<Server | undefined> {
    const answer = await this.session.call<{ server?: Server }>("Nova", `/servers/${id}`).catch(unlessMissing);
    if (answer === undefined) return undefined;
    if (answer.server === undefined) throw new UserError(`Nova's answer for the server ${id} holds no server.`);
    return answer.server;
  }

  /** Asking for changes is how someone who is no admin sees deleted servers too. */
  servers({ withDeleted = false } = {}): Promise<Server[]> {
    const query = `limit=${PAGE}${withDeleted ? "&changes-since=2000-01-01T00:00:00Z" : ""}`;
    return this.session.list("Nova", `/servers/detail?${query}`, "servers");
  }

  private flavors(): Promise<Flavor[]> {
    return this.session.list("Nova", "/flavors/detail", "flavors");
  }

  async findFlavor(name: string): Promise<Flavor | undefined> {
    return (await this.flavors()).find((each) => each.name === name || each.id === name);
  }

  async flavor(name: string): Promise<Flavor> {
    const found = await this.findFlavor(name);
    if (found !== undefined) return found;
    const names = (await this.flavors()).map((each) => each.name);
    throw new UserError(`There is no flavor "${name}". The cloud has ${names.slice(0, 30).join(", ")}.`);
  }

  images(nameOrId: string): Promise<{ id: string; kube_version?: string }[]> {
    return this.session.list("Glance", `/images?${new URLSearchParams(byNameOrId(nameOrId)).toString()}`, "images");
  }

  async imageId(image: string): Promise<string> {
    const images = await this.images(image);
    if (images.length === 1 && images[0]) return images[0].id;
    throw new UserError(
      images.length === 0
        ? `There is no image "${image}".`
        : `${images.length} images are named "${image}". Give an id.`,
    );
  }

  /** Nova records each action that it takes on, which tells whether one that failed on the way has arrived. */
  async act(id: string, body: object, version?: string): Promise<void> {
    const known = (await this.actions(id))[0]?.request_id;
    await this.session.call("Nova", `/servers/${id}/action`, {
      method: "POST",
      body,
      microversion: version && `compute ${version}`,
      repeat: async () => (await this.actions(id))[0]?.request_id !== known,
    });
  }

  async supports(version: string): Promise<boolean> {
    const answer = this.session.call("Nova", "/limits", { microversion: `compute ${version}` });
    return answer.then(
      () => true,
      (error: { status?: number }) => (error.status === 406 ? false : Promise.reject(error as Error)),
    );
  }

  /** Whether the last thing that was asked of the server failed. */
  async lastActionFailed(id: string): Promise<boolean> {
    return Boolean((await this.actions(id))[0]?.message);
  }

  async consoleLog(id: string): Promise<string> {
    const request = { method: "POST", body: { "os-getConsoleOutput": {} }, repeat: "harmless" } as const;
    return (await this.session.call<{ output: string }>("Nova", `/servers/${id}/action`, request)).output;
  }

  async setMetadata(id: string, metadata: Record<string, string>): Promise<void> {
    const request = { method: "POST", body: { metadata }, repeat: "harmless" } as const;
    await this.session.call("Nova", `/servers/${id}/metadata`, request);
  }

  /** Newest first. */
  private async actions(id: string): Promise<Action[]> {
    const path = `/servers/${id}/os-instance-actions`;
    return (await this.session.call<{ instanceActions: Action[] }>("Nova", path)).instanceActions;
  }
}
