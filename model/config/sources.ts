import { unescape } from "node:querystring";
import { z } from "zod";
import { address, hostName, shaped, url } from "./fields";

export const certificate = shaped(/^-----BEGIN CERTIFICATE-----/, "a PEM certificate");

const signing = {
  key: shaped(/^-----BEGIN PGP PUBLIC KEY BLOCK-----/, "an ASCII-armoured public key")
    .optional()
    .describe("Its signing key, unless the hosts trust it already."),
  trusted: z.boolean().optional().describe("Use it although it is not signed."),
};

export const rpmRepository = z.strictObject({
  url: url().describe("The folder that holds `repodata`. dnf fills in `$releasever` and `$basearch`."),
  ...signing,
});

export const aptRepository = z.strictObject({
  url: url().describe("The repository. `{codename}` stands for the host's release, here and in `suite`."),
  suite: shaped(/^[\w./{}-]+$/, "an apt suite")
    .default("{codename}")
    .describe("The suite, or `./` for a flat repository."),
  components: z
    .array(shaped(/^[\w./-]+$/, "an apt component"))
    .default(["main"])
    .describe("Ignored for a flat repository."),
  ...signing,
});

const proxy = z.strictObject({
  url: url().describe("The proxy, with credentials if it needs them."),
  noProxy: z
    .array(shaped(/^[\w.:/*-]+$/, "a host name, domain or network"))
    .default([])
    .describe("Hosts, domains and networks to reach directly."),
});

/** In `checksums`: trust the checksum file beside the download, as for a build of your own. */
export const PUBLISHED = "published";

const artifact = shaped(
  /^(kubeadm|kubelet|kubectl|cni-plugins|containerd|runc|crictl)-(amd64|arm64)$/,
  "a download and its architecture, such as kubelet-amd64",
);

/** Only `bundle create` fetches these. They have no default in the schema, since nodes are made from the result. */
export const TOOL_SOURCES = {
  node: "https://nodejs.org/dist",
  pulumi: "https://github.com/pulumi/pulumi/releases/download",
  plugins: "https://github.com/pulumi",
  helm: "https://get.helm.sh",
};

const toolSource = (tool: keyof typeof TOOL_SOURCES, holds: string): z.ZodOptional<z.ZodString> =>
  url().optional().describe(`For \`bundle create\`: holds ${holds}. By default, ${TOOL_SOURCES[tool]}.`);

export const sourcesSchema = z.strictObject({
  kubernetes: url()
    .default("https://dl.k8s.io/release")
    .describe("Holds `vVERSION/bin/linux/ARCH/kubeadm` and its kin."),
  cniPlugins: url()
    .default("https://github.com/containernetworking/plugins/releases/download")
    .describe("Holds the CNI plugins' releases."),
  containerd: url()
    .default("https://github.com/containerd/containerd/releases/download")
    .describe("Holds containerd's releases."),
  runc: url().default("https://github.com/opencontainers/runc/releases/download").describe("Holds runc's releases."),
  crictl: url()
    .default("https://github.com/kubernetes-sigs/cri-tools/releases/download")
    .describe("Holds the releases of cri-tools."),
  node: toolSource("node", "Node's releases"),
  pulumi: toolSource("pulumi", "Pulumi's releases"),
  plugins: toolSource("plugins", "`pulumi-NAME/releases/download` for each of Pulumi's plugins"),
  helm: toolSource("helm", "Helm's releases"),
  registries: z
    .record(shaped(/^[a-z0-9][a-z0-9.-]*(:\d+)?$/, "a registry's host name"), url())
    .default({})
    .describe("A mirror for each image registry, by host name. The URL may have credentials and a path prefix."),
  apt: z.array(aptRepository).default([]).describe("Repositories to install from, in place of the host's own."),
  rpm: z.array(rpmRepository).optional().describe("The same, for hosts of the RHEL family."),
  proxy: proxy.optional().describe("An HTTP proxy for packages, downloads and image pulls."),
  ntp: z.array(hostName).default([]).describe("NTP servers for the nodes' timesyncd or chrony."),
  dns: z.array(address).default([]).describe("DNS servers for the nodes, in place of their own."),
  caCertificate: certificate.optional().describe("A private CA that the hosts should trust, as PEM text."),
  checksums: z
    .record(
      artifact,
      shaped(new RegExp(`^([\\da-fA-F]{64}|${PUBLISHED})$`), `a SHA-256 digest, or the word ${PUBLISHED}`),
    )
    .default({})
    .describe(
      "SHA-256 digests by download, such as `kubelet-amd64`, or `published` for the one beside the file. By default, the one that kubestead knows, or else that one.",
    ),
});

export type Sources = z.output<typeof sourcesSchema>;

/** The credentials in the sources' URLs. */
export function credentialsIn(sources: Sources): string[] {
  const { kubernetes, cniPlugins, containerd, runc, crictl, registries, apt, rpm = [], proxy } = sources;
  const urls = [
    kubernetes,
    cniPlugins,
    containerd,
    runc,
    crictl,
    sources.node,
    sources.pulumi,
    sources.plugins,
    sources.helm,
    ...Object.values(registries),
    ...[...apt, ...rpm].map((each) => each.url),
    proxy?.url,
  ];
  return urls
    .flatMap((each) => (each === undefined ? [] : [new URL(each).password || new URL(each).username]))
    .filter((each) => each !== "")
    .flatMap((each) => [each, unescape(each)]);
}
