// Settings are checked and planned at once, so an Output among them is replaced by a stand-in. It goes back in where
// the settings become the inputs of resources.
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { AddressRange, familyOf } from "../model/addresses";
import { CONFIG_KEY } from "../model/config/cluster";
import { hostAddress, url } from "../model/config/fields";
import { type LateKind, lateKindOf } from "../model/config/late";
import { parse } from "../model/config/parse";
import { ConfigError, type ConfigPath, type Problem } from "../model/errors";
import { isTree, mapValues, valueAt } from "../model/objects";
import type { DeepInput } from "./managed";
import { reportingMistakes } from "./user-errors";

/** A value that comes from another resource, or from `pulumi.secret()`. */
export type LateValue = pulumi.Output<string> | Promise<string>;

const STAND_IN_NETWORKS = { IPv4: "198.19.128.0/17", IPv6: "2001:db8:1a7e::/64" };
const SCHEMAS: Partial<Record<LateKind, z.ZodString>> = { address: hostAddress, url: url() };

const isLate = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

function mapLeaves(
  value: unknown,
  convert: (leaf: unknown, path: ConfigPath) => unknown,
  path: ConfigPath = [],
): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, convert, [...path, index]));
  if (isLate(value) || !isTree(value)) return convert(value, path);
  return mapValues(value, (item, key) => mapLeaves(item, convert, [...path, key]));
}

/** `plain` are the other settings. */
function whyNotLate(kind: LateKind | undefined, plain: unknown): string | undefined {
  if (kind === undefined) return "must be a plain value, because the preview depends on it";
  if (kind === "text" || kind === "hostKey") return undefined;
  if (valueAt(plain, ["offline"]) !== undefined)
    return "must be a plain value, because the bundle is checked against it";
  if (kind === "value") return undefined;
  if (valueAt(plain, ["kubernetes", "adopt"])) return "must be a plain value, because adoption is checked against it";
  return valueAt(plain, ["hosts"]) === undefined
    ? "must be a plain value, because the VMs are made with it"
    : undefined;
}

function standInFor(kind: LateKind, number: number, plain: unknown): string {
  const podCidr = [valueAt(plain, ["kubernetes", "podCidr"])].flat().join().split(",")[0] ?? "";
  if (kind === "address") return AddressRange.parse(STAND_IN_NETWORKS[familyOf(podCidr)]).at(number);
  const name = `output-${number}.invalid`;
  if (kind === "hostKey") return `ssh-ed25519 AAAA ${name}`;
  // With a login, so that the settings which hold it are stored as a secret.
  return kind === "url" ? `https://user:password@${name}` : name;
}

function checked(kind: LateKind, path: ConfigPath, value: unknown): pulumi.Output<unknown> {
  const schema = SCHEMAS[kind];
  const output = pulumi.output(value) as pulumi.Output<unknown>;
  return schema ? output.apply((known) => reportingMistakes([CONFIG_KEY], () => parse(schema, known, path))) : output;
}

/** By their stand-ins, while a `Cluster` is being declared. */
let current = new Map<unknown, pulumi.Output<unknown>>();

export class LateSettings {
  /** With stand-ins that pass the schema. */
  readonly plain: unknown;
  /** For the list of the settings that change. */
  readonly shown: unknown;
  private readonly outputs = new Map<unknown, pulumi.Output<unknown>>();

  constructor(settings: unknown) {
    this.shown = mapLeaves(settings, (leaf) => (isLate(leaf) ? "an Output" : leaf));
    const problems: Problem[] = [];
    this.plain = mapLeaves(settings, (leaf, path) => {
      if (!isLate(leaf)) return leaf;
      const kind = lateKindOf(path);
      const message = whyNotLate(kind, this.shown);
      if (kind === undefined || message !== undefined) return void problems.push({ path, message: message ?? "" });
      const standIn = standInFor(kind, this.outputs.size + 1, this.shown);
      this.outputs.set(standIn, checked(kind, path, leaf));
      return standIn;
    });
    if (problems.length > 0) throw new ConfigError(problems);
  }

  /** `withLateValues` puts these back while `declare` runs. */
  within<Result>(declare: () => Result): Result {
    const outer = current;
    current = this.outputs;
    try {
      return declare();
    } finally {
      current = outer;
    }
  }
}

export function withLateValues<Value>(value: Value): DeepInput<Value> {
  const outputs = current;
  return (outputs.size === 0 ? value : mapLeaves(value, (leaf) => outputs.get(leaf) ?? leaf)) as DeepInput<Value>;
}
