// Thousands of light hosts in one process. Their SSH is real; what a script does is simulated.
import * as fs from "node:fs";
import type { Lab } from "../lab";
import { labSource } from "../paths";
import { Daemon, run, until } from "../processes";

export const SIMULATED_SSH_PORT = 2200;
const NET = "10.78";

export interface HostName {
  name: string;
  address: string;
}

export const simulatedHost = (number: number): HostName => ({
  name: `n${number}`,
  address: `${NET}.${number >> 7}.${(number & 127) + 1}`,
});

export function simulatedHostAt(address: string): HostName {
  const [, , high = 0, low = 0] = address.split(".").map(Number);
  return simulatedHost((high << 7) + low - 1);
}

export class SimulatedHosts {
  private constructor(private readonly server: Daemon) {}

  /** They answer inside the lab's network. With `kubeconfig`, those that join get a Node in that real cluster. */
  static async start(lab: Lab, kubeconfig?: string): Promise<SimulatedHosts> {
    const cwd = fs.mkdtempSync(`${lab.folder}/simulation-`);
    if (kubeconfig !== undefined) fs.writeFileSync(`${cwd}/kubeconfig`, kubeconfig, { mode: 0o600 });
    await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key"], { cwd });
    const certificate = ["-newkey", "rsa:2048", "-nodes", "-subj", "/CN=kubernetes"];
    await run(["openssl", "req", "-x509", ...certificate, "-keyout", "tls.key", "-out", "tls.crt"], { cwd });
    await run(lab.network.inside(["ip", "route", "replace", "local", `${NET}.0.0/16`, "dev", "lo"]));
    const server = new Daemon(cwd, "server");
    const program = ["--require", require.resolve("tsx/cjs"), labSource("simulation", "server.ts")];
    server.start(lab.network.inside([process.execPath, ...program, cwd]));
    const hosts = new SimulatedHosts(server);
    await until(`the simulation (see ${server.logFile})`, 60, () => hosts.log.includes("listening"));
    return hosts;
  }

  /** The most SSH connections that were open at once. */
  get peakConnections(): number {
    return Number(this.log.match(/(?<=^connections )\d+/gm)?.at(-1) ?? 0);
  }

  stop(): Promise<void> {
    return this.server.stop();
  }

  private get log(): string {
    return fs.readFileSync(this.server.logFile, "utf8");
  }
}
