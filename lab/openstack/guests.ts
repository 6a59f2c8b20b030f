import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { isIpv6 } from "../../model/addresses";
import type { Lab } from "../lab";
import type { LabNode } from "../node/node";

/** As labcloud/guests.py writes it. `disk` changes with a rebuild, and `boot` with a resize too. */
interface Guest {
  name: string;
  address: string;
  mtu: number;
  userData: string;
  disk: string;
  boot: string;
}

/** A container for each of Nova's servers, at its address. Of cloud-init it does the users, and prints the host key. */
export class Guests {
  private readonly folder: string;
  private readonly running = new Map<string, Guest>();
  private readonly busy = new Set<string>();

  constructor(private readonly lab: Lab) {
    this.folder = path.join(lab.cloud.folder, "guests");
  }

  reconcile(): void {
    const ids = fs.readdirSync(this.folder).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);
    // Those that have gone come first, since a new server may have the same name.
    for (const id of new Set([...this.running.keys(), ...ids])) {
      const wanted = ids.includes(id)
        ? (JSON.parse(fs.readFileSync(path.join(this.folder, `${id}.json`), "utf8")) as Guest)
        : undefined;
      const { name = "" } = wanted ?? this.running.get(id) ?? {};
      if (this.busy.has(name) || wanted?.boot === this.running.get(id)?.boot) continue;
      this.busy.add(name);
      void this.change(id, wanted)
        .catch(console.error)
        .finally(() => this.busy.delete(name));
    }
  }

  private nodeOf({ name, address, mtu }: Guest): LabNode {
    return this.lab.node({
      name,
      number: Number(/\d+$/.exec(address)?.[0]),
      mtu,
      ipv6: isIpv6(address) ? "only" : undefined,
    });
  }

  private async change(id: string, wanted: Guest | undefined): Promise<void> {
    const before = this.running.get(id);
    const keepsDisk = before?.disk === wanted?.disk;
    if (before !== undefined) await (keepsDisk ? this.nodeOf(before).powerOff() : this.nodeOf(before).remove());
    this.running.delete(id);
    if (wanted === undefined) return;
    this.running.set(id, wanted);
    const node = this.nodeOf(wanted);
    await node.powerOn();
    const { users } = parse(atob(wanted.userData)) as { users: { name: string; ssh_authorized_keys?: string[] }[] };
    for (const { name, ssh_authorized_keys: keys = [] } of keepsDisk ? [] : users) {
      await node.shell(`useradd -m -p '*' ${name} && echo '${name} ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/${name}`);
      await node.shell(`echo '${keys.join("\n")}' >>/etc/ssh/lab_authorized_keys`);
    }
    fs.writeFileSync(path.join(this.folder, `${id}.console`), `kubestead-host-key ${node.hostKey}\n`);
  }
}
