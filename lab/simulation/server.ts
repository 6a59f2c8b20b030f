// Serves a simulated cluster over real SSH and TLS. Its argument is a folder with tls.key, tls.crt and host_key.
// It logs each new peak of open connections. With a `kubeconfig` there too, hosts that join get a Node in that cluster.
import * as fs from "node:fs";
import * as https from "node:https";
import * as net from "node:net";
import * as path from "node:path";
import { text } from "node:stream/consumers";
import { type Connection, Server, type ServerChannel } from "ssh2";
import type { ApiRequest } from "../../clients/kubernetes/api-server";
import { openKubeconfig } from "../../clients/kubernetes/kubeconfig";
import { OUTPUT_MARKER } from "../../model/scripts/shell";
import { SimulatedCluster } from "./cluster";
import type { SimulatedHost } from "./host";
import { SIMULATED_SSH_PORT, simulatedHostAt } from "./hosts";

const API_PORT = 6443;
const read = (name: string): string => fs.readFileSync(path.join(process.argv[2] ?? "", name), "utf8");
const cluster = new SimulatedCluster(read("tls.crt"));

const hostAt = (address = ""): SimulatedHost => cluster.add(simulatedHostAt(address).name, address);

const kubeconfig = path.join(process.argv[2] ?? "", "kubeconfig");
const realApi = fs.existsSync(kubeconfig) ? openKubeconfig({ file: kubeconfig }, 60) : undefined;

async function execute(host: SimulatedHost, script: string): Promise<string> {
  const wasNode = cluster.isMember(host);
  const output = cluster.run(host, script);
  if (realApi === undefined || wasNode || !cluster.isMember(host)) return output;
  const body = { metadata: { name: host.name }, status: { conditions: [{ type: "Ready", status: "True" }] } };
  await (await realApi).call({ method: "POST", path: "/api/v1/nodes", body });
  return output;
}

function relay(channel: ServerChannel, socket: net.Socket): void {
  socket.on("error", () => channel.end()).on("connect", () => channel.write(`${OUTPUT_MARKER}\n`));
  socket.pipe(channel).pipe(socket);
}

function serve(client: Connection, address: string | undefined): void {
  client.on("error", () => undefined).on("authentication", (context) => context.accept());
  client.on("session", (accept) =>
    accept().on("exec", (start, _reject, { command }) => {
      const channel = start();
      const [, host, port] = /\/dev\/tcp\/([^/]+)\/(\d+)/.exec(command) ?? [];
      if (host !== undefined)
        return relay(channel, net.connect({ host, port: Number(port), localAddress: address, noDelay: true }));
      channel.write(`${OUTPUT_MARKER}\n`);
      let script = "";
      const finish = async (): Promise<void> => {
        try {
          if (script !== "") channel.write(await execute(hostAt(address), script));
          channel.exit(0);
        } catch (error) {
          channel.stderr.write(String(error));
          channel.exit(1);
        }
        channel.end();
      };
      channel.on("data", (data: Buffer) => (script += data.toString())).on("end", () => void finish());
    }),
  );
}

https
  .createServer({ key: read("tls.key"), cert: read("tls.crt") }, (request, response) => {
    void text(request).then((payload) => {
      const asked = {
        method: request.method,
        path: request.url,
        contentType: request.headers["content-type"],
        body: JSON.parse(payload || "null") as unknown,
      };
      const { status, body } = cluster.answer(hostAt(request.socket.remoteAddress), asked as ApiRequest);
      response.writeHead(status).end(body);
    });
  })
  .listen(API_PORT, "127.0.0.1");

const hostKeys = [read("host_key")];
let open = 0;
let peak = 0;

function accept(socket: net.Socket): void {
  if (++open > peak) console.log(`connections ${(peak = open)}`);
  socket.on("close", () => (open -= 1));
  new Server({ hostKeys }, (client) => serve(client, socket.localAddress)).injectSocket(socket);
}

net.createServer({ noDelay: true }, accept).listen(SIMULATED_SSH_PORT, "0.0.0.0", () => console.log("listening"));
