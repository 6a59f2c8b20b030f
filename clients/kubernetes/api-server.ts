import { Agent, type ClientRequestArgs, request } from "node:http";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { connect, type ConnectionOptions } from "node:tls";
import { K3S_ADMIN_CONFIG } from "../../model/distributions/k3s";
import { MICROK8S_ADMIN_CONFIG, MICROK8S_CLUSTERING } from "../../model/distributions/microk8s";
import { authorityOf } from "../../model/distributions/spec";
import { UserError } from "../../model/errors";
import { HOST_PATHS } from "../../model/host-paths";
import { currentContext } from "../../model/kubeconfig";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { parseMembership } from "../../model/membership";
import { type Script, sh } from "../../model/scripts/shell";
import { Host } from "../ssh/host";

const REQUEST_SECONDS = 30;
export const NOT_JOINED = "it has not joined.";

export interface ApiRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  body?: unknown;
  contentType?: string;
}

export interface ApiResponse {
  status: number;
  body: string;
}

const READ_ACCESS = sh`
[ -e ${HOST_PATHS.adminConfig} ] || exit 0
cat ${HOST_PATHS.membership} 2>/dev/null || true; echo
grep -oP -- '--secure-port=\K\d+' /etc/kubernetes/manifests/kube-apiserver.yaml
cat ${HOST_PATHS.adminConfig}`;

const ADMIN_CONFIGS = { k3s: K3S_ADMIN_CONFIG, microk8s: MICROK8S_ADMIN_CONFIG };

/**
 * A control plane that has left MicroK8s keeps the cluster's CA, and serves an empty cluster of its own with it. It looks
 * like the only node of a cluster, so the other control planes must tell.
 */
async function hasLeftMicroK8s(machine: KnownMachine, { controlPlanes }: ClusterAccess): Promise<boolean> {
  const others = Object.values(controlPlanes).filter(({ name }) => name !== machine.name);
  const clusteringOf = (each: KnownMachine): Promise<string> =>
    Host.of(each).run("asking whether it is in a cluster", MICROK8S_CLUSTERING, { seconds: 30 });
  if (others.length === 0 || !(await clusteringOf(machine)).includes("alone")) return false;
  return (await Promise.all(others.map(clusteringOf))).some((clustering) => clustering.includes("clustered"));
}

/** Each tunnel holds a session of sshd, and an `ApiServer` may be dropped at any time. */
const IDLE_SECONDS = 5;

class TunnelAgent extends Agent {
  private readonly idle = setTimeout(() => this.closeIdle(), IDLE_SECONDS * 1000).unref();

  constructor(private readonly open: () => Promise<Duplex>) {
    super({ keepAlive: true, maxSockets: 4 });
    this.on("free", () => this.idle.refresh());
  }

  private closeIdle(): void {
    for (const socket of Object.values(this.freeSockets).flat()) socket?.destroy();
  }

  override createConnection(
    _options: ClientRequestArgs,
    created: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    this.open().then(
      (socket) => created(null, socket),
      (error: Error) => created(error, undefined as never),
    );
  }
}

/**
 * One control plane's API server, reached through SSH. The machine that runs Pulumi needs no route to the endpoint,
 * and credentials are read when they are needed, so stored ones cannot go stale.
 */
export class ApiServer {
  readonly caCertificate: string;
  private readonly agent: Agent;
  private readonly token?: string;

  private constructor(
    readonly machine: KnownMachine,
    readonly host: Host,
    readonly kubeconfig: string,
    readonly port?: number,
  ) {
    const { cluster, user } = currentContext(kubeconfig);
    this.caCertificate = atob(cluster["certificate-authority-data"] ?? "");
    this.token = user.token;
    const [cert, key] = [user["client-certificate-data"], user["client-key-data"]].map((data) => data && atob(data));
    const tls: ConnectionOptions = { ca: this.caCertificate, cert, key, servername: "kubernetes" };
    const named = new URL(cluster.server);
    const tunnel = (): Promise<Duplex> => (port ? host.tunnel(port) : host.tunnel(Number(named.port), named.hostname));
    this.agent = new TunnelAgent(async () => connect({ ...tls, socket: await tunnel() }));
  }

  private static async ofMember(machine: KnownMachine, cluster: ClusterAccess): Promise<ApiServer | undefined> {
    const { id, distribution, authority } = cluster;
    const host = Host.of(machine);
    const read = (script: Script): Promise<string> =>
      host.run("reading the admin's credentials", script, { seconds: 30 });
    if (distribution !== undefined) {
      const kubeconfig = await read(sh`[ ! -e ${ADMIN_CONFIGS[distribution]} ] || cat ${ADMIN_CONFIGS[distribution]}`);
      const server = kubeconfig === "" ? undefined : new ApiServer(machine, host, kubeconfig);
      if (server === undefined || (authority !== undefined && authority !== authorityOf(server.caCertificate)))
        return undefined;
      return distribution === "microk8s" && (await hasLeftMicroK8s(machine, cluster)) ? undefined : server;
    }
    const [first = "", port, ...kubeconfig] = (await read(READ_ACCESS)).split("\n");
    const membership = parseMembership(first);
    const hasJoined = membership?.stage === "joined" && membership.cluster === id;
    return hasJoined ? new ApiServer(machine, host, kubeconfig.join("\n"), Number(port)) : undefined;
  }

  /** That of a kubeadm control plane that no stack has to have claimed. */
  static async ofAnyCluster(machine: KnownMachine): Promise<ApiServer> {
    const host = Host.of(machine);
    const [, port, ...kubeconfig] = (await host.run("reading the admin's credentials", READ_ACCESS)).split("\n");
    if (port === undefined)
      throw new UserError(
        `${machine.name}: it has no ${HOST_PATHS.adminConfig}, so it is no control plane of kubeadm's.`,
      );
    return new ApiServer(machine, host, kubeconfig.join("\n"), Number(port));
  }

  /** Fails unless the machine is a control plane of this cluster, with an API server that is ready. */
  static async open(machine: KnownMachine, cluster: ClusterAccess): Promise<ApiServer> {
    const server = await ApiServer.ofMember(machine, cluster);
    if (server === undefined) throw new UserError(`${machine.name}: ${NOT_JOINED}`);
    const { status, body } = await server
      .send({ method: "GET", path: "/readyz" })
      .catch((error: Error) => ({ status: 0, body: error.message }));
    if (status === 200) return server;
    throw new UserError(
      `${machine.name}: its API server is not ready: ${body.match(/^\[-\].*/gm)?.join("; ") ?? body.trim()}.`,
    );
  }

  send({ method, path, body, contentType = "application/json" }: ApiRequest): Promise<ApiResponse> {
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      "content-type": contentType,
      "content-length": Buffer.byteLength(payload),
      "user-agent": "kubestead",
      ...(this.token && { authorization: `Bearer ${this.token}` }),
    };
    return new Promise((resolve, reject) => {
      const signal = AbortSignal.timeout(REQUEST_SECONDS * 1000);
      request({ host: "kubernetes", agent: this.agent, method, path, headers, signal }, (response) => {
        text(response).then((answer) => resolve({ status: response.statusCode ?? 0, body: answer }), reject);
      })
        .on("error", reject)
        .end(payload);
    });
  }
}
