// One simulated machine: what is on its disk, and what runs on it.
import { createHash } from "node:crypto";
import { HOST_PATHS } from "../../model/host-paths";
import { type Membership, parseMembership } from "../../model/membership";

export type Distribution = "kubeadm" | "k3s" | "microk8s";

export const digest = (text: string): string => createHash("md5").update(text).digest("hex");

/** All that a new system disk takes away. */
export interface System {
  files: Map<string, string>;
  distribution?: Distribution;
  /** Set while it is a node. */
  role?: "control-plane" | "worker";
  /** The CA of its cluster. A new MicroK8s is a cluster of its own. */
  authority?: string;
  installedVersion?: string;
  runningVersion?: string;
  containerdVersion?: string;
  /** By program, those that came from upstream. */
  releases?: Record<string, string>;
  etcdVersion?: string;
  /** By program: the settings that it read when it last started. */
  running: Record<string, string>;
  updates: number;
  needsReboot: boolean;
}

export const blankSystem = (): System => ({
  files: new Map(),
  running: {},
  updates: 0,
  needsReboot: false,
});

export class SimulatedHost {
  system = blankSystem();
  disks = 0;
  boots = 0;
  /** These are times. `downUntil` is infinite while it is switched off. */
  downUntil = 0;
  /** Set when it went down by itself, and not by kubestead's doing. */
  crashedAt?: number;
  scriptRunsUntil = 0;
  servicesAwayUntil = 0;
  apiAwayUntil = 0;
  etcdAwayUntil = 0;
  /** From the wiping of a node's disk until it has joined again. */
  isAwaited = false;
  /** How long the node is not Ready after containerd restarts. */
  containerdOutageMs = 0;

  /** Its IPv6 address, in a dual stack. */
  secondAddress?: string;

  constructor(
    readonly name: string,
    public address: string,
  ) {}

  get machineId(): string {
    return digest(`${this.name} ${this.disks}`);
  }

  get bootId(): string {
    return `${digest(`${this.name} boot ${this.boots}`)}----`;
  }

  get hostKey(): string {
    return `ssh-ed25519 ${this.machineId.padEnd(68, "A")}`;
  }

  get membership(): Membership | undefined {
    return parseMembership(this.read(HOST_PATHS.membership));
  }

  read(path: string): string {
    return this.system.files.get(path) ?? "";
  }

  has(path: string): boolean {
    return this.system.files.has(path);
  }

  write(files: Iterable<[string, string]>): void {
    for (const [path, text] of files) this.system.files.set(path, text);
  }

  /** As `rm -r`. */
  remove(path: string): void {
    for (const file of this.system.files.keys())
      if (file === path || file.startsWith(`${path}/`)) this.system.files.delete(file);
  }

  filesBelow(folder: string): [string, string][] {
    return [...this.system.files].filter(([path]) => path.startsWith(`${folder}/`)).sort();
  }
}
