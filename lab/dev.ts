import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import type { Tree } from "../model/objects";
import { Lab } from "./lab";
import type { NodeSpec } from "./node/node";
import { CHECKOUT } from "./paths";
import { attempt, type Command, run, runAttached } from "./processes";

/** The hosts of Pulumi.dev.yaml, and a spare one to add to it. */
export const DEV_NODES: NodeSpec[] = [
  { name: "cp1", number: 11 },
  { name: "cp2", number: 12 },
  { name: "cp3", number: 13 },
  { name: "w1", number: 21 },
  { name: "w2", number: 22 },
];

/** The dev stack's settings, as a start for those of a test or a benchmark. */
export function devSettings(): Tree {
  const file = parse(fs.readFileSync(path.join(CHECKOUT, "Pulumi.dev.yaml"), "utf8")) as {
    config: Record<string, Tree>;
  };
  return file.config["kubestead:cluster"] ?? {};
}

const NEXT_STEPS = `
The cluster is up. Things to try:

  npm run lab -- exec kubectl get pods -A
  npm run lab -- exec bash                  a shell with pulumi and kubectl
  npm run lab -- exec pulumi up             after you uncomment the host w2 in Pulumi.dev.yaml
  npm run lab -- down                       remove the lab
`;

export const devLab = new Lab("dev");

export async function up(): Promise<void> {
  await devLab.up();
  console.log(`Starting bare hosts: ${DEV_NODES.map((node) => node.name).join(", ")}`);
  await Promise.all(DEV_NODES.map((node) => devLab.node(node).powerOn()));
}

/** Runs a command inside the lab, with the `dev` stack selected and its kubeconfig set. */
export async function exec(command: Command): Promise<number> {
  if (!devLab.isUp) throw new Error("The lab is not running. Start it with `npm run lab -- up` or `npm start`.");
  const kubeconfig = path.join(devLab.folder, "kubeconfig");
  const env = { ...(await devLab.environment()), KUBECONFIG: kubeconfig };
  const pulumi = (...args: string[]): Command => devLab.network.inside(["pulumi", ...args]);
  await run(pulumi("stack", "select", "--create", "dev"), { cwd: CHECKOUT, env });
  const output = await attempt(pulumi("stack", "output", "kubeconfig", "--show-secrets"), { cwd: CHECKOUT, env });
  fs.writeFileSync(kubeconfig, output.code === 0 ? output.stdout : "", { mode: 0o600 });
  return runAttached(devLab.network.inside(command), { cwd: process.env.INIT_CWD, env });
}

export async function start(): Promise<number> {
  await up();
  const code =
    (await exec(["pulumi", "--cwd", CHECKOUT, "up", "--yes", "--skip-preview"])) ||
    (await exec(["kubectl", "get", "nodes", "-o", "wide"]));
  if (code === 0) console.log(NEXT_STEPS);
  return code;
}
