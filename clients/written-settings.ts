import { readFileSync } from "node:fs";
import { readStackFile } from "../model/config/stack-file";

/** A stack's settings as its file has them. Undefined if they are kept elsewhere. */
export function writtenSettings(stack: string): unknown {
  try {
    return readStackFile(readFileSync(`Pulumi.${stack}.yaml`)).cluster;
  } catch {
    return undefined;
  }
}
