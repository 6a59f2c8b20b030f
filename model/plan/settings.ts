// Which of the user's settings an edit changes, from what to what. A secret is compared by its digest and never shown.
import { z } from "zod";
import { clusterSchema } from "../config/cluster";
import { encryptable } from "../config/fields";
import { isRegistered } from "../config/tidy";
import { type ConfigPath, formatPath } from "../errors";
import { canonical, isTree, shortDigest, valueAt } from "../objects";
import { redact } from "../redact";
import { type Schema, schemaBelow } from "../review";
import type { SettingChange } from "./plan";

const HIDDEN = "[secret]";
const MAX_SHOWN = 100;
const EMPTY = ["{}", "[]"];

/** For what is passed through to other programs, where no schema says what is secret. */
const SECRET_KEY = /passw|passphrase|secret|token|credential|auth$|key$|key-?data$/i;
/** Such as `user:password@tcp(db)`, `?sig=...` and `--token=...`. */
const SECRET_TEXT = /:[^\s/:@]*@(?!sha256:)|:\/\/[^\s/]*@|:\/\/\S*\?|(passw|secret|token|api.?key)\S* *[=:]|bearer /i;

/** By path, as in the stack file. */
export interface FlatSettings {
  /** As JSON. */
  values: Record<string, string>;
  /** The digests of the values that are secret. */
  secrets: Record<string, string>;
}

export interface GivenSettings {
  settings: unknown;
  /** Whether Pulumi says that some part of them is secret. */
  secretSettings: boolean;
  /** As the stack file has them, if it can be read. */
  written?: unknown;
}

interface Place {
  path: ConfigPath;
  value: unknown;
  written: unknown;
  schema: Schema | undefined;
  /** It is inside something that is secret as a whole. */
  isInSecret: boolean;
}

const isNested = (value: unknown): value is object => typeof value === "object" && value !== null;

/** A URL may be encrypted for the sake of its credentials. Without any, it can be shown. */
const isUrlField = (schema: Schema | undefined): boolean =>
  schema instanceof z.ZodString && schema.safeParse("https://host").success && !schema.safeParse("text").success;

const isSecretField = (schema: Schema | undefined): boolean => isRegistered(encryptable, schema) && !isUrlField(schema);

function child(parent: Place, key: string | number): Place {
  const at = (container: unknown): unknown =>
    isNested(container) && Object.hasOwn(container, key) ? Reflect.get(container, key) : undefined;
  const value = at(parent.value);
  const schema = schemaBelow(parent.schema, key);
  const hasSecretKey = schema === undefined && typeof value !== "boolean" && SECRET_KEY.test(String(key));
  return {
    path: [...parent.path, key],
    value,
    written: at(parent.written),
    schema,
    isInSecret: parent.isInSecret || hasSecretKey || isSecretField(schema),
  };
}

/** Pulumi does not say which value is the secret one. The file proves a value plain, and so does a type that holds no text. */
function isProvablyPlain({ value, written, schema }: Place): boolean {
  if (isNested(value)) return true;
  if (written === undefined && schema instanceof z.ZodUnion) return typeof value === "number";
  if (written === undefined) return [z.ZodNumber, z.ZodBoolean, z.ZodEnum].some((type) => schema instanceof type);
  const asText = (scalar: unknown): string => (typeof scalar === "string" ? scalar : canonical(scalar ?? undefined));
  return asText(written) === asText(value);
}

function isSecret(place: Place, secretSettings: boolean): boolean {
  const { value, written, isInSecret } = place;
  if (isInSecret || valueAt(written, ["secure"]) !== undefined) return true;
  if (Array.isArray(value)) return value.some((_item, index) => isSecret(child(place, index), secretSettings));
  if (typeof value === "string" && (redact(value) !== value || SECRET_TEXT.test(value))) return true;
  return secretSettings && !isProvablyPlain(place);
}

/** The items of a list go by their names where they have any, so that removing one changes no other. */
function itemsOf(list: Place, length: number, secretSettings: boolean): Place[] {
  const items = Array.from({ length }, (_item, index) => child(list, index));
  const names = items.map((item) => child(item, "name"));
  // The names of hosts are in the names of resources anyway.
  const areHosts = formatPath(list.path) === "hosts.nodes";
  const isUsable = (name: Place): boolean =>
    ["string", "number"].includes(typeof name.value) && (areHosts || !isSecret(name, secretSettings));
  if (!names.every(isUsable) || new Set(names.map(({ value }) => String(value))).size < length) return items;
  return items.map((item, index) => ({ ...item, path: [...list.path, String(names[index]?.value)] }));
}

/** A list of plain values is one setting. */
function partsOf(place: Place, secretSettings: boolean): Place[] {
  const { value, isInSecret } = place;
  if (isInSecret) return [];
  if (Array.isArray(value)) return value.some(isNested) ? itemsOf(place, value.length, secretSettings) : [];
  return isTree(value) ? Object.keys(value).map((key) => child(place, key)) : [];
}

export function flatten({ settings, secretSettings, written }: GivenSettings): FlatSettings {
  const flat: FlatSettings = { values: {}, secrets: {} };
  const visit = (place: Place): void => {
    const parts = partsOf(place, secretSettings);
    parts.forEach(visit);
    if (parts.length > 0 || place.value === undefined) return;
    const json = canonical(place.value);
    if (isSecret(place, secretSettings)) flat.secrets[formatPath(place.path)] = shortDigest(json);
    else flat.values[formatPath(place.path)] = json;
  };
  visit({ path: [], value: settings, written, schema: clusterSchema, isInSecret: false });
  return flat;
}

const pathsOf = ({ values, secrets }: FlatSettings): string[] => [...Object.keys(values), ...Object.keys(secrets)];

function digestAt({ values, secrets }: FlatSettings, path: string): string | undefined {
  return values[path] === undefined ? secrets[path] : shortDigest(values[path]);
}

/** On one line and short. A word goes without its quotes, unless it could be taken for a number or a boolean. */
function shown(json: string): string {
  const isWord = /^"[\w./:@+-]+"$/.test(json) && !/^"(true|false|-?\d+)"$/.test(json);
  const text = isWord ? json.slice(1, -1) : json;
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN - 3)}...` : text;
}

export function settingChanges(before: FlatSettings, after: FlatSettings): SettingChange[] {
  const paths = [...new Set([...pathsOf(before), ...pathsOf(after)])];
  const changed = paths.filter((path) => digestAt(before, path) !== digestAt(after, path));
  // An empty map that gets its first key has not been taken out.
  const isOnlyFilled = (path: string): boolean =>
    EMPTY.includes(before.values[path] ?? after.values[path] ?? "") &&
    changed.some((other) => other.startsWith(`${path}.`) || other.startsWith(`${path}[`));
  const change = (setting: string): SettingChange => {
    const isHidden = (before.secrets[setting] ?? after.secrets[setting]) !== undefined;
    const textIn = ({ values, secrets }: FlatSettings): string | undefined => {
      const text = values[setting] ?? secrets[setting];
      return text && (isHidden ? HIDDEN : shown(text));
    };
    return { setting, from: textIn(before), to: textIn(after) };
  };
  return changed
    .filter((path) => !isOnlyFilled(path))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map(change);
}
