import type { Addressed } from "./addresses";
import { UserError } from "./errors";

export const ROLES = ["control-plane", "worker", "both", "etcd", "none"] as const;
export type Role = (typeof ROLES)[number];

export const isControlPlane = (role: Role): boolean => role === "control-plane" || role === "both";
/** Whether Kubernetes has a Node for it. */
export const isNodeRole = (role: Role): boolean => role !== "none" && role !== "etcd";
export const runsWorkloads = (role: Role): boolean => role === "worker" || role === "both";

/** kubeadm's own minimums. */
export const CONTROL_PLANE_NEEDS = { cpus: 2, memoryMib: 1700 };

/** One SSH login. What is not given here comes from the user's own SSH configuration and agent. */
export interface SshLogin {
  /** An address, a DNS name or an alias. */
  host: string;
  port?: number;
  /** Any but root needs sudo. */
  user?: string;
  /** In place of ~/.ssh/config. */
  configFile?: string;
  privateKeyFile?: string;
  privateKey?: string;
  passphrase?: string;
  password?: string;
  agentSocket?: string;
  /** A public key or `SHA256:` fingerprint. Without it, known_hosts decides, or else the key is trusted on first use. */
  hostKey?: string;
}

export interface SshAccess extends SshLogin {
  /** `password` by default. */
  sudoPassword?: string;
  bastion?: SshLogin;
  /** In place of `bastion`: an OpenSSH command that logs in to a jump host, with the user's own SSH settings. */
  jumpCommand?: string[];
  /** For the first contact with a VM that has just been made. What known_hosts has for its address is of an earlier one. */
  isNewMachine?: boolean;
}

/** What an SSH configuration has made of a login. */
export interface Route {
  hostName: string;
  port: number;
  user: string;
  proxyJump?: string;
  proxyCommand?: string;
  identityFiles: string[];
}

export const SSH_SECRETS = ["privateKey", "passphrase", "password", "sudoPassword"] as const;

/** What every backend yields, and all that the Kubernetes components know of it. */
export interface Machine extends Addressed {
  name: string;
  ssh: SshAccess;
  /** Changes when the machine has been given a new system disk, and so must be prepared and joined again. */
  identity?: string;
  /** It is deleted along with its node, so it need not be left clean. */
  disposable?: boolean;
}

/** What was seen at first contact, and is held to from then on. */
export interface Trust {
  hostKey: string;
  bastionKey?: string;
  machineId: string;
  /** Only for the outputs. Each run reads the configuration of the machine that it runs on. */
  route?: Route;
}

export interface KnownMachine extends Machine {
  trust: Trust;
}

export type SeenKeys = Partial<Pick<Trust, "hostKey" | "bastionKey">>;

/** A machine of the stack that is no node, such as a mirror or a bastion. It has no keys if it has never answered. */
export interface OtherMachine extends Machine {
  keys?: SeenKeys;
}

/** The way into a cluster: through any of its control planes. */
export interface ClusterAccess {
  id: string;
  controlPlanes: Record<string, KnownMachine>;
  /** kubeadm, if absent. */
  distribution?: "k3s" | "microk8s";
  /** The digest of its CA. A host on which MicroK8s has only been installed answers too, for a cluster of its own. */
  authority?: string;
  apiTimeoutSeconds?: number;
  /** Others built it, so it outlives its stack, unless `resetOnDestroy`. */
  isAdopted?: boolean;
  resetOnDestroy?: boolean;
  /** In place of the control planes, for a cluster that is only patched. */
  kubeconfig?: { text?: string; file?: string; context?: string };
}

/** The command whose stdin and stdout lead to `target` through a jump host. */
export const forwardingCommand = ([program = "ssh", ...args]: string[], target: string): string[] => [
  program,
  "-W",
  target,
  ...args,
];

export function trustedAccess({ name, ssh, trust }: Machine & { trust?: Trust }): SshAccess {
  if (trust === undefined)
    throw new UserError(
      `${name} has not been checked yet. Run without --target, or also target the cluster's Preflight or HostSurvey.`,
    );
  return { ...ssh, hostKey: trust.hostKey, bastion: ssh.bastion && { ...ssh.bastion, hostKey: trust.bastionKey } };
}

/** Whether two descriptions are of the same installed system. */
export const isSameSystem = (a: KnownMachine, b: KnownMachine): boolean =>
  a.identity === b.identity && a.trust.machineId === b.trust.machineId;
