// What only the stack file shows, and the policies need to know.
import { z } from "zod";
import { bracketed, hostOfUrl } from "./addresses";
import { servedBy } from "./bundle/needs";
import { type ClusterConfig, clusterSchema } from "./config/cluster";
import { encryptable, verbatim } from "./config/fields";
import { isRegistered, unwrap } from "./config/tidy";
import { type ConfigPath, formatPath } from "./errors";
import { isTree } from "./objects";
import { withoutSecrets } from "./redact";

export type Schema = z.core.$ZodType;

/** The schema of a key or an item. There is none below a setting that is passed through. */
export function schemaBelow(schema: Schema | undefined, key: string | number): Schema | undefined {
  let inner: Schema | undefined;
  if (schema instanceof z.ZodArray) inner = schema.element;
  if (schema instanceof z.ZodObject && Object.hasOwn(schema.shape, key)) inner = schema.shape[key] as Schema;
  if (schema instanceof z.ZodRecord && !(schema.valueType instanceof z.ZodUnknown)) inner = schema.valueType;
  return inner && unwrap(inner);
}

function* secretsBelow(schema: Schema | undefined, value: unknown, path: ConfigPath): Generator<string> {
  if (typeof value === "string") {
    const key = String(path.at(-1));
    const isSecret = isRegistered(encryptable, schema) && (isRegistered(verbatim, schema) || key === "pullSecret");
    const looksSecret =
      withoutSecrets(value) !== value || (schema === undefined && /(password|token|secret-?key)$/i.test(key));
    if (value !== "" && (isSecret || looksSecret)) yield formatPath(path);
  } else if (Array.isArray(value)) {
    for (const [index, item] of value.entries())
      yield* secretsBelow(schemaBelow(schema, index), item, [...path, index]);
  } else if (isTree(value) && !("secure" in value)) {
    for (const [key, item] of Object.entries(value))
      yield* secretsBelow(schemaBelow(schema, key), item, [...path, key]);
  }
}

/** The paths of secrets that are not encrypted, in settings as they are written in the file. */
export const plainSecretsIn = (written: unknown): string[] => [...secretsBelow(clusterSchema, written, [])];

/** The servers other than its mirror that an offline stack's `up` would call. */
export function offlineReaches({
  offline,
  k3s,
  sources,
  libvirt,
  pools,
  addons,
}: ClusterConfig): { setting: string; host: string }[] {
  if (offline === undefined) return [];
  const served = servedBy(offline);
  const each = (setting: string, places: (string | undefined)[]): [string, string | undefined][] =>
    places.map((place) => [setting, place]);
  const mirrors = Object.values(sources.registries);
  const registries = mirrors.length > 0 ? mirrors : ["https://registry.k8s.io"];
  const programs = k3s ? [k3s.releases, k3s.installer] : [sources.kubernetes, sources.cniPlugins];
  const places = [
    ...each(
      k3s ? "k3s.releases or installer" : "sources.kubernetes or cniPlugins",
      served.includes("files") ? [] : programs,
    ),
    ...each("sources.apt", served.includes("apt") ? [] : sources.apt.map(({ url }) => url)),
    ...each("sources.rpm", served.includes("apt") ? [] : (sources.rpm ?? []).map(({ url }) => url)),
    ...each("sources.registries", served.includes("registry") || offline.registry ? [] : registries),
    ...each("sources.ntp", served.includes("ntp") ? [] : sources.ntp.map((host) => `ntp://${bracketed(host)}`)),
    ...each("sources.dns", served.includes("dns") ? [] : sources.dns.map((host) => `dns://${bracketed(host)}`)),
    ...each("offline.registry", [offline.registry?.url]),
    ...each(
      "the VMs' image",
      libvirt && !offline.vmImage ? [libvirt.image, ...Object.values(pools).map(({ image }) => image)] : [],
    ),
    ...each(
      "addons.charts",
      Object.entries(addons?.charts ?? {}).flatMap(([release, { chart, repository }]) =>
        offline.exclude.includes(release) ? [chart, repository] : [],
      ),
    ),
  ];
  return places.flatMap(([setting, place = ""]) =>
    URL.canParse(place) && new URL(place).hostname ? { setting, host: hostOfUrl(place) } : [],
  );
}
