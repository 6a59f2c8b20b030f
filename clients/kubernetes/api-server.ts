import { Agent, type ClientRequestArgs, request } from "node:http";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { connect, type ConnectionOptions } from "node:tls";
import { parse } from "yaml";
import { UserError } from "../../model/errors";
import { HOST_PATHS } from "../../model/host-paths";
import type { KnownMachine } from "../../model/machine";
import { parseMembership } from "../../model/membership";
import { sh } from "../../model/scripts/shell";
import { Host } from "../ssh/host";

const REQUEST_SECONDS = 30;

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

interface AdminConfig {
  clusters: [{ cluster: { "certificate-authority-data": string } }];
  users: [{ user: { "client-certificate-data": string; "client-key-data": string } }];
}

const READ_ACCESS = sh`
[ -e ${HOST_PATHS.adminConfig} ] || exit 0
cat ${HOST_PATHS.membership}; echo
grep -oP -- '--secure-port=\K\d+' /etc/kubernetes/manifests/kube-apiserver.yaml
cat ${HOST_PATHS.adminConfig}`;

class TunnelAgent extends Agent {
  constructor(private readonly open: () => Promise<Duplex>) {
    super({ keepAlive: true, maxSockets: 4 });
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

  private constructor(
    readonly machine: KnownMachine,
    readonly host: Host,
    readonly kubeconfig: string,
    port: number,
  ) {
    const { clusters, users } = parse(kubeconfig) as AdminConfig;
    this.caCertificate = atob(clusters[0].cluster["certificate-authority-data"]);
    const { "client-certificate-data": cert, "client-key-data": key } = users[0].user;
    const tls: ConnectionOptions = {
      ca: this.caCertificate,
      cert: atob(cert),
      key: atob(key),
      servername: "kubernetes",
    };
    this.agent = new TunnelAgent(async () => connect({ ...tls, socket: await host.tunnel(port) }));
  }

  /** Fails unless the machine is a control plane of this cluster, with an API server that is ready. */
  static async open(machine: KnownMachine, clusterId: string): Promise<ApiServer> {
    const host = Host.of(machine);
    const [first = "", port, ...kubeconfig] = (
      await host.run("reading the admin's credentials", READ_ACCESS, { seconds: 30 })
    ).split("\n");
    const membership = parseMembership(first);
    if (membership?.stage !== "joined" || membership.cluster !== clusterId)
      throw new UserError(`${machine.name}: it has not joined.`);

    const server = new ApiServer(machine, host, kubeconfig.join("\n"), Number(port));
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
