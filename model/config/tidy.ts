import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { type ConfigPath, type Problem } from "../errors";
import { isTree, mapValues, ownValue, type Tree } from "../objects";
import { encryptable, listedWithCommas, quotedOnly, verbatim } from "./fields";

type Schema = z.core.$ZodType;

const BOOLEANS: Record<string, boolean> = { true: true, yes: true, on: true, false: false, no: false, off: false };

/** The nearest of `choices`, if one is near enough to be what was meant. */
export function suggestion(word: string, choices: readonly string[]): string | undefined {
  const plain = (text: string): string => text.slice(0, 64).toLowerCase().replace(/[-_ ]/g, "");
  const [nearest] = choices
    .map((choice) => ({ choice, edits: distance(plain(word), plain(choice)) }))
    .sort((a, b) => a.edits - b.edits);
  return nearest !== undefined && nearest.edits <= Math.max(2, word.length / 3) ? nearest.choice : undefined;
}

/** A sentence to add to a message that has no full stop yet. Empty if no choice is near. */
export function didYouMean(word: string, choices: readonly string[]): string {
  const meant = suggestion(word, choices);
  return meant === undefined ? "" : `. Did you mean "${meant}"?`;
}

export function unwrap(schema: Schema): Schema {
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return wraps ? unwrap(schema.def.innerType) : schema;
}

/** `describe` and the like return a copy, which points at the schema that it was made from. */
export function isRegistered(registry: { has(schema: Schema): boolean }, schema: Schema | undefined): boolean {
  return schema !== undefined && (registry.has(schema) || isRegistered(registry, schema._zod.parent));
}

const isEncrypted = (value: unknown): boolean => isTree(value) && Object.keys(value).join() === "secure";

// Pulumi hands an empty value to a program as "", where a YAML parser gives null.
const isEmpty = (value: unknown): boolean => value === null || value === undefined || value === "";

/**
 * Evens out what people and `pulumi config set` do to values (letter case, outer spaces, quoted numbers, empty keys),
 * and reports unknown keys. Whatever else is wrong is left for the schema to find.
 */
export function tidy(wrapped: Schema, value: unknown, path: ConfigPath, problems: Problem[]): unknown {
  const schema = unwrap(wrapped);
  // No shell, file name or unit file can carry it.
  if (typeof value === "string" && value.includes("\0")) problems.push({ path, message: "holds a NUL character" });
  if (isEncrypted(value) && isRegistered(encryptable, schema)) return encryptable.get(schema)?.standIn;
  if (schema instanceof z.ZodObject) {
    return isTree(value) || isEmpty(value)
      ? tidyFields(schema.shape, isTree(value) ? value : {}, path, problems)
      : value;
  }
  if (schema instanceof z.ZodRecord && isTree(value)) {
    return mapValues(value, (item, key) => tidy(schema.valueType, item ?? "", [...path, key], problems));
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => tidy(schema.element, item, [...path, index], problems));
  }
  if (schema instanceof z.ZodString) {
    if (isRegistered(quotedOnly, schema) && typeof value === "number")
      problems.push({ path, message: "YAML has read it as a number. Put it in quotes" });
    if (isRegistered(listedWithCommas, schema) && Array.isArray(value)) return value.join();
    // A fraction is left alone: YAML has already dropped the 0 of 1.10.
    if (typeof value === "boolean" || Number.isSafeInteger(value)) return String(value);
    return typeof value === "string" && !isRegistered(verbatim, schema) ? value.trim().replaceAll("\r\n", "\n") : value;
  }
  if (typeof value !== "string") return value;
  const word = value.trim().toLowerCase();
  if (schema instanceof z.ZodEnum) return schema.options.find((option) => `${option}`.toLowerCase() === word) ?? value;
  if (schema instanceof z.ZodUnion && !/^-?\d+$/.test(word)) return value.trim();
  if ((schema instanceof z.ZodNumber || schema instanceof z.ZodUnion) && /^-?\d+$/.test(word)) return Number(word);
  return schema instanceof z.ZodBoolean && Object.hasOwn(BOOLEANS, word) ? BOOLEANS[word] : value;
}

function tidyFields(shape: Record<string, Schema>, value: Tree, path: ConfigPath, problems: Problem[]): Tree {
  const result: Tree = {};
  for (const [key, item] of Object.entries(value)) {
    const field = ownValue(shape, key);
    if (field === undefined) {
      const meant = suggestion(key, Object.keys(shape));
      const advice =
        meant === undefined ? `The keys here are ${Object.keys(shape).join(", ")}` : `Did you mean "${meant}"?`;
      problems.push({ path: [...path, key], message: `unknown key. ${advice}` });
    } else if (!isEmpty(item)) {
      result[key] = tidy(field, item, [...path, key], problems);
    }
  }
  return result;
}
