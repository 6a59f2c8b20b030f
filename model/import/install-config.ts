import { UserError } from "../errors";
import { isTree, type Tree, valueAt } from "../objects";
import { BROKEN_BY_CURLY_QUOTES, CURLY_QUOTES } from "../openshift/pull-secret";
import { withoutSecrets } from "../redact";
import type { Draft } from "./stack-text";

export const looksLikeInstallConfig = (text: string): boolean =>
  /^\s*["']?(baseDomain|pullSecret)["']?\s*:/m.test(text);

/** Looked for before parsing, since such quotes often break the YAML too. */
export function refuseCurlyPullSecret(text: string): void {
  const found = /^pullSecret\s*:.*(?:\n[ \t]+.*)*/m.exec(text);
  if (found === null || !CURLY_QUOTES.test(found[0])) return;
  throw new UserError(`line ${text.slice(0, found.index).split("\n").length}: pullSecret ${BROKEN_BY_CURLY_QUOTES}.`);
}

/** Takes values out of a tree, so that what is left is what was not understood. */
class Source {
  constructor(readonly rest: Tree) {}

  /** The first of these fields that is set. Old spellings come last. */
  take<Value = string>(...fields: string[]): Value | undefined {
    const values = fields.map((field) => {
      const path = field.split(".");
      const parent = valueAt(this.rest, path.slice(0, -1));
      const key = path.at(-1) ?? "";
      if (!isTree(parent)) return undefined;
      const value = parent[key];
      delete parent[key];
      return value === null || value === "" ? undefined : value;
    });
    return values.find((value) => value !== undefined) as Value | undefined;
  }
}

function withoutEmpty(tree: Tree): Tree | undefined {
  const entries = Object.entries(tree).map(
    ([key, value]) => [key, isTree(value) ? withoutEmpty(value) : value] as const,
  );
  const kept = entries.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

const listOf = <Item>(value: unknown): Item[] => (Array.isArray(value) ? (value as Item[]) : []);

function machinePool(key: string, written: unknown, defaults: Tree, comments: Draft["comments"]): Tree {
  const source = new Source(isTree(written) ? written : {});
  const platform = new Source({ ...structuredClone(defaults), ...(source.take<Tree>("platform.openstack") ?? {}) });
  const size = platform.take<number>("rootVolume.size");
  const [volumeType, ...otherTypes] = [
    platform.take("rootVolume.type") ?? platform.take<string[]>("rootVolume.types"),
  ].flat();
  const policy = platform.take("serverGroupPolicy") ?? "soft-anti-affinity";
  const decide = (text: string): number =>
    comments.push([["openshift", key], `DECIDE: ${text} installConfig can set that.`]);
  if (otherTypes.some((type) => type !== volumeType))
    decide(`every zone gets the volume type ${volumeType}, and none ${otherTypes.join(" or ")}.`);
  if (!/anti-affinity$/.test(policy)) decide(`serverGroupPolicy was ${policy}, and is now soft-anti-affinity.`);
  const replicas = source.take<number | string>("replicas");
  const pool = {
    count: replicas === undefined ? undefined : Number(replicas),
    flavor: platform.take("type"),
    zones: platform.take<string[]>("zones"),
    disk: size && `${size}Gi`,
    volumeType,
    antiAffinity: policy === "anti-affinity" ? "hard" : undefined,
  };
  if (pool.flavor === undefined) comments.push([["openshift", key, "flavor"], "DECIDE: no flavor was given."]);
  source.take("name");
  if (source.rest.hyperthreading === "Enabled") source.take("hyperthreading");
  if (source.rest.architecture === "amd64") source.take("architecture");
  const left = Object.keys({ ...withoutEmpty(source.rest), ...withoutEmpty(platform.rest) });
  if (left.length > 0)
    comments.push([["openshift", key], `DECIDE: not carried over: ${left.join(", ")}. installConfig can set them.`]);
  return { ...pool, flavor: pool.flavor ?? "CHANGE-ME" };
}

/** Reads an OpenShift install-config of any release since 4.2. The pull secret is never copied. */
export function fromInstallConfig(written: Tree): Draft {
  if (!isTree(valueAt(written, ["platform", "openstack"])))
    throw new UserError("platform.openstack is missing: only an install-config for OpenStack can be imported.");
  const source = new Source(structuredClone(written));
  const platform = new Source(source.take<Tree>("platform.openstack") ?? {});
  const comments: Draft["comments"] = [];
  const note = (key: string, text: string): number => comments.push([["openshift", ...key.split(".")], text]);
  const decided = <Value>(key: string, value: Value | undefined, otherwise: Value, advice: string): Value => {
    if (value === undefined) note(key, `DECIDE: ${advice}`);
    return value ?? otherwise;
  };

  /** A site has one IPv4 range of each kind. */
  function firstRange<Range extends { cidr?: string }>(ranges: Range[]): Range | undefined {
    const kept = ranges.find(({ cidr = "" }) => !`${cidr}`.includes(":"));
    const others = ranges.filter((range) => range !== kept).map(({ cidr }) => cidr);
    if (others.length > 0)
      note(
        "network",
        `DECIDE: kubestead prepares one IPv4 range of each kind, so these were left out: ${others.join(", ")}.`,
      );
    return kept;
  }
  const machineCidr = firstRange(
    listOf<Tree>(source.take("networking.machineNetwork")).filter(isTree) as { cidr: string }[],
  )?.cidr;
  const cidr = [machineCidr, source.take("networking.machineCIDR")].find(Boolean) ?? "10.0.0.0/16";
  const podRanges = listOf<Tree>(source.take("networking.clusterNetwork", "networking.clusterNetworks")).filter(isTree);
  const pods = firstRange(podRanges as { cidr: string; hostPrefix?: number }[]);
  const services = firstRange(
    listOf<string>(source.take("networking.serviceNetwork")).map((range) => ({ cidr: range })),
  );
  const subnet = platform.take<unknown>("machinesSubnet", "controlPlanePort");
  const dns = platform.take<string[]>("externalDNS");
  const network = {
    cidr,
    external: decided("network.external", platform.take("externalNetwork"), "CHANGE-ME", "the external network."),
    ...(subnet === undefined
      ? {
          dns: decided(
            "network.dns",
            dns?.length ? dns : undefined,
            ["192.0.2.53"],
            "your DNS servers. This one is a placeholder.",
          ),
        }
      : {
          existing: decided(
            "network.existing",
            undefined,
            "CHANGE-ME",
            `the network that has ${JSON.stringify(subnet)}.`,
          ),
        }),
  };
  if (subnet === undefined)
    note("network", "Add `mtu: 1400` here if the cloud's default is more than its paths carry.");

  const networkType = source.take("networking.networkType", "networking.type");
  const isSdn = /^openshiftsdn$/i.test(networkType ?? "");
  if (isSdn) note("networkType", "DECIDE: from 4.15 on, only OVNKubernetes can be installed.");
  else if (!/^(ovnkubernetes)?$/i.test(networkType ?? ""))
    note("networkType", `DECIDE: ${networkType ?? ""} is not supported.`);

  const defaults = { type: platform.take("computeFlavor"), ...platform.take<Tree>("defaultMachinePlatform") };
  const [workers, ...morePools] = listOf<Tree>(source.take("compute"));
  if (morePools.length > 0) note("workers", `DECIDE: ${morePools.length} further compute pools were left out.`);
  const mirrors = listOf<{ source: string; mirrors: string[] }>(
    source.take("imageDigestSources", "imageContentSources"),
  ).filter(isTree);
  const octavia = platform.take<string | number | boolean>("octaviaSupport");
  const name = source.take("metadata.name");
  const openshift = {
    cloud: decided("cloud", platform.take("cloud"), "openstack", "the entry in clouds.yaml."),
    baseDomain: source.take("baseDomain"),
    pullSecretFile: "./pull-secret.json",
    sshKeys: source
      .take<string | number>("sshKey")
      ?.toString()
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean),
    network,
    apiFloatingIp: platform.take("apiFloatingIP", "lbFloatingIP"),
    ingressFloatingIp: platform.take("ingressFloatingIP"),
    controlPlane: machinePool("controlPlane", source.take("controlPlane"), defaults, comments),
    workers: machinePool("workers", workers, defaults, comments),
    networkType: isSdn ? "OpenShiftSDN" : "OVNKubernetes",
    podCidr: pods?.cidr,
    nodeCidrPrefix: pods?.hostPrefix,
    serviceCidr: [services?.cidr, source.take("networking.serviceCIDR")].find(Boolean),
    caCertificate: source.take("additionalTrustBundle"),
    mirror:
      mirrors.length > 0
        ? { repositories: Object.fromEntries(mirrors.map((each) => [each.source, each.mirrors])) }
        : undefined,
    octavia: ["0", "false"].includes(`${octavia}`) ? false : undefined,
  };
  note(
    "pullSecretFile",
    "DECIDE: the pull secret was not copied. Save it in this file, or replace this line by running",
  );
  note(
    "pullSecretFile",
    "pulumi config set --secret --path 'kubestead:cluster.openshift.pullSecret' < pull-secret.json",
  );

  const region = platform.take("region");
  if (region !== undefined) note("cloud", `The region (${region}) now comes from clouds.yaml.`);
  // With the user's own balancer they are its addresses, and stay in installConfig.
  const hasOwnBalancer = valueAt(platform.rest, ["loadBalancer", "type"]) === "UserManaged";
  if (!hasOwnBalancer && platform.take<unknown>("apiVIPs", "apiVIP", "ingressVIPs", "ingressVIP") !== undefined)
    note("network", "DECIDE: the API's and the ingress's virtual IPs become the network's 5th and 7th addresses.");
  platform.take("trunkSupport");
  source.take("apiVersion", "pullSecret", "metadata.creationTimestamp");
  const rest = JSON.stringify(withoutEmpty({ ...source.rest, platform: { openstack: platform.rest } }) ?? null);
  if (withoutSecrets(rest) !== rest)
    note("installConfig", "DECIDE: credentials were replaced by [secret]. Set them with pulumi config set --secret.");
  const installConfig =
    (JSON.parse(rest, (_key, value: unknown) =>
      typeof value === "string" ? withoutSecrets(value) : value,
    ) as Tree | null) ?? undefined;
  return { settings: { name, openshift: { ...openshift, installConfig } }, comments };
}
