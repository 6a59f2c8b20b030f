// The providers' process of one run, with its SSH, its API requests and its virsh led to the simulation.
import type { SimulatedHost } from "../../lab/simulation/host";
import { clock, never } from "./simulated-clock";
import { SimulatedProcess } from "./simulated-process";
import type { SimulatedStack } from "./simulated-stack";

const SCRIPT_MS = 100;

export class ProviderHost extends SimulatedProcess {
  private readonly files = new Map<string, string>();

  constructor(
    private readonly stack: SimulatedStack,
    print: (line: string) => void,
    /** It must open no connection. */
    private readonly isPreview: boolean,
  ) {
    super(print);
    Object.assign(this.standIns, this.localStandIns());
    this.leadSsh();
    this.leadApi();
  }

  providerOf(kind: string) {
    return this.load("providers/dispatch.ts").adapt(this.load("providers/kinds.ts").PROVIDERS[kind]);
  }

  private error(kind: "UnreachableError" | "HostKeyError", message: string): Error {
    return new (this.load("clients/ssh/errors.ts")[kind])(message);
  }

  /** One script, API request or virsh command, with the fault that strikes it. */
  private async step<Result>(
    host: SimulatedHost | undefined,
    what: string,
    ms: number,
    act: (failsHalfWay: boolean) => Result,
  ): Promise<Result> {
    const { cluster } = this.stack;
    if (!this.isAlive) return never();
    if (this.isPreview) cluster.breakPromise("a preview opened a connection");
    const fault = this.stack.strike(host, what, this);
    if (fault === "killed before") return this.stack.kill(this);
    if (fault === "hanging" || ms > 0) await this.sleep(fault === "hanging" ? 60_000 : ms);
    const cut = () => this.error("UnreachableError", `${host?.name ?? "virsh"}: the connection was lost.`);
    if (fault === "cut before" || fault === "hanging" || (host && !cluster.isUp(host))) throw cut();
    if (!this.isAlive) return never();

    const result = act(fault === "failing");
    if (fault === "cut after") throw cut();
    if (fault === "killed after") return this.stack.kill(this);
    if (ms > 0 && host && host.scriptRunsUntil > clock.now) await this.sleep(host.scriptRunsUntil - clock.now);
    return result;
  }

  private reach({ name, access }): SimulatedHost {
    const { cluster } = this.stack;
    const host = cluster.add(name, access.host);
    host.address ||= access.host;
    if (cluster.isUp(host) && (access.hostKey ?? host.hostKey) !== host.hostKey)
      throw this.error("HostKeyError", `${name}: its host key has changed.`);
    return host;
  }

  private leadSsh() {
    const { cluster } = this.stack;
    const { UserError } = this.load("model/errors.ts");
    const connect = async (client) => {
      const host = this.reach(client);
      if (!cluster.isUp(host)) throw this.error("UnreachableError", `${host.name}: no route to host.`);
      return { hostKey: host.hostKey };
    };
    const run = async (client, doing: string, { text }) => {
      const host = this.reach(client);
      return this.step(host, doing, doing.startsWith("reading") ? 0 : SCRIPT_MS, (failsHalfWay) => {
        try {
          return cluster.run(host, text, failsHalfWay);
        } catch (error) {
          throw new UserError(`${host.name}: ${doing} failed: ${error.message}`);
        }
      });
    };
    Object.assign(this.load("clients/ssh/host.ts").Host.prototype, {
      connect() {
        return connect(this);
      },
      run(doing, script) {
        return run(this, doing, script);
      },
    });
  }

  private request(host: SimulatedHost, request) {
    const { stack } = this;
    return this.step(host, `${request.method} ${request.path}`, 0, (fails) =>
      fails || stack.isCutOff(this) ? { status: 503, body: "away" } : stack.cluster.answer(host, request),
    );
  }

  private leadApi() {
    const send = (name: string, request) => this.request(this.stack.cluster.hosts.get(name), request);
    this.load("clients/kubernetes/api-server.ts").ApiServer.prototype.send = function (request) {
      return send(this.machine.name, request);
    };
  }

  /** A kubeconfig's server is a load balancer before the control planes. */
  private async openKubeconfig() {
    const { cluster } = this.stack;
    const { KubernetesApi } = this.load("clients/kubernetes/api.ts");
    return new KubernetesApi(async (request) => {
      const host = [...cluster.hosts.values()].find((each) => cluster.servesApi(each));
      return host ? this.request(host, request) : { status: 503, body: "The API does not answer" };
    });
  }

  private virsh(args: string[], done: (error, stdout: string, stderr: string) => void) {
    const [uri, ...command] = args.slice(args.indexOf("--connect") + 1);
    const run = (fails: boolean) => {
      if (fails) throw new Error("No space left on device");
      return this.stack.hypervisorAt(uri).run(command, this.files);
    };
    const { UnreachableError } = this.load("clients/ssh/errors.ts");
    this.step(undefined, `virsh ${command.join(" ")}`, 0, run).then(
      (output) => done(null, output, ""),
      (error) =>
        done(error, "", error instanceof UnreachableError ? "failed to connect to the hypervisor" : error.message),
    );
    return {};
  }

  /** For what would otherwise touch this machine's files, programs or network. */
  private localStandIns() {
    const withScratchFile = (content, work) => {
      const path = `/scratch/${this.files.size}`;
      this.files.set(path, typeof content === "string" ? content : "");
      return work(path);
    };
    return {
      "node:child_process": { execFile: (_program, args, _options, done) => this.virsh(args, done) },
      "node:fs/promises": { readFile: async (path: string) => this.files.get(path) },
      "clients/scratch.ts": { withScratchFile, withScratchFolder: (work) => work("/scratch") },
      "clients/image-file.ts": { fetchImage: async () => ({ path: "/image", bytes: 2 ** 28, format: "qcow2" }) },
      "clients/archive/content-digest.ts": { versionOf: async () => undefined },
      "clients/kubernetes/kubeconfig.ts": { openKubeconfig: () => this.openKubeconfig() },
      "clients/ssh/pool.ts": { disconnect: async () => undefined },
    };
  }
}
