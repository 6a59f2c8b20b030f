// k3s's settings: how those of the stack file add up, and how they compare with what a server runs.
import type { Node } from "../kubernetes-objects";
import type { Tree } from "../objects";

/** Servers must agree on these, or a join fails. Each has k3s's default. */
export const CRITICAL_FLAGS: Record<string, string> = {
  "cluster-cidr": "10.42.0.0/16",
  "service-cidr": "10.43.0.0/16",
  "cluster-dns": "10.43.0.10",
  "cluster-domain": "cluster.local",
  "disable-cloud-controller": "false",
  "disable-helm-controller": "false",
  "disable-network-policy": "false",
  "egress-selector-mode": "agent",
  "embedded-registry": "false",
  "flannel-backend": "vxlan",
  "flannel-external-ip": "false",
  "flannel-ipv6-masq": "false",
  "secrets-encryption": "false",
};

const DEFAULTS: Record<string, string> = { ...CRITICAL_FLAGS, "data-dir": "/var/lib/rancher/k3s" };

/** A cluster's data is made for these. */
export const FIXED_FLAGS = ["cluster-cidr", "service-cidr", "cluster-dns", "cluster-domain", "data-dir"];

/** As k3s merges its files: a later key replaces an earlier one, and with a plus it adds to it. */
export function layered(...layers: (Tree | undefined)[]): Tree {
  const flags = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const plain = key.replace(/\+$/, "");
    const earlier = [plain, `${plain}+`].find((each) => flags.has(each));
    if (earlier !== undefined && key !== plain) flags.set(earlier, [flags.get(earlier), value].flat());
    else {
      flags.delete(`${plain}+`);
      flags.set(key, value);
    }
  }
  return Object.fromEntries(flags);
}

/** A list may be written as one, with commas, or by repeating the flag. */
export function valuesOf(flags: Tree, flag: string): string[] {
  const written = [flags[flag] ?? [], flags[`${flag}+`] ?? []].flat();
  return written.map(String).flatMap((text) => text.split(/ *, */));
}

/** What a node was started with, from its unit and its files alike. */
export function runningFlags({ metadata }: Node): Tree | undefined {
  const text = metadata.annotations?.["k3s.io/node-args"];
  if (text === undefined) return undefined;
  const words = JSON.parse(text) as string[];
  const flags = new Map<string, string[]>();
  for (const [index, word] of words.entries()) {
    const next = words[index + 1] ?? "--";
    const flag = word.slice(2);
    if (word.startsWith("--")) flags.set(flag, [...(flags.get(flag) ?? []), next.startsWith("--") ? "true" : next]);
  }
  return Object.fromEntries(flags);
}

const effective = (flags: Tree, flag: string): string =>
  [...new Set(valuesOf(flags, flag))].join() || (DEFAULTS[flag] ?? "");

const differing = (flags: string[], running: Tree, wanted: Tree): string[] =>
  flags
    .filter((flag) => effective(running, flag) !== effective(wanted, flag))
    .map((flag) => `${flag}: ${effective(running, flag)}`);

/** The lines that `k3s.server` needs before another server can join this one. */
export function missingFlags(running: Tree, wanted: Tree): string[] {
  const disabled = valuesOf(running, "disable");
  // A server that does not disable a component deploys it again for all.
  const bringsBack = disabled.some((each) => !valuesOf(wanted, "disable").includes(each));
  const lines = differing(Object.keys(CRITICAL_FLAGS), running, wanted);
  return bringsBack ? [...lines, `disable: [${disabled.join(", ")}]`] : lines;
}

/** The running values of the fixed settings that `k3s.server` contradicts. */
export const contradictedFlags = (running: Tree, wanted: Tree): string[] =>
  differing(
    FIXED_FLAGS.filter((flag) => wanted[flag] !== undefined),
    running,
    wanted,
  );
