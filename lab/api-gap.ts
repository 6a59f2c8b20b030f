// The longest time for which a client of the API gets no answer.
import * as fs from "node:fs";
import * as path from "node:path";
import { currentContext } from "../model/kubeconfig";
import { labSource } from "./paths";
import { type Command, Daemon, until } from "./processes";

export interface Gap {
  seconds: number;
  requests: number;
  failed: number;
}

export interface Client {
  folder: string;
  kubeconfig: string;
  /** In place of the kubeconfig's. */
  url?: string;
  /** Runs a command where the client is to be. */
  place: (command: Command) => Command;
}

export async function gapDuring(
  { folder, kubeconfig, url, place }: Client,
  work: () => Promise<unknown>,
): Promise<Gap> {
  const own = fs.mkdtempSync(path.join(folder, "client-"));
  const { cluster, user } = currentContext(kubeconfig);
  const files = {
    ca: cluster["certificate-authority-data"],
    cert: user["client-certificate-data"],
    key: user["client-key-data"],
  };
  for (const [name, base64 = ""] of Object.entries(files)) fs.writeFileSync(path.join(own, name), atob(base64));
  const client = new Daemon(own, "client");
  client.start(place([process.execPath, labSource("services", "api-client.js"), url ?? cluster.server, own]));
  const lines = (): string[] => fs.readFileSync(client.logFile, "utf8").match(/^\d+ .*/gm) ?? [];
  let end: number;
  try {
    await until("the client's first answer", 30, () => lines().some((line) => line.endsWith(" 200")));
    await work();
  } finally {
    end = Date.now();
    await client.stop();
  }
  const answered = lines().filter((line) => line.endsWith(" 200"));
  const times = [...answered.map((line) => parseInt(line)), end];
  const seconds = Math.max(...times.map((time, index) => time - (times[index - 1] ?? time))) / 1000;
  return { seconds, requests: lines().length, failed: lines().length - answered.length };
}
