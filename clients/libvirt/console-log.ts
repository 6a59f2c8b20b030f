// libvirt has no call that returns a console's past output. But it serves any file of a storage pool, over any URI,
// so the log's folder is made a pool for as long as it takes to read one.
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { Mutex } from "async-mutex";
import { isSession } from "../../model/libvirt/uri";
import { withScratchFile } from "../scratch";
import { StoragePool } from "./storage-pool";
import { ignoreRefusal, type Virsh } from "./virsh";

/** The one folder that SELinux and AppArmor both let libvirt's logger write to. */
const SYSTEM_LOGS = "/var/log/libvirt/qemu";
const LOG_POOL = "kubestead-logs";
const locks = new Map<string, Mutex>();

export class ConsoleLog {
  private readonly file: string;

  /** A user's own libvirt has no fixed log folder, so there the log goes into `diskPool`. */
  constructor(
    private readonly virsh: Virsh,
    domain: string,
    private readonly diskPool: string,
  ) {
    this.file = `${domain}-console.log`;
  }

  pathBeside(disk: string): string {
    return posix.join(isSession(this.virsh.uri) ? posix.dirname(disk) : SYSTEM_LOGS, this.file);
  }

  /** What the domain has printed since it was started. */
  read(): Promise<string> {
    return this.inPool((pool) =>
      withScratchFile("", async (copy) => {
        await this.virsh.run(["vol-download", "--pool", pool, this.file, copy]);
        return readFile(copy, "utf8");
      }),
    );
  }

  async delete(): Promise<void> {
    // A domain that never started has none.
    await this.inPool((pool) => this.virsh.run(["vol-delete", "--pool", pool, this.file])).catch(ignoreRefusal);
  }

  private async inPool<Result>(work: (pool: string) => Promise<Result>): Promise<Result> {
    const { virsh } = this;
    if (isSession(virsh.uri)) {
      await StoragePool.at({ uri: virsh.uri, pool: this.diskPool }).volumes();
      return work(this.diskPool);
    }
    const lock = locks.get(virsh.uri) ?? new Mutex();
    locks.set(virsh.uri, lock);
    return lock.runExclusive(async () => {
      // It is there already if another stack is reading, or a killed run left it.
      await virsh.run(["pool-create-as", LOG_POOL, "dir", "--target", SYSTEM_LOGS]).catch(async (error: unknown) => {
        if (!(await virsh.names("pool")).includes(LOG_POOL)) throw error;
        await virsh.run(["pool-refresh", LOG_POOL]);
      });
      try {
        return await work(LOG_POOL);
      } finally {
        await virsh.run(["pool-destroy", LOG_POOL]).catch(ignoreRefusal);
      }
    });
  }
}
