import * as fs from "node:fs";
import * as path from "node:path";
import { type HostSystem, hostSystem } from "../build/systems";
import type { LabSite } from "../site";
import { CLUSTER_NET, CLUSTER_NET_V6, MANAGEMENT_NET, MTU } from "../network";
import { labSource } from "../paths";
import { attempt, type Command, Daemon, run, until } from "../processes";
import { AUTHORIZED_KEYS, writeIdentity } from "./identity";

/** What supervise.sh keeps from one boot to the next. */
const DISK_FOLDERS = ["upper", "containerd", "kubelet"];
/** An overlay records replaced folders in extended attributes. */
const EXACT_COPY = ["--xattrs", "--xattrs-include=*", "--numeric-owner", "--blocking-factor=2048"];

export interface NodeSpec {
  name: string;
  /** The last part of its addresses. */
  number: number;
  release?: HostSystem;
  mtu?: number;
  /** Adds a second NIC on the management network, which also takes the default route. */
  management?: boolean;
  /** With `only`, it has no IPv4 address. */
  ipv6?: "also" | "only";
}

/** A bare SSH host: a systemd-nspawn container whose disk survives a power cut, until it is removed. */
export class LabNode {
  readonly name: string;
  readonly address: string;
  readonly ipv6Address: string;
  readonly managementAddress: string;
  private readonly folder: string;
  private readonly disk: string;
  private readonly supervisor: Daemon;

  constructor(
    private readonly lab: LabSite,
    readonly spec: NodeSpec,
  ) {
    this.name = spec.name;
    this.ipv6Address = `${CLUSTER_NET_V6}${spec.number}`;
    this.address = spec.ipv6 === "only" ? this.ipv6Address : `${CLUSTER_NET}.${spec.number}`;
    this.managementAddress = `${MANAGEMENT_NET}.${spec.number}`;
    this.folder = path.join(lab.folder, "nodes", spec.name);
    this.disk = path.join(this.folder, "disk");
    this.supervisor = new Daemon(this.folder, "console");
  }

  get hostKey(): string {
    return fs.readFileSync(path.join(this.disk, "upper/etc/ssh/lab_host_key.pub"), "utf8").trim();
  }

  async powerOn(): Promise<void> {
    const { name, number, release = "trixie", mtu = MTU, management = false, ipv6 } = this.spec;
    const system = await hostSystem(release);
    const rootfs = path.join(system, "rootfs");
    this.lab.upstream.publish({ [`debian/${release}`]: path.join(system, "repository") });
    if (release === "rocky") this.lab.upstream.publish({ "rocky/9": path.join(system, "rpm") });
    if (!fs.existsSync(path.join(this.disk, "upper"))) {
      await this.mountDisk();
      const authorizedKey = fs.readFileSync(`${this.lab.keyFile}.pub`, "utf8");
      await writeIdentity(path.join(this.disk, "upper"), rootfs, {
        name,
        address: this.address,
        release,
        authorizedKey,
      });
    }
    const id = `${this.lab.network.namespace}-${name}`;
    const own =
      ipv6 === undefined ? CLUSTER_NET : { also: `${CLUSTER_NET} ${CLUSTER_NET_V6}`, only: CLUSTER_NET_V6 }[ipv6];
    const networks = management ? [own, MANAGEMENT_NET] : [own];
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

  /** Copies the disk of a node that is switched off. */
  async saveDisk(archive: string): Promise<void> {
    await run(["tar", ...EXACT_COPY, "--directory", this.disk, "--create", "--file", archive, ...DISK_FOLDERS]);
  }

  /** Replaces the node with one that is switched off and has a saved disk, which may come from an earlier lab. */
  async restoreDisk(archive: string): Promise<void> {
    await this.remove();
    await this.mountDisk();
    await run(["tar", ...EXACT_COPY, "--directory", this.disk, "--extract", "--file", archive]);
    fs.copyFileSync(`${this.lab.keyFile}.pub`, path.join(this.disk, "upper", AUTHORIZED_KEYS));
  }

  /** Repairs a node that is switched off. */
  removeFile(file: string): void {
    fs.rmSync(path.join(this.disk, "upper", file));
  }

  /** Shrinks its disk for as long as `work` takes. */
  async withFreeSpace<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
    const { blocks, bfree, bsize } = fs.statfsSync(this.disk);
    const resize = (size: number): Promise<string> => run(["mount", "-o", `remount,size=${size}`, this.disk]);
    await resize((blocks - bfree) * bsize + bytes);
    try {
      return await work();
    } finally {
      await resize(blocks * bsize);
    }
  }

  /** Runs a program of this machine in the node's network, until the node next boots. */
  inside(command: Command): Command {
    return ["nsenter", `--net=/proc/${this.supervisor.pid ?? ""}/root/run/netns/node`, ...command];
  }

  /** Runs a shell command as root and returns what it printed. */
  async shell(command: string): Promise<string> {
    return (await run(this.ssh(command))).trim();
  }

  /** In memory: fast for etcd, and kubelet's disk pressure does not depend on this machine's free space. */
  private async mountDisk(): Promise<void> {
    fs.mkdirSync(this.disk, { recursive: true });
    await run(["mount", "-t", "tmpfs", "-o", "size=8G,mode=755", "lab-node", this.disk]);
  }

  private ssh(command: string): Command {
    return this.lab.ssh(`root@${this.address}`, command);
  }
}
