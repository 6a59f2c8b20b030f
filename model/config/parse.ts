import type { z } from "zod";
import { ConfigError, type ConfigPath, type Problem, show } from "../errors";
import { isTree } from "../objects";
import { didYouMean, tidy } from "./tidy";

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  object: "a map",
  record: "a map",
  array: "a list",
};

/** Names the kind alone, since the value could be a misplaced secret. */
function kindOf(value: unknown): string {
  if (isTree(value) && "secure" in value) return "an encrypted value; only passwords, keys and URLs can be secret";
  if (typeof value === "number" && !Number.isInteger(value))
    return "a number with a fraction (quote it to make it text)";
  return value === null ? "empty" : (KINDS[Array.isArray(value) ? "array" : typeof value] ?? typeof value);
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${KINDS[issue.expected] ?? issue.expected}, but is ${kindOf(issue.input)}`;
    case "invalid_value": {
      const choices = issue.values.map(String);
      const advice = typeof issue.input === "string" ? didYouMean(issue.input, choices) : "";
      return `${show(issue.input)} is not one of ${choices.join(", ")}${advice}`;
    }
    case "too_small":
      return issue.origin === "array" ? "must not be empty" : `must be at least ${issue.minimum}`;
    case "too_big":
      return `must be at most ${issue.maximum}`;
    case "invalid_key":
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
}

/** Validates what a user wrote and fills in defaults, or throws a `ConfigError` with every problem. */
export function parse<Schema extends z.ZodType>(
  schema: Schema,
  written: unknown,
  at: ConfigPath = [],
): z.output<Schema> {
  const problems: Problem[] = [];
  const result = schema.safeParse(tidy(schema, written, at, problems), { error: explain });
  for (const { path, message } of result.error?.issues ?? [])
    problems.push({ path: [...at, ...(path as ConfigPath)], message });
  if (!result.success || problems.length > 0) throw new ConfigError(problems);
  return result.data;
}
