/** A failure that the user can act on. It is shown as its message alone, with no stack trace. */
export class UserError extends Error {}

export type ConfigPath = readonly (string | number)[];

export interface Problem {
  path: ConfigPath;
  message: string;
}

const MAX_SHOWN = 50;

/** Writes a path as `pulumi config set --path` takes it. */
export function formatPath(path: ConfigPath): string {
  const parts = path.map((key) => (typeof key === "string" && /^[\w:-]+$/.test(key) ? `.${key}` : `[${show(key)}]`));
  return parts.join("").replace(/^\./, "");
}

export const formatProblem = ({ path, message }: Problem): string =>
  path.length === 0 ? message : `${formatPath(path)}: ${message}`;

/** A value as it appears in a message: quoted, on one line, and short. */
export function show(value: unknown): string {
  const text = JSON.stringify(value) ?? "nothing";
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** On one line: the first few, and a count of the rest. */
export function abridged(names: readonly string[], most: number): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + rest;
}

export function bulleted<Item>(
  lines: readonly Item[],
  describe: (item: Item) => string = String,
  most = MAX_SHOWN,
): string {
  const rest = lines.length > most ? [`and ${lines.length - most} more`] : [];
  return [...lines.slice(0, most).map(describe), ...rest].map((line) => `  - ${line}`).join("\n");
}

export class ConfigError extends UserError {
  constructor(readonly problems: readonly Problem[]) {
    super(`The cluster's configuration is not valid:\n${bulleted(problems, formatProblem)}`);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const lastLines = (text: string, count = 25): string => text.trimEnd().split("\n").slice(-count).join("\n");
