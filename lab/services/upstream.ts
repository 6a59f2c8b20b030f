import * as fs from "node:fs";
import * as path from "node:path";
import { imageTools } from "../build/debian";
import { images } from "../build/images";
import type { Releases } from "../build/releases";
import { GATEWAY, type Network } from "../network";
import { labSource } from "../paths";
import { attempt, Daemon, run, until } from "../processes";

const UPSTREAM_HOSTS = ["dl.k8s.io", "github.com", "registry.k8s.io", "ghcr.io", "registry-1.docker.io"];

/** What the internet would serve: release files, apt repositories and images. */
export class Upstream {
  readonly server: Daemon;
  readonly certificateFile: string;
  readonly registry: Daemon;

  constructor(
    private readonly folder: string,
    private readonly network: Network,
  ) {
    this.server = new Daemon(folder, "upstream");
    this.registry = new Daemon(folder, "registry");
    this.certificateFile = path.join(folder, "upstream.crt");
  }

  publish(folders: Releases): void {
    for (const [place, source] of Object.entries(folders)) {
      const link = path.join(this.folder, "www", place);
      fs.mkdirSync(path.dirname(link), { recursive: true });
      fs.rmSync(link, { force: true });
      fs.symlinkSync(source, link);
    }
  }

  /** `storage` is the registry's. */
  async start(storage?: string): Promise<void> {
    if (!fs.existsSync(this.certificateFile)) await this.makeCertificate();
    const config = path.join(this.folder, "registry.json");
    fs.writeFileSync(
      config,
      JSON.stringify({
        version: 0.1,
        log: { level: "warn" },
        storage: {
          filesystem: { rootdirectory: storage ?? (await images()) },
          maintenance: { readonly: { enabled: true } },
        },
        http: { addr: ":5000" },
      }),
    );
    this.registry.start(this.network.inside([path.join(await imageTools(), "docker-registry"), "serve", config]));
    const server = ["--require", require.resolve("tsx/cjs"), labSource("services", "upstream-server.ts")];
    this.server.start(this.network.inside([process.execPath, ...server, this.folder, GATEWAY]));
    for (const port of [80, 5000]) {
      const probe = this.network.inside(["curl", "-s", "--noproxy", "*", `http://${GATEWAY}:${port}/`]);
      await until(`port ${port} (logs are in ${this.folder})`, 30, async () => (await attempt(probe)).code === 0);
    }
  }

  async restart(storage?: string): Promise<void> {
    await this.stop();
    await this.start(storage);
  }

  async stop(): Promise<void> {
    await Promise.all([this.server.stop(), this.registry.stop()]);
  }

  private async makeCertificate(): Promise<void> {
    await run([
      "openssl",
      ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "365"],
      ...["-subj", "/CN=kubestead lab", "-addext", `subjectAltName=DNS:${UPSTREAM_HOSTS.join(",DNS:")}`],
      ...["-keyout", path.join(this.folder, "upstream.key"), "-out", this.certificateFile],
    ]);
  }
}
