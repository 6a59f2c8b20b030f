// The files that follow from the schema, the plans and the commands. A unit test fails when the committed ones are out of date.
import { z } from "zod";
import { clusterSchema, CONFIG_KEY } from "../model/config/cluster";
import { encryptable } from "../model/config/fields";
import { isRegistered, unwrap } from "../model/config/tidy";
import { commandsPage } from "./commands-page";
import { editsPage } from "./edits-page";
import { settingsTypes } from "./settings-types";

type Schema = z.core.$ZodType;

const ENCRYPTED = { type: "object", properties: { secure: { type: "string" } }, required: ["secure"] };

function jsonSchema(): string {
  const stackFile = z.looseObject({ config: z.looseObject({ [CONFIG_KEY]: clusterSchema }) });
  const schema = z.toJSONSchema(stackFile, {
    io: "input",
    target: "draft-7",
    override({ zodSchema, jsonSchema: node }) {
      if (isRegistered(encryptable, zodSchema)) Object.assign(node, ENCRYPTED, { type: ["string", "object"] });
      // The values of labels and sysctls are often written as numbers.
      const values = node.additionalProperties;
      if (typeof values === "object" && values.type === "string" && "pattern" in values) {
        node.additionalProperties = { anyOf: [values, { type: "integer" }, { type: "boolean" }] };
      }
    },
  });
  return `${JSON.stringify({ title: "A kubestead stack file", ...schema }, null, 2)}\n`;
}

function typeOf(schema: Schema): string {
  if (schema instanceof z.ZodEnum) return schema.options.map((option) => `\`${option}\``).join(", ");
  if (schema instanceof z.ZodUnion) return schema.options.map(typeOf).join(" or ");
  if (isRegistered(encryptable, schema)) return "text or secret";
  const names: Record<string, string> = { string: "text", object: "map", record: "map", array: "list" };
  return names[schema._zod.def.type] ?? schema._zod.def.type;
}

function defaultOf(field: Schema): string {
  const result = z.safeParse(field, undefined);
  if (!result.success) return "required";
  const isPlain = result.data !== undefined && (typeof result.data !== "object" || Array.isArray(result.data));
  const text = isPlain ? [result.data].flat().map(String).join(", ") : "";
  return text === "" ? "" : `\`${text}\``;
}

/** One table for this map, then those of the maps inside it. One that has been shown already is not repeated. */
function sections(path: string, schema: z.ZodObject, shown: Map<Schema, string>): string[] {
  const nested: [string, z.ZodObject][] = [];
  const rows = Object.entries<Schema>(schema.shape).map(([key, field]) => {
    const inner = unwrap(field);
    const here = path === "" ? key : `${path}.${key}`;
    let place = here;
    let item = inner;
    if (inner instanceof z.ZodArray) [place, item] = [`${here}[]`, inner.element];
    if (inner instanceof z.ZodRecord) [place, item] = [`${here}.NAME`, inner.valueType];
    const earlier = shown.get(field);
    if (earlier === undefined && item instanceof z.ZodObject) nested.push([place, item]);
    shown.set(field, earlier ?? here);
    const description = (z.globalRegistry.get(field) ?? z.globalRegistry.get(inner))?.description ?? "";
    const same = earlier !== undefined && item instanceof z.ZodObject ? ` As \`${earlier}\`.` : "";
    return `| \`${key}\` | ${typeOf(inner)} | ${defaultOf(field)} | ${description}${same} |`;
  });
  const table = [
    `## \`${path || CONFIG_KEY}\``,
    "",
    "| Key | Type | Default | Meaning |",
    "|---|---|---|---|",
    ...rows,
  ];
  return [table.join("\n"), ...nested.flatMap(([place, item]) => sections(place, item, shown))];
}

const INTRODUCTION = `# Settings

Every key of \`${CONFIG_KEY}\`. \`npm run generate\` writes this page and \`stack.schema.json\` from the schema in
\`model/config/\`. [Stack files](stack-files.md) covers secrets, limits and \`kubestead check\`.`;

export const generatedFiles = (): Record<string, string> => ({
  "stack.schema.json": jsonSchema(),
  "model/config/settings.ts": settingsTypes(),
  "docs/commands.md": commandsPage(),
  "docs/edits.md": editsPage(),
  "docs/settings.md": `${[INTRODUCTION, ...sections("", clusterSchema, new Map())].join("\n\n")}\n`,
});
