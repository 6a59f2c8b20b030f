import * as fs from "node:fs";
import * as path from "node:path";
import type { LabNode } from "../../../lab/node/node";
import { labSource } from "../../../lab/paths";
import type { Daemon } from "../../../lab/processes";
import { BARE_API_TOKEN, BareApiServer } from "../../../lab/services/bare-api-server";
import { lab } from "./stack";

export const bareApi = new BareApiServer(lab, "10.77.0.1");
export const standIn = (file: string) => fs.readFileSync(labSource("stand-ins", file), "utf8");

/** For one that is a controller of a cluster. */
export function startStandIn(daemon: Daemon, file: string, kubeconfigFile: string) {
  const program = ["--require", require.resolve("tsx/cjs"), labSource("stand-ins", file)];
  daemon.start(lab.network.inside([process.execPath, ...program, kubeconfigFile]));
}

/** By path: what has a machine's stand-ins use `bareApi` as their cluster. */
export const standInFiles = () => ({
  "/etc/stand-in/env": `API=https://${bareApi.address}:6443 TOKEN=${BARE_API_TOKEN}`,
  "/etc/stand-in/ca.crt": fs.readFileSync(path.join(bareApi.folder, "ca.crt"), "utf8"),
  "/etc/stand-in/bare-cluster.sh": standIn("bare-cluster.sh"),
});

export async function startHost(host: LabNode, programs: Record<string, string> = {}) {
  const files = { ...standInFiles(), ...programs };
  const writes = Object.entries(files).map(
    ([file, text]) => `echo ${btoa(text)} | base64 -d | install -D /dev/stdin ${file}`,
  );
  await host.powerOn();
  await host.shell([...writes, "apt-get update", "apt-get install -y --no-install-recommends curl"].join(" && "));
}
