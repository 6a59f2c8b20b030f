import { z } from "zod";
import {
  AddressRange,
  canonicalAddress,
  cidrsIn,
  familiesIn,
  familyOf,
  isAddress,
  isHostAddress,
  isIpv6,
  unbracketed,
} from "../addresses";
import { show } from "../errors";
import { isSize } from "../sizes";

/** Fields that a stack file may hold encrypted, each with a valid value to check in place of the ciphertext. */
export const encryptable = z.registry<{ standIn: string }>();
/** Text that is taken exactly as written, outer spaces included. */
export const verbatim = z.registry();
/** Text that looks like a number, and that YAML would turn into another one. */
export const quotedOnly = z.registry();

/** Text that may be written as a list of its parts too. */
export const listedWithCommas = z.registry();

export const shaped = (pattern: RegExp, what: string): z.ZodString =>
  z.string().regex(pattern, { error: ({ input }) => `${show(input)} is not ${what}`, abort: true });

export const checked = (holds: (text: string) => boolean, what: string): z.ZodString =>
  z.string().refine(holds, { error: ({ input }) => `${show(input)} is not ${what}`, abort: true });

const LABEL = "[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?";
const SUBDOMAIN = `${LABEL}(?:\\.${LABEL})*`;
const NAME_PART = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

export const shortName = shaped(
  new RegExp(`^${LABEL}$`),
  "a valid name: use up to 63 lower-case letters, digits and inner hyphens",
);
export const nodeName = shaped(
  new RegExp(`^(?=.{1,63}$)${SUBDOMAIN}$`),
  "a valid node name: use up to 63 lower-case letters, digits, and inner hyphens or dots",
);
const unlessBadAddress = (name: z.ZodString): z.ZodString =>
  name.refine((text) => !/^\d+(\.\d+)+$/.test(text) || isAddress(text), {
    error: ({ input }) => `${show(input)} is not an IPv4 address`,
  });
export const domainName = unlessBadAddress(
  shaped(new RegExp(`^(?=.{1,253}$)${SUBDOMAIN}$`), "a DNS name in lower case"),
);
export const nameOrAddress = unlessBadAddress(
  z
    .string()
    .overwrite((text) => canonicalAddress(unbracketed(text)))
    .refine((text) => isIpv6(text) || domainName.safeParse(text).success || /^[\d.]+$/.test(text), {
      error: ({ input }) => `${show(input)} is not a DNS name in lower case, or an IP address`,
      abort: true,
    }),
);
export const hostName = unlessBadAddress(shaped(/^[\w:][\w.:-]{0,252}$/, "a host name or an IP address"));
export const userName = shaped(/^\w[\w.@-]{0,63}$/, "a user name");
export const filePath = shaped(/^[^\r\n\t"]+$/, "a usable file path");
export const port = z.int().min(1).max(65535);
export const MIN_MTU = 576;
export const mtu = z.int().min(MIN_MTU).max(9216);
export const size = checked(isSize, "a size with a unit, such as 4Gi or 512Mi");
export const address = checked(isAddress, "an IP address, such as 192.168.1.10 or fd00::10").overwrite(
  canonicalAddress,
);
export const hostAddress = address.refine(isHostAddress, {
  error: ({ input }) => `${show(input)} is not an address at which other machines can reach one host`,
});
export const mac = shaped(/^[\da-f][02468ace](:[\da-f]{2}){5}$/i, "a unicast MAC address").toLowerCase();
export const addressRun = checked(
  (text) => text.includes("-") && AddressRange.tryParse(text) !== undefined,
  "a range of addresses, such as 10.10.10.100-10.10.10.149",
);

const A_NETWORK = "a network, such as 10.244.0.0/16 or fd00:10:244::/56";

const canonicalCidr = (text: string): string => text.trim().replace(/^[^/]+/, canonicalAddress);

function whyNoNetwork(text: string): string | undefined {
  const network = text.includes("/") ? AddressRange.tryParse(text) : undefined;
  if (network === undefined) return `${show(text)} is not ${A_NETWORK}`;
  const proper = `${network.at(0)}/${network.prefix}`;
  return text === proper ? undefined : `${text} is an address inside a network; the network is ${proper}`;
}

function whyNoNetworks(text: string): string | undefined {
  const families = familiesIn(text);
  const repeated = new Set(families).size < families.length ? "has two networks of one family" : undefined;
  return cidrsIn(text).map(whyNoNetwork).find(Boolean) ?? repeated;
}

const refusing =
  (why: (text: string) => string | undefined) =>
  (text: string, context: z.RefinementCtx): void => {
    const message = why(text);
    if (message !== undefined) context.addIssue({ code: "custom", message, continue: false });
  };

export const cidr = z.string().overwrite(canonicalCidr).superRefine(refusing(whyNoNetwork));

/** One network, or one of each family. */
export const cidrs = z
  .string()
  .overwrite((text) => cidrsIn(text).map(canonicalCidr).join())
  .superRefine(refusing(whyNoNetworks))
  .register(listedWithCommas);

export const ipv4Only = (field: z.ZodString): z.ZodString =>
  field.refine((text) => familyOf(text) === "IPv4", {
    error: ({ input }) => `${show(input)} is IPv6, and only IPv4 works here`,
  });

export function secret(description: string): z.ZodString {
  const field = z.string().min(1).describe(description);
  verbatim.add(field);
  return field.register(encryptable, { standIn: "secret" });
}

/** It may hold credentials, so messages never repeat it. */
export const url = (): z.ZodString =>
  z
    .string()
    .refine(
      (text) => /^https?:\/\/[^\s"\\]+$/i.test(text) && !/%(?![\da-f]{2})/i.test(text) && URL.canParse(text),
      "must be an http:// or https:// URL, with special characters percent-encoded",
    )
    .register(encryptable, { standIn: "https://secret.invalid" });

/** Settings that go to another program as they are. */
export const passedThrough = (description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodUnknown>> =>
  z.record(z.string(), z.unknown()).optional().describe(description);

export const labelKey = shaped(new RegExp(`^(?:${SUBDOMAIN}/)?${NAME_PART}$`), "a valid label key");
const labelValue = shaped(
  new RegExp(`^(?:${NAME_PART})?$`),
  "a valid label value: use up to 63 letters, digits, and inner hyphens, underscores or dots",
);

export const taint = z.strictObject({
  key: labelKey.describe("The taint's key."),
  value: labelValue.optional().describe("The taint's value."),
  effect: z
    .enum(["NoSchedule", "PreferNoSchedule", "NoExecute"])
    .describe("What it does to pods that do not tolerate it."),
});
export type Taint = z.output<typeof taint>;

export const nodeMarks = z.strictObject({
  labels: z.record(labelKey, labelValue).default({}).describe("Node labels. Changed in place."),
  taints: z.array(taint).default([]).describe("Node taints. Changed in place."),
});
export type NodeMarks = z.output<typeof nodeMarks>;
