// The settings that a program may give as Outputs, since no plan depends on their values.
import type { ConfigPath } from "../errors";

export type LateKind = "address" | "text" | "hostKey" | "url" | "value";

const LOGIN = "(host|user|configFile|privateKeyFile|privateKey|passphrase|password|sudoPassword|agentSocket)";
const SSH = String.raw`hosts\.(nodes\.\*\.)?ssh\.(bastion\.)?`;

/** By the path, with `*` for an item of a list. */
const KINDS: [RegExp, LateKind][] = [
  [/^hosts\.nodes\.\*\.address$/, "address"],
  [new RegExp(`^${SSH}${LOGIN}$`), "text"],
  [new RegExp(`^${SSH}hostKey$`), "hostKey"],
  [/^kubernetes\.backup\.(passphrase|s3\.accessKeyId|s3\.secretAccessKey)$/, "text"],
  [/^existing\.kubeconfig$/, "text"],
  [/^sources\.(proxy\.url|registries\..+)$/, "url"],
  [/^addons\.charts\.[^.]+\.values\..+/, "value"],
];

/** Undefined for a setting that must be known at preview. */
export function lateKindOf(path: ConfigPath): LateKind | undefined {
  const text = path.map((key) => (typeof key === "number" ? "*" : key)).join(".");
  return KINDS.find(([pattern]) => pattern.test(text))?.[1];
}
