import * as fs from "node:fs";
import * as path from "node:path";
import type { LabSite } from "../site";
import { CLUSTER_NET, GATEWAY, MTU, Network } from "../network";
import { labSource } from "../paths";
import { attempt, type Command, Daemon, run, until } from "../processes";
import { installPackages } from "../requirements";

const PACKAGES = [
  ...["libvirt-daemon-system", "libvirt-clients", "qemu-system-x86", "qemu-utils", "ovmf", "dnsmasq-base", "iptables"],
  ...["openssh-server", "fdisk", "mtools", "e2fsprogs", "libxml2-utils", "xz-utils"],
];

export const installLibvirt = (): Promise<void> => installPackages(PACKAGES);

/** `local` shares the lab's network namespace. `remote` is a machine of its own, reached by qemu+ssh:// alone. */
export const HYPERVISORS = ["local", "remote"] as const;

const REMOTE_ADDRESS = `${CLUSTER_NET}.2`;

/** A real libvirtd with emulated guests. Each has the lab's network on a host bridge named `cluster`. */
export class Hypervisor {
  readonly uri: string;
  readonly socket: string;
  /** What the hypervisor itself knows as /var/lib/libvirt/images. */
  readonly imagesFolder: string;
  private readonly folder: string;
  private readonly socketUri: string;
  private readonly network: Network;
  private readonly daemon: Daemon;
  private readonly isRemote: boolean;

  constructor(
    private readonly lab: LabSite,
    name: (typeof HYPERVISORS)[number],
  ) {
    this.isRemote = name === "remote";
    this.folder = path.join(lab.folder, `libvirt-${name}`);
    this.imagesFolder = path.join(this.folder, "lib/images");
    this.daemon = new Daemon(this.folder, "libvirtd");
    this.network = this.isRemote ? new Network(`${lab.network.namespace}-${name}`) : lab.network;
    this.socket = path.join(this.folder, "run/libvirt-sock");
    this.socketUri = `qemu+unix:///system?socket=${this.socket}`;
    this.uri = this.isRemote ? `qemu+ssh://root@${REMOTE_ADDRESS}/system?command=${this.folder}/ssh` : this.socketUri;
  }

  async start(): Promise<void> {
    fs.mkdirSync(this.folder, { recursive: true });
    if (this.isRemote && !this.network.exists) await Promise.all([this.plugIn(), this.setUpSsh()]);
    const script = [labSource("hypervisor", "run.sh"), this.folder, ...(this.isRemote ? [REMOTE_ADDRESS] : [])];
    this.daemon.start(
      this.network.inside(["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", ...script]),
    );
    await until(
      `libvirtd (see ${this.daemon.logFile})`,
      120,
      async () => (await attempt(this.command(["version"]))).code === 0,
    );
  }

  /** As a power cut, for its guests too. */
  powerOff(): Promise<void> {
    return this.daemon.stop("SIGKILL");
  }

  async remove(): Promise<void> {
    await this.powerOff();
    if (this.isRemote) await this.network.remove();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  async virsh(...args: string[]): Promise<string> {
    return (await run(this.command(args))).trim();
  }

  private command(args: string[]): Command {
    return ["virsh", "--quiet", "--connect", this.socketUri, ...args];
  }

  private async plugIn(): Promise<void> {
    const { namespace } = this.network;
    await run(["ip", "netns", "add", namespace]);
    const cable = `link add remote mtu ${MTU} master cluster up type veth peer name uplink mtu ${MTU} netns ${namespace}`;
    await run(this.lab.network.inside(["ip", "-batch", "-"]), { input: cable });
    const input = [
      "link set lo up",
      `link add cluster address 02:00:00:77:00:02 mtu ${MTU} up type bridge`,
      "link set uplink master cluster up",
      `address add ${REMOTE_ADDRESS}/24 dev cluster`,
      `route add default via ${GATEWAY}`,
    ].join("\n");
    await run(this.network.inside(["ip", "-batch", "-"]), { input });
  }

  /** An `ssh` that has the lab's known_hosts in place of the user's own. */
  private async setUpSsh(): Promise<void> {
    const file = (name: string): string => path.join(this.folder, name);
    await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file("host_key")]);
    fs.copyFileSync(`${this.lab.keyFile}.pub`, file("authorized_keys"));
    fs.writeFileSync(file("known_hosts"), `${REMOTE_ADDRESS} ${fs.readFileSync(file("host_key.pub"), "utf8")}`);
    fs.writeFileSync(
      file("ssh"),
      `#!/bin/sh\nexec ssh -F /dev/null -o UserKnownHostsFile='${file("known_hosts")}' "$@"\n`,
      { mode: 0o755 },
    );
  }
}
