import type { Network } from "./network";
import type { Command } from "./processes";
import type { Upstream } from "./services/upstream";

/** What a lab's machines and services know of it. */
export interface LabSite {
  readonly name: string;
  readonly folder: string;
  readonly network: Network;
  readonly upstream: Upstream;
  readonly keyFile: string;
  ssh(target: string, ...command: string[]): Command;
}
