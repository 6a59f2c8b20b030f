import { AddressRange } from "../../model/addresses";
import type { SshAccess } from "../../model/machine";
import { whyUnsupported } from "../../model/releases/support";
import { type Judged, ofKind, type Rule } from "../rule";

const PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "fc00::/7", "::1/128"].map((cidr) =>
  AddressRange.parse(cidr),
);
const INSIDE_DOMAINS = ["internal", "local", "lan", "home.arpa"];

/** Each login once, from the resource that has them all. */
const loginsOf = (resource: Judged): { name: string; ssh?: SshAccess }[] =>
  resource.is("Preflight", "HostSurvey") ? resource.values("hosts") : [];

const libvirtUri = (resource: Judged): URL | undefined =>
  resource.is("LibvirtPool", "LibvirtNetwork") && URL.canParse(resource.get("uri") ?? "")
    ? new URL(resource.get("uri") ?? "")
    : undefined;
const skipsVerifying = (uri: URL | undefined): boolean =>
  uri?.searchParams.get("no_verify") === "1" || uri?.searchParams.get("known_hosts_verify") === "ignore";
const userDataOf = (resource: Judged): string =>
  (resource.is("LibvirtSeed")
    ? resource.get("seed.userData")
    : resource.is("compute/instance:Instance") && resource.get("userData")) || "";

const noPasswordLogin: Rule = {
  name: "no-password-login",
  fix: "Log in with a key or an agent. sudoPassword is allowed.",
  *each(resource) {
    for (const { name, ssh } of loginsOf(resource))
      if ([ssh, ssh?.bastion].some((login) => login && "password" in login))
        yield `${name} is logged in to with a password.`;
    if (resource.is("remote:Command") && resource.get("connection.password")) yield "It logs in with a password.";
    if (/^ssh_pwauth: *(true|yes|on|1)/im.test(userDataOf(resource))) yield "Its cloud-config turns on ssh_pwauth.";
  },
};

const hostKeysChecked: Rule = {
  name: "host-keys-checked",
  fix: "Pin the hostKey, leave hostKeys at console, and take no_verify out of the URI.",
  settings: ["requirePinned"],
  *each(resource, { requirePinned }) {
    if (libvirtUri(resource)?.protocol.includes("ssh") && skipsVerifying(libvirtUri(resource)))
      yield "The hypervisor's host key is not checked.";
    if (resource.get<boolean>("guest.trustsFirstKey")) yield "It takes whichever host key answers first.";
    if (resource.is("remote:Command") && !("hostKey" in (resource.get<object>("connection") ?? {})))
      yield "It checks no host key.";
    for (const { name, ssh } of requirePinned ? loginsOf(resource) : [])
      if (ssh && !("hostKey" in ssh)) yield `${name} has no pinned host key.`;
  },
};

const supportedKubernetes: Rule = {
  name: "supported-kubernetes",
  fix: "One edit of the version takes a cluster across several minors.",
  // A date must not block the repair of a cluster.
  isAdvisory: true,
  *each(resource) {
    const version = resource.is("ClusterInit", "DistributionCluster") ? resource.get("spec.version") : undefined;
    const why = version && whyUnsupported(version, new Date());
    if (why) yield `${why}.`;
  },
};

const tlsVerified: Rule = {
  name: "tls-verified",
  fix: "Give the CA's certificate, and turn verification back on.",
  *each(resource) {
    const flags = [...(resource.is("providers:openstack") ? ["insecure"] : []), "tlsDisabled", "insecure_skip_verify"];
    for (const flag of flags)
      if ([...resource.find(flag)].some((value) => `${value}` === "true")) yield `It sets ${flag}.`;
    if (!libvirtUri(resource)?.protocol.includes("ssh") && skipsVerifying(libvirtUri(resource)))
      yield "The hypervisor's certificate is not verified.";
    if (/insecure-skip-tls-verify"?: *true/.test(resource.get("cluster.kubeconfig.text") ?? ""))
      yield "The kubeconfig skips verification.";
    if (
      resource.is("ConfigGroup:ConfigGroup", "v2:ConfigGroup") &&
      [...resource.find<string[]>("args")].flat().includes("--kubelet-insecure-tls")
    )
      yield "metrics-server does not verify kubelets.";
  },
};

const noPlainHttpRegistry: Rule = {
  name: "no-plain-http-registry",
  fix: "Serve the registry over HTTPS, and give its CA as caCertificate.",
  *each(resource) {
    const urls = [
      ...resource.values<string>("hostSettings.sources.registries"),
      ...(resource.is("DistributionCluster") ? resource.values<string>("spec.sources.registries") : []),
    ];
    if (resource.is("RegistrySeed")) urls.push(resource.get("to") ?? "");
    for (const url of urls.filter((each) => /^http:/i.test(each)))
      yield `${new URL(url).host} is reached by plain HTTP.`;
    if (resource.get("insecureRegistry")) yield "The cluster template has an insecureRegistry.";
  },
};

const libvirtEncrypted: Rule = {
  name: "libvirt-encrypted",
  fix: "Use qemu+ssh:// or qemu+tls://.",
  *each(resource) {
    const uri = libvirtUri(resource);
    if (uri?.protocol.endsWith("+tcp:")) yield `${uri.host} is reached without encryption.`;
  },
};

const imageChecksum: Rule = {
  name: "image-checksum",
  fix: "Set imageChecksum to the digest that the image's makers publish.",
  *each(resource) {
    if (resource.is("LibvirtImage") && resource.get("image.checksum") === undefined) yield "The image has no checksum.";
    if (resource.is("images/image:Image") && resource.get<boolean>("verifyChecksum") === false)
      yield "The image's checksum is not verified.";
  },
};

const noPlainSecrets: Rule = {
  name: "no-plain-secrets",
  fix: "Keep the stack file where Pulumi looks for it by default, its secrets encrypted, and secrets out of user-data.",
  *all(resources) {
    for (const resource of resources) {
      const unreadable = resource.get("unreadableStackFile");
      if (unreadable !== undefined)
        yield `This rule could not judge whether the stack file holds secrets in plain text, because ${unreadable}`;
      for (const setting of resource.values<string>("plainSecrets"))
        yield `${setting} is in the stack file in plain text. Set it with \`pulumi config set --secret --path\`.`;
      if (/PRIVATE KEY-----|^\s*(- )?(plain_text_passwd|password): *\S/m.test(userDataOf(resource)))
        yield `${resource.name} has a private key or a password in its user-data.`;
    }
  },
};

const offlineSources: Rule = {
  name: "offline-sources",
  fix: "Have the mirror serve it, or name a server inside the site. List the site's domains under this rule's insideDomains.",
  settings: ["insideDomains"],
  *all(resources, { insideDomains = [] }) {
    const isInside = (host: string): boolean =>
      !/[.:]/.test(host) ||
      PRIVATE.some((range) => range.has(host)) ||
      [...INSIDE_DOMAINS, ...insideDomains].some((domain) => `.${host}`.endsWith(`.${domain}`));
    for (const cluster of ofKind(resources, "index:Cluster"))
      for (const { setting, host } of cluster.values<{ setting: string; host: string }>("offlineReaches"))
        if (!isInside(host)) yield `The stack is offline, but ${setting} leads to ${host}.`;
  },
};

const protectedFromDestroy: Rule = {
  name: "protected",
  fix: "Set protect: true, so that `pulumi destroy` refuses.",
  settings: ["required"],
  *all(resources, { required }) {
    for (const cluster of required ? ofKind(resources, "index:Cluster") : [])
      if (cluster.get("protectedCluster") === undefined) yield "One command can destroy the cluster.";
  },
};

export const SECURITY_RULES = [
  protectedFromDestroy,
  supportedKubernetes,
  noPasswordLogin,
  hostKeysChecked,
  tlsVerified,
  noPlainHttpRegistry,
  libvirtEncrypted,
  imageChecksum,
  noPlainSecrets,
  offlineSources,
];
