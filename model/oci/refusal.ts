import { isTree, valueAt } from "../objects";

const MAX_LENGTH = 400;

function fromErrors(body: string): string | undefined {
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    return undefined;
  }
  const errors = [valueAt(json, ["errors"]) ?? json].flat().filter(isTree);
  const parts = errors.map(({ code, message, detail, details = detail }) =>
    [code, message, details]
      .map((part) => (typeof part === "string" ? part : JSON.stringify(part ?? {})))
      .filter((part) => !["", "{}"].includes(part))
      .join(": "),
  );
  return parts.join("; ") || undefined;
}

/** What a registry, or a proxy in front of it, said in the body of a refusal. One short line, or nothing. */
export function errorMessageIn(body: string): string {
  const text = fromErrors(body) ?? body.slice(0, 20 * MAX_LENGTH).replace(/<head>[^]*?<\/head>|<[^<>]*>/gi, " ");
  return text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(0, MAX_LENGTH);
}
