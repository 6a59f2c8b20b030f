// How a simulated host reads a script: it knows each by a piece of its text, and takes the files that it writes.
import { parseAllDocuments } from "yaml";
import type { Tree } from "../../model/objects";
import type { SimulatedCluster } from "./cluster";
import type { SimulatedHost } from "./host";

export interface ScriptRun {
  cluster: SimulatedCluster;
  host: SimulatedHost;
  /** The script without the contents of its files. */
  code: string;
  /** What it writes with `put`, by path. The last text for each. */
  files: Map<string, string>;
  /** The groups of the pattern that it was known by. */
  groups: string[];
  /** It fails after its first effect, as on a full disk or with a registry that is down. */
  failsHalfWay: boolean;
}

/** Does what a script would, and returns what that prints. */
export type Act = [pattern: RegExp, act: (run: ScriptRun) => string | void];

const WORD = String.raw`(?:'[^']*'|\\'|[^\s';\\])+`;
const PUT = new RegExp(String.raw`\bput (${WORD}) \d{3} (${WORD})`, "g");

const unquote = (word: string): string =>
  word.replace(/'([^']*)'|\\(')/g, (_all, quoted?: string, escaped?: string) => quoted ?? escaped ?? "");

export function readScript(script: string): Pick<ScriptRun, "code" | "files"> {
  const files = new Map<string, string>();
  const code = script.replace(PUT, (_all, path: string, text: string) => {
    files.set(unquote(path), unquote(text));
    return `put ${path}`;
  });
  return { code, files };
}

/** Output of the form `KEY VALUE`. What is false or undefined is left out, and what is true is "yes". */
export const keyed = (facts: Record<string, string | number | boolean | undefined>): string =>
  Object.entries(facts)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => `${key} ${value === true ? "yes" : String(value)}\n`)
    .join("");

const parsedFiles = new Map<string, Tree[]>();

/** Remembered, since the same few texts are read again and again. */
export function parsedYaml(text: string): Tree[] {
  const documents = parsedFiles.get(text) ?? parseAllDocuments(text).map((document) => document.toJS() as Tree);
  parsedFiles.set(text, documents);
  return structuredClone(documents);
}
