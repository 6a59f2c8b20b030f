import * as fs from "node:fs";
import { attempt, type Command, run } from "./processes";

export const CLUSTER_NET = "10.77.0";
/** The lab itself has no address here, so hosts on it can be reached only through a bastion. */
export const MANAGEMENT_NET = "10.77.1";
export const GATEWAY = `${CLUSTER_NET}.1`;
export const CLUSTER_NET_V6 = "fd77::";
export const GATEWAY_V6 = `${CLUSTER_NET_V6}1`;
export const MTU = 1400;

/** A network namespace with two bridges and no link to the outside. */
export class Network {
  private readonly file: string;

  constructor(readonly namespace: string) {
    this.file = `/run/netns/${namespace}`;
  }

  get exists(): boolean {
    return fs.existsSync(this.file);
  }

  inside(command: Command): Command {
    return ["nsenter", `--net=${this.file}`, ...command];
  }

  async create(): Promise<void> {
    if (this.exists) return;
    await run(["ip", "netns", "add", this.namespace]);
    const input = [
      "link set lo up",
      // A fixed MAC, or the bridge would take a new one as nodes come and go.
      `link add cluster address 02:00:00:77:00:01 mtu ${MTU} up type bridge`,
      "link add management up type bridge",
      `address add ${GATEWAY}/24 dev cluster`,
      `address add ${GATEWAY_V6}/64 dev cluster nodad`,
    ].join("\n");
    await run(this.inside(["ip", "-batch", "-"]), { input });
    // The bridges are plain switches. The key is absent where br_netfilter is not loaded.
    await attempt(this.inside(["bash", "-c", "echo 0 | tee /proc/sys/net/bridge/bridge-nf-call-ip{,6}tables"]));
  }

  async remove(): Promise<void> {
    if (this.exists) await run(["ip", "netns", "delete", this.namespace]);
  }
}
