// The settings' types as users write them. Those that zod infers have no descriptions for an editor to show.
import { z } from "zod";
import { clusterSchema } from "../model/config/cluster";
import { lateKindOf } from "../model/config/late";
import { unwrap } from "../model/config/tidy";
import type { ConfigPath } from "../model/errors";

type Schema = z.core.$ZodType;

/** The sections that components take by themselves. */
const NAMES: Record<string, string> = {
  kubernetes: "KubernetesSettings",
  k3s: "K3sSettings",
  microk8s: "MicroK8sSettings",
  existing: "ExistingSettings",
  patching: "PatchingSettings",
  sources: "SourceSettings",
  offline: "OfflineSettings",
};

const indented = (text: string): string => text.replace(/^/gm, "  ");
const withParameter = (name: string, body: string, parameter: string): string =>
  /\bLate\b/.test(body) ? `${name}<${parameter}>` : name;

function fieldsOf(schema: z.ZodObject, path: ConfigPath): string {
  const fields = Object.entries<Schema>(schema.shape).map(([key, field]) => {
    const description = (z.globalRegistry.get(field) ?? z.globalRegistry.get(unwrap(field)))?.description;
    const comment = description === undefined ? "" : `/** ${description.replaceAll("*/", "*\\/")} */\n`;
    const mark = z.safeParse(field, undefined).success ? "?" : "";
    const type = typeOf(field, [...path, key]);
    const name = path.length === 0 ? NAMES[key] : undefined;
    return `${comment}${key}${mark}: ${name === undefined ? type : withParameter(name, type, "Late")};`;
  });
  return fields.length === 0 ? "Record<string, never>" : `{\n${indented(fields.join("\n"))}\n}`;
}

function typeOf(wrapped: Schema, path: ConfigPath): string {
  const schema = unwrap(wrapped);
  if (schema instanceof z.ZodObject) return fieldsOf(schema, path);
  if (schema instanceof z.ZodArray) return `Array<${typeOf(schema.element, [...path, 0])}>`;
  if (schema instanceof z.ZodRecord) return `Record<string, ${typeOf(schema.valueType, [...path, "NAME"])}>`;
  if (schema instanceof z.ZodEnum) return schema.options.map((option) => JSON.stringify(option)).join(" | ");
  if (schema instanceof z.ZodUnion) return schema.options.map((option) => typeOf(option, path)).join(" | ");
  const { type } = schema._zod.def;
  if (type === "string" && lateKindOf(path) !== undefined) return "string | Late";
  if (["string", "number", "boolean", "unknown"].includes(type)) return type;
  throw new Error(`${path.join(".")} is a ${type}, which has no TypeScript type here.`);
}

function declaration(name: string, schema: Schema, path: ConfigPath): string {
  const body = typeOf(schema, path);
  return `export interface ${withParameter(name, body, "Late = never")} ${body}\n`;
}

export function settingsTypes(): string {
  const shape: Record<string, Schema> = clusterSchema.shape;
  return [
    "// `npm run generate` writes this from the schema. `Late` is what a setting may be in place of text, such as an Output.\n",
    declaration("ClusterSettings", clusterSchema, []),
    ...Object.entries(NAMES).map(([key, name]) => declaration(name, shape[key] as Schema, [key])),
  ].join("\n");
}
