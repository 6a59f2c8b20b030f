import { once } from "node:events";
import * as fs from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import * as path from "node:path";
import { imageTools } from "../build/debian";
import type { Network } from "../network";
import { attempt, type Command, Daemon, until } from "../processes";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

interface Options {
  tls?: object;
  auth?: object;
  /** Whose loopback it listens on. This machine's by default. */
  network?: Network;
  /** In place of loopback, an address in that network. */
  address?: string;
}

/** A real, empty docker-registry. */
export class LoopbackRegistry {
  private constructor(
    readonly host: string,
    readonly storage: string,
    private readonly daemon: Daemon,
  ) {}

  static async start(
    folder: string,
    { tls, auth, network, address = "127.0.0.1" }: Options = {},
  ): Promise<LoopbackRegistry> {
    const port = await freePort();
    const storage = path.join(folder, "storage");
    const config = path.join(folder, "config.json");
    fs.mkdirSync(storage, { recursive: true });
    const settings = {
      storage: { filesystem: { rootdirectory: storage }, delete: { enabled: true } },
      http: { addr: `${address}:${port}`, tls },
      auth,
    };
    fs.writeFileSync(config, JSON.stringify({ version: 0.1, log: { level: "warn" }, ...settings }));
    const daemon = new Daemon(folder, "registry");
    const inside = (command: Command): Command => network?.inside(command) ?? command;
    daemon.start(inside([path.join(await imageTools(), "docker-registry"), "serve", config]));
    const probe = inside(["bash", "-c", `: </dev/tcp/${address}/${port}`]);
    await until(`a registry (see ${daemon.logFile})`, 30, async () => (await attempt(probe)).code === 0);
    return new LoopbackRegistry(`${address}:${port}`, storage, daemon);
  }

  /** From its own access log. */
  get uploads(): number {
    return fs.readFileSync(this.daemon.logFile, "utf8").match(/"(PUT|PATCH) \S+\/blobs\/uploads\//g)?.length ?? 0;
  }

  stop(): Promise<void> {
    return this.daemon.stop();
  }
}
