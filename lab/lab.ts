import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "./build/debian";
import { pulumiFolders } from "./build/go-programs";
import { images } from "./build/images";
import { kubernetesPrograms } from "./build/kubernetes";
import { plugin, type PluginName } from "./build/plugins";
import { defaultReleases } from "./build/releases";
import { Hypervisor, HYPERVISORS } from "./hypervisor/hypervisor";
import { Network } from "./network";
import { LabNode, type NodeSpec } from "./node/node";
import { Cloud } from "./openstack/cloud";
import { LAB_HOME } from "./paths";
import { type Command, Daemon, run, until } from "./processes";
import { installPackages, loadKernelModules } from "./requirements";
import { BareApiServer } from "./services/bare-api-server";
import { Upstream } from "./services/upstream";
import type { LabSite } from "./site";

/** It protects nothing: the lab's state holds only the lab's own throwaway secrets. */
const PASSPHRASE = "kubestead-lab";

/** One isolated lab: a network, upstream services, nodes and a Pulumi backend. Labs of different names never meet. */
export class Lab implements LabSite {
  readonly folder: string;
  readonly network: Network;
  readonly upstream: Upstream;
  readonly cloud: Cloud;
  readonly keyFile: string;
  readonly stateFolder: string;
  private readonly agent: Daemon;
  private readonly agentSocket: string;

  constructor(readonly name: string) {
    this.folder = path.join(LAB_HOME, name);
    this.network = new Network(`kubestead-${name}`);
    this.upstream = new Upstream(this.folder, this.network);
    this.cloud = new Cloud(this);
    this.keyFile = path.join(this.folder, "id_ed25519");
    this.stateFolder = path.join(this.folder, "state");
    this.agent = new Daemon(this.folder, "ssh-agent");
    this.agentSocket = path.join(this.folder, "agent.sock");
  }

  get isUp(): boolean {
    return this.network.exists && this.agent.pid !== undefined;
  }

  node(spec: NodeSpec): LabNode {
    return new LabNode(this, spec);
  }

  hypervisor(name: (typeof HYPERVISORS)[number]): Hypervisor {
    return new Hypervisor(this, name);
  }

  /** Builds what is missing and starts what is not running. */
  async up(): Promise<void> {
    await installPackages();
    await loadKernelModules();
    const [releases] = await Promise.all([defaultReleases(), debian("trixie"), images(), pulumiFolders()]);
    // After this machine has restarted, the nodes' disks are gone, and Pulumi's state must go with them.
    if (!this.network.exists) await this.down();
    fs.mkdirSync(this.stateFolder, { recursive: true, mode: 0o700 });
    fs.chmodSync(this.folder, 0o711);
    await this.network.create();
    this.upstream.publish(releases);
    await Promise.all([this.upstream.start(), this.startAgent()]);
  }

  async down(): Promise<void> {
    await Promise.all([this.cloud.stop(), new BareApiServer(this, "").stop()]);
    await this.removeNodes();
    await Promise.all(HYPERVISORS.map((name) => this.hypervisor(name).remove()));
    await Promise.all([this.upstream.stop(), this.agent.stop()]);
    await Promise.all(["minio", "issuer"].map((name) => new Daemon(this.folder, name).stop()));
    await this.network.remove();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  async removeNodes(): Promise<void> {
    const folder = path.join(this.folder, "nodes");
    const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
    await Promise.all(names.map((name) => this.node({ name, number: 0 }).remove()));
  }

  /** What a command needs to use this lab's tools, backend and key. */
  async environment(): Promise<NodeJS.ProcessEnv> {
    const noProxy = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"].map((name) => [name, ""] as const);
    return {
      ...Object.fromEntries(noProxy),
      PATH: [...(await pulumiFolders()), await kubernetesPrograms(), process.env.PATH].join(path.delimiter),
      SSH_AUTH_SOCK: this.agentSocket,
      PULUMI_HOME: path.join(this.folder, "pulumi"),
      PULUMI_BACKEND_URL: `file://${this.stateFolder}`,
      PULUMI_CONFIG_PASSPHRASE: PASSPHRASE,
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    };
  }

  /** Puts a provider plugin where Pulumi would have downloaded it to. */
  async installPlugin(name: PluginName): Promise<void> {
    const { version, program } = await plugin(name);
    const link = path.join(this.folder, "pulumi/plugins", `resource-${name}-v${version}`, `pulumi-resource-${name}`);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.rmSync(link, { force: true });
    fs.symlinkSync(program, link);
  }

  /** The lab's own way into a host, apart from the product's. */
  ssh(target: string, command: string): Command {
    const options = ["BatchMode=yes", "ConnectTimeout=10", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"];
    const flags = [...options, "IdentitiesOnly=yes", "LogLevel=ERROR"].flatMap((option) => ["-o", option]);
    return this.network.inside(["ssh", "-F", "/dev/null", "-i", this.keyFile, ...flags, target, command]);
  }

  private async startAgent(): Promise<void> {
    if (this.agent.pid !== undefined) return;
    if (!fs.existsSync(this.keyFile)) await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", this.keyFile]);
    fs.rmSync(this.agentSocket, { force: true });
    this.agent.start(["ssh-agent", "-D", "-a", this.agentSocket]);
    await until("ssh-agent", 10, () => fs.existsSync(this.agentSocket));
    await run(["ssh-add", "-q", this.keyFile], { env: { SSH_AUTH_SOCK: this.agentSocket } });
  }
}
