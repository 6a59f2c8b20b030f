import { Mutex } from "async-mutex";
import { UserError } from "../../model/errors";
import { volumeXml, type VolumeSpec } from "../../model/libvirt/storage-xml";
import { Xml } from "../../model/libvirt/xml";
import { Virsh } from "./virsh";

export interface VolumeFacts {
  path: string;
  format: string;
  /** As a guest sees it. */
  bytes: number;
  backingPath?: string;
}

/** The volumes of one pool. */
export class StoragePool {
  private static readonly shared = new Map<string, StoragePool>();
  /** libvirt refuses to refresh a pool while it is making or deleting a volume. */
  private readonly changes = new Mutex();
  /** For callers whose deletions must see each other's results. */
  readonly deletions = new Mutex();

  private constructor(
    readonly virsh: Virsh,
    readonly name: string,
  ) {}

  static at({ uri, pool }: { uri: string; pool: string }): StoragePool {
    const key = `${pool} ${uri}`;
    const found = StoragePool.shared.get(key) ?? new StoragePool(Virsh.at(uri), pool);
    StoragePool.shared.set(key, found);
    return found;
  }

  /** The volumes that are on the disk now. Undefined while the pool is stopped or missing, since nobody can tell. */
  async volumes(): Promise<string[] | undefined> {
    if ((await this.virsh.find("pool", this.name)) === undefined || !(await this.virsh.isActive("pool", this.name)))
      return undefined;
    return this.changes.runExclusive(async () => {
      await this.virsh.run(["pool-refresh", this.name]);
      const rows = (await this.virsh.run(["vol-list", this.name])).split("\n");
      return rows.flatMap((row) => /^\s*(.+?)\s+\//.exec(row)?.[1] ?? []);
    });
  }

  async describe(volume: string): Promise<VolumeFacts> {
    const xml = Xml.parse(await this.virsh.run(["vol-dumpxml", "--pool", this.name, volume]));
    return {
      path: xml.text("target/path") ?? "",
      // libvirt calls a raw file by what it holds, such as "iso".
      format: xml.text("target/format/$type") === "qcow2" ? "qcow2" : "raw",
      bytes: Number(xml.text("capacity")),
      backingPath: xml.text("backingStore/path"),
    };
  }

  async freeBytes(): Promise<number> {
    return Number((await this.virsh.find("pool", this.name))?.text("available"));
  }

  async create(spec: VolumeSpec): Promise<void> {
    await this.changes.runExclusive(() => this.virsh.withXml(["vol-create", this.name], volumeXml(spec)));
  }

  async upload(volume: string, file: string): Promise<void> {
    await this.virsh.run(["vol-upload", "--pool", this.name, volume, file], 6 * 3600);
    await this.volumes();
  }

  async delete(volume: string): Promise<void> {
    await this.changes.runExclusive(() => this.virsh.run(["vol-delete", "--pool", this.name, volume]));
  }

  async requireVolumes(): Promise<string[]> {
    const volumes = await this.volumes();
    if (volumes !== undefined) return volumes;
    throw new UserError(
      `The pool ${this.name} on ${this.virsh.name} is stopped or missing. \`pulumi up --refresh\` starts it.`,
    );
  }

  /** The domains, running or not, that have this file as a disk. */
  async usersOf(path: string): Promise<{ domain: string; running: boolean }[]> {
    const stats = await this.virsh.run(["domstats", "--state", "--block", "--nowait"]);
    return stats
      .split(/^Domain: /m)
      .filter((block) => block.split("\n").some((line) => /^\s*block\.\d+\.path=(.*)$/.exec(line)?.[1] === path))
      .map((block) => ({ domain: /^'(.*)'/.exec(block)?.[1] ?? "", running: !/state\.state=5$/m.test(block) }));
  }
}
