// Pulumi reads a value without quotes by Go's rules, and a program never sees how it was written.
import { isMap, isNode, isScalar, isSeq, type Node, type Scalar } from "yaml";
import { z } from "zod";
import type { ConfigPath, Problem } from "../errors";
import { unwrap } from "./tidy";

const OCTAL = /^[-+]?0[0-7_]+$/;
const DATE = /^(\d{4})-(\d\d?)-(\d\d?)$/;
const MOMENT = /^\d{4}-\d\d?-\d\d?([Tt]\d+:\d+:[\d.]+(Z|[-+]\d\d:\d\d)| \d+:\d+:[\d.]+)$/;

const isPlain = ({ type, tag }: Scalar): boolean => type === "PLAIN" && tag === undefined;

export function asPulumiReads(scalar: Scalar): unknown {
  const { source = "", value } = scalar;
  if (!isPlain(scalar)) return value;
  const digits = source.replaceAll("_", "");
  if (OCTAL.test(source)) return parseInt(digits, 8);
  if (/^[-+]?\d[\d_]*(\.[\d_]*)?$|^0b[01_]+$/.test(source)) return Number(digits);
  const [, year, month = "", day = ""] = DATE.exec(source) ?? [];
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`;
  return year !== undefined && new Date(date).toJSON()?.startsWith(date) ? `${date} 00:00:00 +0000 UTC` : value;
}

type Schema = z.core.$ZodType;

function fieldOf(schema: Schema | undefined, key: string | number): Schema | undefined {
  if (schema instanceof z.ZodRecord) return unwrap(schema.valueType);
  if (schema instanceof z.ZodArray) return unwrap(schema.element);
  if (schema instanceof z.ZodUnknown) return schema;
  const shape: Record<string, Schema> = schema instanceof z.ZodObject ? schema.shape : {};
  return Object.hasOwn(shape, key) ? unwrap(shape[key] as Schema) : undefined;
}

function* nodesBelow(
  node: unknown,
  schema: Schema | undefined,
  path: ConfigPath,
): Generator<[Node, Schema | undefined, ConfigPath]> {
  if (!isNode(node)) return;
  yield [node, schema, path];
  if (isSeq(node))
    for (const [index, item] of node.items.entries()) yield* nodesBelow(item, fieldOf(schema, index), [...path, index]);
  if (isMap(node))
    for (const { key, value } of node.items)
      yield* nodesBelow(value, fieldOf(schema, String(key)), [...path, String(key)]);
}

/** The value is left out, since it may be a password. */
function whyMisread(scalar: Scalar, field: Schema | undefined): string | undefined {
  const { source = "" } = scalar;
  const read = asPulumiReads(scalar) as string | number | boolean | null;
  if (MOMENT.test(source) || (DATE.test(source) && read !== source))
    return "Pulumi reads it as a point in time, and writes that in its own way. Put it in quotes";
  if (field instanceof z.ZodUnknown && /^(yes|no|on|off)$/i.test(source))
    return "it is passed on as text. Write true or false, or put it in quotes";
  if (read === null || String(read) === source) return undefined;
  if (field instanceof z.ZodString || (field instanceof z.ZodUnknown && /^\d+\.\d*0$/.test(source)))
    return `Pulumi reads it as ${typeof read === "boolean" ? "true or false" : "a number"}, and not as it is written. Put it in quotes`;
  return field instanceof z.ZodNumber && OCTAL.test(source)
    ? "Pulumi reads it as octal. Leave out the leading 0"
    : undefined;
}

export function misreadValues(settings: unknown, schema: Schema): { tagged: ConfigPath[]; retyped: Problem[] } {
  const found = { tagged: [] as ConfigPath[], retyped: [] as Problem[] };
  for (const [node, field, path] of nodesBelow(settings, schema, [])) {
    if (node.tag?.startsWith("!")) found.tagged.push(path);
    const message = isScalar(node) && isPlain(node) ? whyMisread(node, field) : undefined;
    if (message !== undefined) found.retyped.push({ path, message });
  }
  return found;
}
