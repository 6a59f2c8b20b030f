import { execFile } from "node:child_process";
import { mkdtemp, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import { parseDocument } from "yaml";
import type { ChartMetadata, ChartSource, ChartUse } from "../model/bundle/charts";
import type { Sources } from "../model/config/sources";
import { lastLines, UserError } from "../model/errors";
import { proxyVariables } from "../model/render/host-files";
import { dataOf } from "../model/yaml-data";

const execute = promisify(execFile);

/** A downloaded Helm. It finds the user's own logins to repositories and registries. */
export class Helm {
  private constructor(
    private readonly folder: string,
    private readonly sources: Sources,
  ) {}

  /** `folder` is an empty one, which must last. */
  static async unpack(archive: string, folder: string, sources: Sources): Promise<Helm> {
    await execute("tar", ["-xzf", archive, "--strip-components=1", "-C", folder]);
    await writeFile(join(folder, "ca.pem"), [...rootCertificates, sources.caCertificate ?? ""].join("\n"));
    return new Helm(folder, sources);
  }

  /** Returns the file. */
  pull({ chart, repository, version }: ChartSource): Promise<string> {
    const flags = Object.entries({
      repo: repository,
      version,
      "ca-file": this.sources.caCertificate && join(this.folder, "ca.pem"),
    }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
    return this.intoFile(["pull", ...flags], chart);
  }

  /** Returns the file. */
  package(folder: string): Promise<string> {
    return this.intoFile(["package"], folder);
  }

  async metadata(archive: string): Promise<ChartMetadata> {
    return dataOf(parseDocument(await this.run(["show", "chart"], archive)), "its Chart.yaml") as ChartMetadata;
  }

  /** The manifests that an installation would make, with its hooks but not its tests. */
  async render(archive: string, { release, namespace, values }: ChartUse, kubernetes: string): Promise<string> {
    const file = join(this.folder, "values.json");
    await writeFile(file, JSON.stringify(values));
    const flags = [`--namespace=${namespace}`, `--values=${file}`, `--kube-version=${kubernetes}`, "--skip-tests"];
    return this.run(["template", ...flags, release], archive);
  }

  private async intoFile(args: string[], chart: string): Promise<string> {
    const destination = await mkdtemp(join(this.folder, "chart-"));
    await this.run([...args, `--destination=${destination}`], chart);
    return join(destination, (await readdir(destination))[0] ?? "");
  }

  private async run(args: string[], chart: string): Promise<string> {
    const env = { ...process.env, ...proxyVariables({ sources: this.sources, internal: [] }) };
    try {
      const options = { env, maxBuffer: 2 ** 28, timeout: 600_000 };
      return (await execute(join(this.folder, "helm"), [...args, "--", chart], options)).stdout;
    } catch (error) {
      const { stderr, code } = error as { stderr?: string; code?: unknown };
      throw new UserError(`helm ${args[0]} failed: ${lastLines(stderr || String(code), 8).replace(/^Error: /, "")}`);
    }
  }
}
