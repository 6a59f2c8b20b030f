import { X509Certificate } from "node:crypto";
import { Host } from "../clients/ssh/host";
import { keyedLines } from "../model/host-facts";
import type { KnownMachine } from "../model/machine";
import { PRINT_CERTIFICATES } from "../model/scripts/certificates";

export const expiryOf = (base64: string): Date => new Date(new X509Certificate(atob(base64)).validTo);

/** Undefined on a worker. */
export async function firstExpiry(machine: KnownMachine): Promise<Date | undefined> {
  const found = keyedLines(await Host.of(machine).run("reading its certificates", PRINT_CERTIFICATES));
  return found("certificate").map(expiryOf).sort((a, b) => a.getTime() - b.getTime())[0];
}
