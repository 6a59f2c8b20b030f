import * as pulumi from "@pulumi/pulumi";
import { isIpv6 } from "../../model/addresses";
import { K3S_FOLDER, K3S_INSTALLER } from "../../model/bundle/k3s";
import { k3sSchema, microk8sSchema } from "../../model/config/distributions";
import { type DisruptionRules, rulesOf, type UpgradeCheck } from "../../model/config/kubernetes";
import { sourcesSchema } from "../../model/config/sources";
import type { K3sSettings, MicroK8sSettings, OfflineSettings } from "../../model/config/settings";
import { outsideHostOf } from "../../model/distributions/k3s";
import type { DistributionSpec, K3sSpec } from "../../model/distributions/spec";
import { ConfigError } from "../../model/errors";
import { packagedPolicy, type Port } from "../../model/firewall";
import { withHost } from "../../model/kubeconfig";
import { k3sProblems, microk8sProblems } from "../../model/layout/distributions";
import { controlPlaneProblems, duplicateProblems } from "../../model/layout/rules";
import { isControlPlane, type Trust } from "../../model/machine";
import { whyUnsupported } from "../../model/releases/support";
import { type KubernetesProvider, lazyProvider } from "../addons/provider";
import { passingAliasesDown } from "../aliases";
import type { Listing } from "../listing";
import { Managed, Packed } from "../managed";
import type { MirrorAccess, OfflineSupply } from "../offline/air-gap";
import { type SuppliedCluster, supplyFor } from "../offline/supply";
import { claimVms } from "../upkeep";
import { reportingMistakes, validated } from "../user-errors";
import { declareFirewall } from "./firewall";
import { Intent } from "./intent";
import { declareLedger, declareMembers, machinesOfRole, rosterOfNodes } from "./membership";
import { factsOf } from "./nodes";
import { declareUpkeep, type PatchReport } from "./patching";
import { protectSources, secretIf } from "./secrets";
import { type HostedClusterArgs, surveyHosts } from "./surveyed";

export interface DistributionArgs extends HostedClusterArgs {
  /** More packages for every node, such as those that Longhorn needs. */
  packages?: string[];
  /** More ports that the nodes open to each other in their own firewalls, such as `9100/tcp`. */
  ports?: Port[];
}

export interface K3sClusterArgs extends DistributionArgs {
  /** As `k3s` in a stack file. */
  k3s: K3sSettings;
  /** By node name: the entry of `k3s.pools` whose settings it gets. */
  poolOf?: Record<string, string>;
  /** Where the API is reached from outside, such as a floating IP. It goes in the certificate and the kubeconfig. */
  publicAddress?: pulumi.Input<string>;
  /** As `offline` in a stack file. Its `mirror` names a node, or one of `otherMachines`. */
  offline?: OfflineSettings | OfflineSupply;
}

export interface MicroK8sClusterArgs extends DistributionArgs {
  /** As `microk8s` in a stack file. */
  microk8s: MicroK8sSettings;
}

interface DistributionTraits extends Pick<DistributionSpec, "distribution" | "version" | "k3s"> {
  rules: DisruptionRules;
  skipUpgradeChecks?: UpgradeCheck[];
  apiFrom?: string[];
  publicAddress?: pulumi.Input<string>;
  /** Declares where its software comes from, for a cluster that is built from a bundle. */
  supply?: (cluster: SuppliedCluster, parent: pulumi.Resource) => OfflineSupply | undefined;
}

function fromBundle(k3s: K3sSpec | undefined, offline: OfflineSupply | undefined): K3sSpec | undefined {
  if (k3s === undefined || offline === undefined) return k3s;
  const { filesUrl } = offline;
  const onMirror = filesUrl && {
    releases: `${filesUrl}/${K3S_FOLDER}`,
    installer: `${filesUrl}/${K3S_INSTALLER}`,
    preloadImages: true,
  };
  return { ...k3s, ...onMirror, isBundled: true };
}

/** A cluster that is installed, or adopted where it is there already. */
abstract class DistributionCluster extends pulumi.ComponentResource {
  /** The admin's credentials, as a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  readonly listing: Listing;
  /** The host keys that were seen, by node. */
  readonly trust: pulumi.Output<Record<string, Trust>>;
  /** How to reach the offline mirror, as a secret. */
  readonly mirror?: pulumi.Output<MirrorAccess>;
  /** What the last run of patching did to each node. */
  readonly patching?: PatchReport;
  private readonly providerOnce: () => KubernetesProvider;

  protected constructor(
    name: string,
    args: DistributionArgs,
    traits: DistributionTraits,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const { nodes, clusterName = name, secretSettings: hide = false } = args;
    const { distribution, version, k3s, rules, skipUpgradeChecks, apiFrom, publicAddress } = traits;
    const ownSources = validated(name, sourcesSchema, args.sources ?? {});
    reportingMistakes([name], () => {
      const problems = [...duplicateProblems(factsOf(nodes)), ...controlPlaneProblems(factsOf(nodes), ["nodes"])];
      if (distribution === "microk8s") problems.push(...microk8sProblems(factsOf(nodes)));
      if (problems.length > 0) throw new ConfigError(problems);
    });
    // One type for both, so that changing one for the other is refused and destroys nothing.
    super("kubestead:kubernetes:DistributionCluster", name, {}, passingAliasesDown(options));
    const unsupported = whyUnsupported(version, new Date());
    if (unsupported !== undefined) void pulumi.log.warn(`${unsupported}.`, this);

    const everyMachine = {
      ...args.otherMachines,
      ...Object.fromEntries(nodes.map((node) => [node.nodeName, node.machine])),
    };
    const offline = traits.supply?.({ clusterName, sources: ownSources, machines: everyMachine }, this);
    const sources = offline?.sources ?? protectSources(ownSources, hide);
    const { owner, survey, trust, id, machines, listing } = surveyHosts(name, args, distribution, this, offline);
    const supply = offline?.serve(everyMachine, machines, survey);
    this.trust = trust;
    this.mirror = offline?.access;
    const controlPlanes = machinesOfRole(true, nodes, machines);
    const access = { id, distribution, controlPlanes, drain: rules.drain, maxUnavailable: rules.maxUnavailable };
    const mayHoldSecrets =
      hide || /"(agent-)?token"|"datastore-endpoint"|secret-key|:\/\/[^/"]*@/.test(JSON.stringify(k3s ?? {}));
    const addresses = (ofControlPlanes: boolean): pulumi.Input<string>[] =>
      nodes.filter(({ role }) => isControlPlane(role) === ofControlPlanes).map(({ machine }) => machine.address);
    const peers = args.sources?.proxy && { controlPlanes: addresses(true), workers: addresses(false) };
    const ofK3s = k3s && ({ ...fromBundle(k3s, offline), publicAddress } as K3sSpec);
    const spec = { name: clusterName, distribution, version, sources, peers, k3s: secretIf(mayHoldSecrets, ofK3s) };
    const roster = rosterOfNodes(nodes);
    const intent = new Intent(name, { nodes, settings: { spec }, patching: args.patching }, this);
    claimVms({ name: clusterName, nodes, settings: { spec }, rules, rulesKey: distribution });
    const isIpv6Only = factsOf(nodes).every(({ address = "" }) => isIpv6(address));
    const policy = packagedPolicy({ ...traits, isIpv6Only }, apiFrom, args.ports);
    const firewall = declareFirewall(name, policy, new Packed({ cluster: access, machines }), {
      parent: this,
      dependsOn: supply,
    });
    const founder = new Managed(
      "DistributionCluster",
      name,
      { cluster: access, spec, rules, roster, origin: pulumi.secret("") },
      { parent: this, dependsOn: firewall, additionalSecretOutputs: ["kubeconfig"] },
      ["authority", "kubeconfig"],
    );

    const cluster = { ...access, authority: founder.output("authority") };
    const everyNode = new Packed({ cluster, machines });
    const rollout = new Managed<"Rollout", "cluster" | "machines">(
      "Rollout",
      name,
      { spec, rules, roster, skipUpgradeChecks, serials: intent.ofCluster, packed: everyNode },
      { parent: this },
    );
    const membership = { owner, nodes, cluster, machines };
    const ledger = declareLedger(name, membership, { parent: this, dependsOn: firewall });
    const joinWith = { intent, rules, settings: { spec } };
    const members = declareMembers(name, membership, joinWith, { parent: this, dependsOn: [rollout, ledger] });
    const marker = new Managed<"InService", "cluster" | "machines">(
      "InService",
      name,
      { hasLedger: true, packed: everyNode },
      { parent: this, dependsOn: members },
    );
    const target = {
      ...membership,
      sources,
      rules,
      ownsRuntime: false,
      bundleId: offline?.packagesFrom,
      roster,
      intent,
      otherMachines: args.otherMachines,
    };
    this.patching = declareUpkeep(name, args, target, { parent: this, after: marker });

    const host = outsideHostOf(ofK3s) ?? nodes.find(({ role }) => isControlPlane(role))?.machine.address ?? "";
    const reached = pulumi
      .all([founder.output("kubeconfig"), host, marker.id])
      .apply(([text, at]) => withHost(text, at));
    this.kubeconfig = pulumi.secret(reached.apply(({ kubeconfig }) => kubeconfig));
    this.endpoint = pulumi.unsecret(reached.apply(({ url }) => url));
    this.listing = listing;
    this.providerOnce = lazyProvider(name, this.kubeconfig, this);
    this.registerOutputs({});
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}

export class K3sCluster extends DistributionCluster {
  constructor(name: string, args: K3sClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = validated(name, k3sSchema, args.k3s);
    const {
      version,
      skipUpgradeChecks,
      maxUnavailable,
      roll,
      allowApiDowntime,
      timeoutSeconds,
      drain,
      apiFrom,
      ...own
    } = settings;
    const pools = Object.keys(own.pools ?? {});
    reportingMistakes([name], () => {
      const problems = [...k3sProblems(settings, factsOf(args.nodes), pools)];
      if (problems.length > 0) throw new ConfigError(problems);
    });
    const poolOf = Object.entries(args.poolOf ?? {}).filter(([, pool]) => pools.includes(pool));
    const k3s = { ...own, poolOf: poolOf.length > 0 ? Object.fromEntries(poolOf) : undefined };
    super(
      name,
      args,
      {
        distribution: "k3s",
        version,
        k3s,
        rules: rulesOf(settings),
        skipUpgradeChecks,
        apiFrom,
        publicAddress: args.publicAddress,
        supply: (cluster, parent) => supplyFor(name, args, { ...cluster, k3s: settings }, parent),
      },
      options,
    );
  }
}

export class MicroK8sCluster extends DistributionCluster {
  constructor(name: string, args: MicroK8sClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = validated(name, microk8sSchema, args.microk8s);
    const { channel: version, skipUpgradeChecks, apiFrom } = settings;
    super(
      name,
      args,
      { distribution: "microk8s", version, rules: rulesOf(settings), skipUpgradeChecks, apiFrom },
      options,
    );
  }
}
