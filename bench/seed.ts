import * as fs from "node:fs";
import * as path from "node:path";
import { goPrograms } from "../lab/build/go-programs";
import { OciLayout } from "../lab/build/oci-layout";
import { CHECKOUT, LAB_HOME } from "../lab/paths";
import { type Command, run } from "../lab/processes";
import { installPackages } from "../lab/requirements";
import { LoopbackRegistry } from "../lab/services/loopback-registry";
import { mapValues } from "../model/objects";
import { inTurns, type Measurement, seconds } from "./measure";

const MIB = 2 ** 20;
const MEMORY_LIMIT_MB = 200;
const NAMES = Array.from({ length: 20 }, (_, index) => `example.com/team/app${index}:1`);

/** Twenty images on one base and one of four runtimes, each with two layers of its own: 1.03 GiB in all. */
async function writeImages(folder: string): Promise<{ layout: OciLayout; single: string[] }> {
  const layout = new OciLayout(path.join(folder, "all"));
  const base = await layout.layer(80 * MIB);
  const runtimes = [];
  for (let count = 0; count < 4; count++) runtimes.push(await layout.layer(60 * MIB));
  const single = [];
  for (const [index, name] of NAMES.entries()) {
    const image = layout.image([
      base,
      ...runtimes.slice(index % 4, (index % 4) + 1),
      await layout.layer(36 * MIB),
      await layout.layer(MIB),
    ]);
    layout.name(name, image);
    // crane pushes one image from a layout, so each gets a view of the same blobs.
    const view = new OciLayout(path.join(folder, `image-${index}`));
    fs.rmSync(path.join(view.folder, "blobs"), { recursive: true });
    fs.symlinkSync(path.join(layout.folder, "blobs"), path.join(view.folder, "blobs"));
    view.name(name, image);
    single.push(view.folder);
  }
  return { layout, single };
}

async function withRegistry<Result>(
  folder: string,
  work: (registry: LoopbackRegistry) => Promise<Result>,
): Promise<Result> {
  const registry = await LoopbackRegistry.start(path.join(folder, "registry"));
  try {
    return await work(registry);
  } finally {
    await registry.stop();
    fs.rmSync(path.join(folder, "registry"), { recursive: true });
  }
}

const seedCommand = (source: string, host: string): Command => [
  process.execPath,
  path.join(CHECKOUT, "entry/cli.js"),
  "seed",
  source,
  "--to",
  `http://${host}`,
  "--json",
];

async function peakMb(folder: string, command: Command): Promise<number> {
  const report = path.join(folder, "peak");
  await run(["/usr/bin/time", "--format=%M", `--output=${report}`, ...command]);
  return (Number(fs.readFileSync(report, "utf8")) * 1024) / 1e6;
}

async function firstSeed(folder: string, layout: OciLayout, single: string[]): Promise<Measurement> {
  const crane = path.join(await goPrograms("crane"), "crane");
  const tools: Record<string, (host: string) => Command[]> = {
    kubestead: (host) => [seedCommand(layout.folder, host)],
    skopeo: (host) =>
      NAMES.map((name) => [
        "skopeo",
        "copy",
        "-q",
        "--dest-tls-verify=false",
        `oci:${layout.folder}:${name}`,
        `docker://${host}/${name}`,
      ]),
    crane: (host) => NAMES.map((name, index) => [crane, "push", "--insecure", single[index] ?? "", `${host}/${name}`]),
  };
  const timed = (commands: (host: string) => Command[]) => (): Promise<number> =>
    withRegistry(folder, ({ host }) =>
      seconds(async () => {
        for (const command of commands(host)) await run(command);
      }),
    );
  const times = await inTurns(mapValues(tools, timed));
  const { kubestead = NaN, ...baselines } = times;
  const detail = Object.entries(times)
    .map(([tool, took]) => `${tool} ${took.toFixed(1)} s`)
    .join(", ");
  return { name: "seed", ratio: kubestead / Math.min(...Object.values(baselines)), target: 0.5, detail };
}

function repeatedSeed(folder: string, layout: OciLayout): Promise<Measurement[]> {
  return withRegistry(folder, async (registry) => {
    const peak = await peakMb(folder, seedCommand(layout.folder, registry.host));
    const first = registry.uploads;
    await run(seedCommand(layout.folder, registry.host));
    const again = registry.uploads - first;
    return [
      {
        name: "seed-repeat",
        ratio: again / first,
        target: 0,
        detail: `${again} blob uploads, after ${first} the first time`,
      },
      {
        name: "seed-memory",
        ratio: peak / MEMORY_LIMIT_MB,
        target: 1,
        detail: `${peak.toFixed(0)} MB of ${MEMORY_LIMIT_MB}`,
      },
    ];
  });
}

async function largeArchive(folder: string): Promise<Measurement> {
  const layout = new OciLayout(path.join(folder, "large"));
  layout.name("example.com/large:1", layout.image([await layout.layer(4000 * MIB), await layout.layer(800 * MIB)]));
  const archive = path.join(folder, "large.tar");
  await run(["tar", "-C", layout.folder, "-cf", archive, "."]);
  fs.rmSync(layout.folder, { recursive: true });
  const peak = await withRegistry(folder, ({ host }) => peakMb(folder, seedCommand(archive, host)));
  return {
    name: "seed-memory-5g",
    ratio: peak / MEMORY_LIMIT_MB,
    target: 1,
    detail: `${peak.toFixed(0)} MB of ${MEMORY_LIMIT_MB}`,
  };
}

export async function seedBenchmarks(): Promise<Measurement[]> {
  await installPackages();
  await installPackages(["skopeo", "time"]);
  fs.mkdirSync(LAB_HOME, { recursive: true });
  const folder = fs.mkdtempSync(path.join(LAB_HOME, "bench-"));
  try {
    console.log("Seeding 20 images with kubestead, skopeo and crane");
    const { layout, single } = await writeImages(folder);
    const results = [await firstSeed(folder, layout, single), ...(await repeatedSeed(folder, layout))];
    console.log("Seeding a 5 GB archive");
    return [...results, await largeArchive(folder)];
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
