import * as fs from "node:fs";
import * as path from "node:path";
import { debian, type Release } from "../build/debian";
import type { Lab } from "../lab";
import { CLUSTER_NET, MANAGEMENT_NET, MTU } from "../network";
import { labSource } from "../paths";
import { attempt, type Command, Daemon, run, until } from "../processes";
import { writeIdentity } from "./identity";

export interface NodeSpec {
  name: string;
  /** The last part of its addresses. */
  number: number;
  release?: Release;
  mtu?: number;
  /** Adds a second NIC on the management network, which also takes the default route. */
  management?: boolean;
}

/** A bare SSH host: a systemd-nspawn container whose disk survives a power cut, until it is removed. */
export class LabNode {
  readonly name: string;
  readonly address: string;
  readonly managementAddress: string;
  private readonly folder: string;
  private readonly disk: string;
  private readonly supervisor: Daemon;

  constructor(
    private readonly lab: Lab,
    private readonly spec: NodeSpec,
  ) {
    this.name = spec.name;
    this.address = `${CLUSTER_NET}.${spec.number}`;
    this.managementAddress = `${MANAGEMENT_NET}.${spec.number}`;
    this.folder = path.join(lab.folder, "nodes", spec.name);
    this.disk = path.join(this.folder, "disk");
    this.supervisor = new Daemon(this.folder, "console");
  }

  get hostKey(): string {
    return fs.readFileSync(path.join(this.disk, "upper/etc/ssh/lab_host_key.pub"), "utf8").trim();
  }

  async powerOn(): Promise<void> {
    const { name, number, release = "trixie", mtu = MTU, management = false } = this.spec;
    const system = await debian(release);
    const rootfs = path.join(system, "rootfs");
    this.lab.upstream.publish({ [`debian/${release}`]: path.join(system, "repository") });
    if (!fs.existsSync(path.join(this.disk, "upper"))) {
      // In memory: fast for etcd, and kubelet's disk pressure does not depend on this machine's free space.
      fs.mkdirSync(this.disk, { recursive: true });
      await run(["mount", "-t", "tmpfs", "-o", "size=8G,mode=755", "lab-node", this.disk]);
      const authorizedKey = fs.readFileSync(`${this.lab.keyFile}.pub`, "utf8");
      await writeIdentity(path.join(this.disk, "upper"), rootfs, {
        name,
        address: this.address,
        release,
        authorizedKey,
      });
    }
    const id = `${this.lab.network.namespace}-${name}`;
    const networks = management ? [CLUSTER_NET, MANAGEMENT_NET] : [CLUSTER_NET];
    const supervise = [labSource("node", "supervise.sh"), id, this.disk, rootfs, `${number}`, `${mtu}`, ...networks];
    this.supervisor.start(this.lab.network.inside(["unshare", "--mount", ...supervise]));
    await until(
      `${name} to answer on SSH (see ${this.supervisor.logFile})`,
      90,
      async () => (await attempt(this.ssh("true"))).code === 0,
    );
  }

  /** As a power cut: nothing on the node gets to say goodbye. */
  powerOff(): Promise<void> {
    return this.supervisor.stop();
  }

  async remove(): Promise<void> {
    await this.powerOff();
    await attempt(["umount", "--lazy", this.disk]);
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  /** Repairs a node that is switched off. */
  removeFile(file: string): void {
    fs.rmSync(path.join(this.disk, "upper", file));
  }

  /** Runs a shell command as root and returns what it printed. */
  async shell(command: string): Promise<string> {
    return (await run(this.ssh(command))).trim();
  }

  private ssh(command: string): Command {
    return this.lab.ssh(`root@${this.address}`, command);
  }
}
