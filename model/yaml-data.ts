import type { Document } from "yaml";
import { UserError } from "./errors";

/** A parsed document's data. The library's own messages are left out, since they quote lines that may hold a key. */
export function dataOf(document: Document, what: string): unknown {
  const [error] = document.errors;
  if (error !== undefined) throw new UserError(`${what} is not valid YAML at line ${error.linePos?.[0].line ?? 1}.`);
  try {
    // Through JSON, which refuses an alias that contains itself.
    return JSON.parse(JSON.stringify(document.toJS() ?? null));
  } catch {
    throw new UserError(`${what} has an alias that cannot be expanded.`);
  }
}
