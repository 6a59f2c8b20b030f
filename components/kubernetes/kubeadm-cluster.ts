import * as pulumi from "@pulumi/pulumi";
import { DEFAULT_BACKUP } from "../../model/config/day-two";
import { rulesOf } from "../../model/config/kubernetes";
import { formatProblem } from "../../model/errors";
import type { Trust } from "../../model/machine";
import { clusterRequest } from "../../model/releases/requests";
import { supportWarnings } from "../../model/releases/support";
import { type KubernetesProvider, lazyProvider } from "../addons/provider";
import { passingAliasesDown } from "../aliases";
import { type Listing, listMachines } from "../listing";
import { Managed } from "../managed";
import type { MirrorAccess } from "../offline/air-gap";
import { supplyFor } from "../offline/supply";
import { declareDefaults } from "../releases";
import { trackedOfEtcd } from "./etcd-hosts";
import { Intent } from "./intent";
import { type KubeadmClusterArgs, type KubeadmContext, planFromArgs } from "./kubeadm-args";
import { declareControlPlane } from "./kubeadm-control-plane";
import { declarePreflight, declarePreparations } from "./kubeadm-hosts";
import { declarePodNetwork, expectationOf, usableMtu } from "./kubeadm-network";
import { claimKubeadmVms, settingsAsWritten, withCloudFacilities } from "./kubeadm-settings";
import { declareMembers, rosterOfNodes } from "./membership";
import { noteListed } from "./nodes";
import { declareUpkeep, type PatchReport } from "./patching";
import { protectBackup, protectSources } from "./secrets";
import { claimOwner } from "./surveyed";

/** A kubeadm cluster on any machines that can be reached by SSH. */
export class KubeadmCluster extends pulumi.ComponentResource implements Listing {
  /** The admin's credentials, as a secret. Known once the nodes are Ready, so what uses it waits for that. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** The host keys that were seen, by node. */
  readonly trust: pulumi.Output<Record<string, Trust>>;
  /** What the last run of patching did to each node. */
  readonly patching?: PatchReport;
  /** How to reach the offline mirror, as a secret. */
  readonly mirror?: pulumi.Output<MirrorAccess>;
  readonly nodes: Listing["nodes"];
  readonly ansibleInventory: Listing["ansibleInventory"];
  readonly sshConfig: Listing["sshConfig"];
  private readonly providerOnce: () => KubernetesProvider;

  constructor(name: string, args: KubeadmClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const plan = planFromArgs(name, args);
    const { kubernetes, spec, hostSettings } = plan;
    super("kubestead:kubernetes:KubeadmCluster", name, {}, passingAliasesDown(options));
    for (const warning of [...plan.warnings, ...supportWarnings({ kubernetes }, new Date())])
      void pulumi.log.warn(formatProblem(warning), this);
    noteListed(args.nodes);

    const { nodes, etcdHosts = {} } = args;
    // The packages of etcd's hosts are patched like those of any machine that is no node.
    const otherMachines = { ...etcdHosts, ...args.otherMachines };
    const machines = { ...otherMachines, ...Object.fromEntries(nodes.map((node) => [node.nodeName, node.machine])) };
    const packages = [...(args.packages ?? []), ...(spec.hasEtcdHosts ? ["haproxy"] : [])];
    const supplied = { clusterName: spec.name, kubernetes, sources: hostSettings.sources, machines };
    const offline = supplyFor(name, { offline: args.offline, packages }, supplied, this);
    const mtu = usableMtu(name, args.mtu ?? spec.mtu, spec);
    const owner = claimOwner(spec.name, name);
    const context: KubeadmContext = { name, args, plan, owner, offline, mtu, parent: this };

    // Check the hosts, and settle what they are to get.
    const hosts = declarePreflight(context);
    const { cluster, preflight } = hosts;
    const supply = offline?.serve(machines, hosts.machines, preflight);
    const defaults = declareDefaults(
      name,
      { request: clusterRequest(kubernetes), owner, adopts: plan.requirements.adopts, available: offline?.available },
      this,
      preflight,
    );
    const written = settingsAsWritten(context, defaults);
    const etcdNames = Object.keys(etcdHosts).sort();
    const others = trackedOfEtcd(kubernetes, etcdNames);
    const intent = new Intent(name, { nodes, settings: written, patching: args.patching, others }, this);
    const settings = withCloudFacilities(context, written);
    claimKubeadmVms(context, settings);

    // Found the cluster or change it, and then let new nodes join.
    const prepared = declarePreparations(context, hosts, settings, supply);
    const roster = { ...rosterOfNodes(nodes), etcdHosts: etcdNames.join(" ") || undefined };
    const { init, rollout, endpoint, kubeconfig } = declareControlPlane(context, {
      hosts,
      settings,
      intent,
      roster,
      prepared: prepared.controlPlanes,
    });
    const joinSettings = { spec: settings.spec, hostSettings: settings.hostSettings };
    const joinWith = { intent, rules: rulesOf(kubernetes), settings: joinSettings };
    const parts = [declareMembers(name, hosts, joinWith, { parent: this, dependsOn: [rollout, prepared.workers] })];
    if (args.cloudController !== undefined) {
      const inputs = { cluster, objects: pulumi.secret(args.cloudController) as pulumi.Output<never> };
      parts.push(new Managed("Objects", `${name}/cloud-controller`, inputs, { parent: this, dependsOn: init }));
    }
    const { releases, hasSafeDefaults } = defaults;
    parts.push(...declarePodNetwork(name, plan, { cluster, rollout, kubeconfig, mtu, releases }, this));
    const readiness = new Managed<"Readiness", "cluster" | "machines">(
      "Readiness",
      name,
      {
        expected: expectationOf(plan, mtu),
        podNetworkEdit: intent.serial("podNetwork"),
        hasLedger: true,
        packed: hosts.everyNode,
      },
      { parent: this, dependsOn: parts },
    );

    // Look after the cluster once it works.
    const backup = kubernetes.backup
      ? protectBackup(kubernetes.backup, spec.name)
      : hasSafeDefaults.apply((isOn) => (isOn ? DEFAULT_BACKUP : undefined));
    new Managed("BackupSchedule", name, { cluster, backup, revision: 2 }, { parent: this, dependsOn: readiness });
    const target = {
      owner,
      nodes,
      cluster,
      machines: hosts.machines,
      otherMachines,
      sources: offline?.sources ?? protectSources(hostSettings.sources, args.secretSettings ?? false),
      bundleId: offline?.packagesFrom,
      rules: kubernetes,
      ownsRuntime: true,
      roster,
      intent,
    };
    this.patching = declareUpkeep(name, args, target, { parent: this, after: readiness });

    const listing = listMachines(
      [
        ...nodes.map(({ nodeName, role, machine }) => ({ name: nodeName, role, machine })),
        ...Object.entries(etcdHosts).map(([key, machine]) => ({ name: key, role: "etcd" as const, machine })),
      ],
      hosts.trust,
    );
    this.nodes = listing.nodes;
    this.ansibleInventory = listing.ansibleInventory;
    this.sshConfig = listing.sshConfig;
    this.trust = hosts.trust;
    this.mirror = offline?.access;
    this.endpoint = endpoint;
    this.kubeconfig = pulumi.secret(pulumi.all([kubeconfig, readiness.id]).apply(([text]) => text));
    this.providerOnce = lazyProvider(name, this.kubeconfig, this);
    this.registerOutputs({ endpoint });
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}
