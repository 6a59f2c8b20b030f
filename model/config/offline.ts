import { z } from "zod";
import { tryParseImageName } from "../oci/reference";
import { osFamilyOf, SYSTEMS } from "../os/systems";
import { checked, filePath, nodeName, port, shaped, url } from "./fields";
import { imageSource } from "./libvirt";
import { aptRepository, certificate, rpmRepository } from "./sources";

export const isArchive = (text: string): boolean => /^(\.{0,2}|~)\/|^[^:@]+\.(tar(\.(gz|xz|zst))?|tgz)$/.test(text);

const SERVICES = ["registry", "apt", "files", "ntp", "dns"] as const;
export type Service = (typeof SERVICES)[number];

const platform = z
  .strictObject({
    os: z.enum(SYSTEMS).describe("The release."),
    arch: z.enum(["amd64", "arm64"]).default("amd64").describe("The architecture."),
    apt: z
      .array(aptRepository)
      .optional()
      .describe("Where `bundle create` gets its packages. `sources.apt` by default."),
    rpm: z.array(rpmRepository).optional().describe("The same for the RHEL family. `sources.rpm` by default."),
  })
  .superRefine((given, context) => {
    const [wrong, right] = osFamilyOf(given.os) === "rhel" ? (["apt", "rpm"] as const) : (["rpm", "apt"] as const);
    if (given[wrong] !== undefined)
      context.addIssue({ code: "custom", path: [wrong], message: `does not apply to ${given.os}; use ${right}` });
  });
export type Platform = z.output<typeof platform>;

const registry = z.strictObject({
  url: url().describe("The registry, with a path prefix and credentials if it needs them."),
  caCertificate: certificate.optional().describe("Its private CA, as PEM text."),
});

export const offlineSchema = z.strictObject({
  bundle: filePath.describe("The file that `kubestead bundle create` writes, and `pulumi up` reads."),
  bases: z
    .array(filePath)
    .default([])
    .describe("For a delta that was made with `--base`: the bundles that it builds on."),
  publicKey: shaped(/^-----BEGIN PUBLIC KEY-----/, "a PEM public key")
    .optional()
    .describe("The bundle must be signed with this key."),
  platforms: z.array(platform).min(1).describe("Every release and architecture that the hosts have."),
  mirror: nodeName.optional().describe("The host or VM that serves the bundle: a node, or one with the role `none`."),
  port: port.default(5000).describe("The mirror's HTTPS port."),
  serve: z
    .array(z.enum(SERVICES))
    .default([...SERVICES])
    .describe("What the mirror runs. For the rest, nodes use `sources`."),
  registry: registry.optional().describe("The site's own registry, to seed and pull from in place of the mirror's."),
  images: z
    .array(checked((text) => isArchive(text) || tryParseImageName(text) !== undefined, "an image name or a path"))
    .default([])
    .describe("Your own images: by name, or as an archive or OCI folder, such as `./app.tar`."),
  packages: z
    .array(shaped(/^[A-Za-z\d][\w.+-]*[A-Za-z\d+]$/, "a package name"))
    .default([])
    .describe("More packages for the mirror to offer."),
  manifests: z
    .array(imageSource)
    .default([])
    .describe("Kubernetes manifests, by path or URL. Their images are bundled too."),
  charts: z
    .array(imageSource)
    .default([])
    .describe("Packaged Helm charts, by path or URL. Their images are bundled too."),
  exclude: z
    .array(z.string().min(1))
    .default([])
    .describe("What the site gets elsewhere: images that a manifest or chart names, and names in `addons.charts`."),
  vmImage: z.boolean().default(false).describe("Put the VMs' images in the bundle, and take them from there."),
});

export type OfflineConfig = z.output<typeof offlineSchema>;
