// Settings under `kubernetes` that say who may use the API, and for what.
import { z } from "zod";
import { passedThrough, shaped, shortName } from "./fields";
import { certificate } from "./sources";

const word = shaped(/^[^\s,]+$/, "a word with no space or comma");

const oidc = z.strictObject({
  issuerUrl: shaped(/^https:\/\/[^\s?#@]+$/, "an https:// URL with no query").describe("As the tokens' `iss` has it."),
  clientId: word.describe("As the tokens' `aud` has it."),
  usernameClaim: word.default("email").describe("The claim with the user's name."),
  groupsClaim: word.default("groups").describe("The claim with the user's groups."),
  prefix: word.default("oidc:").describe("Goes before those names, so that none can pass for one of Kubernetes' own."),
  caCertificate: certificate.optional().describe("The issuer's private CA, as PEM text."),
});
export type OidcConfig = z.output<typeof oidc>;

const level = z.enum(["privileged", "baseline", "restricted"]);
const plugin = shaped(/^[A-Z][A-Za-z]+$/, "the name of an admission plugin, such as AlwaysPullImages");

const podSecurity = z.strictObject({
  enforce: level
    .default("baseline")
    .describe("Pods below this level are refused, unless their namespace has its own label."),
  warn: level.default("restricted").describe("Pods below this level get a warning, and an entry in the audit log."),
  exemptNamespaces: z.array(shortName).default([]).describe("Besides those of the system and of kubestead's add-ons."),
});

const admission = z.strictObject({
  podSecurity: podSecurity.optional().describe("Defaults for Pod Security. `{}` takes kubestead's."),
  enable: z.array(plugin).optional().describe("Plugins to turn on, besides NodeRestriction."),
  disable: z.array(plugin).optional().describe("Plugins to turn off."),
  configuration: passedThrough("The configuration of other plugins, by their names."),
});
export type AdmissionConfig = z.output<typeof admission>;

export const accessFields = {
  oidc: oidc.optional().describe("Lets people log in with tokens of an OpenID Connect provider."),
  admission: admission.optional().describe("What the API server checks before it takes an object."),
  hardening: z
    .enum(["cis"])
    .optional()
    .describe("Defaults that follow the CIS benchmark. Your own settings go on top."),
};
