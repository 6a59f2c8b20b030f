import { once } from "node:events";
import * as fs from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import * as path from "node:path";
import { imageTools } from "../build/debian";
import { Daemon, until } from "../processes";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const answers = (port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(Boolean(socket.destroy()))).on("error", () =>
      resolve(false),
    );
  });

/** A real, empty docker-registry. */
export class LoopbackRegistry {
  private constructor(
    readonly host: string,
    readonly storage: string,
    private readonly daemon: Daemon,
  ) {}

  static async start(folder: string, { tls, auth }: { tls?: object; auth?: object } = {}): Promise<LoopbackRegistry> {
    const port = await freePort();
    const [storage, config] = [path.join(folder, "storage"), path.join(folder, "config.json")];
    fs.mkdirSync(storage, { recursive: true });
    const settings = {
      storage: { filesystem: { rootdirectory: storage }, delete: { enabled: true } },
      http: { addr: `127.0.0.1:${port}`, tls },
      auth,
    };
    fs.writeFileSync(config, JSON.stringify({ version: 0.1, log: { level: "warn" }, ...settings }));
    const daemon = new Daemon(folder, "registry");
    daemon.start([path.join(await imageTools(), "docker-registry"), "serve", config]);
    await until(`a registry (see ${daemon.logFile})`, 30, () => answers(port));
    return new LoopbackRegistry(`127.0.0.1:${port}`, storage, daemon);
  }

  /** From its own access log. */
  get uploads(): number {
    return fs.readFileSync(this.daemon.logFile, "utf8").match(/"(PUT|PATCH) \S+\/blobs\/uploads\//g)?.length ?? 0;
  }

  stop(): Promise<void> {
    return this.daemon.stop();
  }
}
