import {
  type PolicyConfigSchema,
  PolicyPack,
  type ResourceValidationPolicy,
  type StackValidationPolicy,
} from "@pulumi/policy";
import type { Tree } from "../model/objects";
import { redact } from "../model/redact";
import { POLICY_LINE } from "../model/report/lines";
import { Judged, type Rule, type Settings } from "./rule";
import { RULES } from "./rules";

type Schema = PolicyConfigSchema["properties"][string];

const words = (process.env.PULUMI_NODEJS_STACK ?? "").toLowerCase().split(/[^a-z]+/);
const isProduction = words.includes("prod") || words.includes("production");
const isDevelopment = !isProduction && (words.includes("dev") || words.includes("development"));

const number: Schema = { type: "number" };
const texts: Schema = { type: "array", items: { type: "string" } };
const flavor: Schema = {
  type: "object",
  properties: { cpus: number, memoryGib: number },
  required: ["cpus", "memoryGib"],
};
const SCHEMAS: Record<keyof Settings, Schema> = {
  least: { ...number, default: isProduction ? 3 : 1 },
  maxMtu: number,
  maxCpus: number,
  maxMemoryGib: number,
  reserved: texts,
  insideDomains: texts,
  requirePinned: { type: "boolean" },
  required: { type: "boolean", default: isProduction },
  controlPlane: flavor,
  worker: flavor,
  flavors: { type: "object", additionalProperties: flavor },
};

/** Reading a value that is not known yet throws. Its key stays, with no value. */
function known(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.keys(value).map((key): [string, unknown] => {
    try {
      return [key, known((value as Tree)[key])];
    } catch {
      return [key, undefined];
    }
  });
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

/** A stack's policy is given outputs, of which a preview has few. So the inputs are kept as they pass. */
const inputs = new Map<string, Judged>();

function report(
  { name, fix }: Rule,
  problems: Iterable<string>,
  violate: (message: string) => void,
  subject = "",
): void {
  for (const problem of new Set(problems)) {
    const message = redact(`${problem} ${fix}`);
    violate(message);
    // `pulumi preview --json` leaves violations out, but keeps what a pack prints.
    console.log(`${POLICY_LINE}${name}: ${subject}${message}`);
  }
}

function policyOf(rule: Rule): ResourceValidationPolicy | StackValidationPolicy {
  const properties = Object.fromEntries((rule.settings ?? []).map((key) => [key, SCHEMAS[key]]));
  const policy = {
    name: rule.name,
    description: rule.fix,
    configSchema: rule.settings && { properties },
    enforcementLevel: rule.isAdvisory ? ("advisory" as const) : undefined,
  };
  if (rule.each !== undefined) {
    const validateResource: ResourceValidationPolicy["validateResource"] = (args, violate) => {
      const resource = inputs.get(args.urn) ?? new Judged(args.type, args.name, known(args.props) as Tree);
      inputs.set(args.urn, resource);
      report(rule, rule.each?.(resource, args.getConfig()) ?? [], violate, `${args.name}: `);
    };
    return { ...policy, validateResource };
  }
  const validateStack: StackValidationPolicy["validateStack"] = (args, violate) => {
    const resources = args.resources.map(({ urn, type, name, props }) =>
      type === "kubestead:index:Cluster" || !inputs.has(urn)
        ? new Judged(type, name, known(props) as Tree)
        : (inputs.get(urn) as Judged),
    );
    report(rule, rule.all?.(resources, args.getConfig()) ?? [], violate);
  };
  return { ...policy, validateStack };
}

new PolicyPack("kubestead", {
  enforcementLevel: isDevelopment ? "advisory" : "mandatory",
  policies: RULES.map(policyOf),
});
