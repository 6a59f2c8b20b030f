import * as pulumi from "@pulumi/pulumi";
import { type ClusterPlan, planCluster } from "../../model/cluster-plan";
import { hasOwnEncryption } from "../../model/cluster-spec";
import { DEFAULT_BACKUP } from "../../model/config/day-two";
import { MIN_MTU } from "../../model/config/fields";
import { rulesOf } from "../../model/config/kubernetes";
import type {
  KubernetesSettings,
  OfflineSettings,
  PatchingSettings,
  SourceSettings,
} from "../../model/config/settings";
import { apiServerPort, endpointUrl, outsideOf } from "../../model/endpoint";
import { formatProblem } from "../../model/errors";
import { kubeadmPolicy, type Port } from "../../model/firewall";
import { withServer } from "../../model/kubeconfig";
import type { NodeFacts } from "../../model/layout/facts";
import { isControlPlane, type Trust } from "../../model/machine";
import { marksFor } from "../../model/node-marks";
import { asksForServingCertificates } from "../../model/node-tuning";
import { mapValues } from "../../model/objects";
import { clusterRequest, hostPrograms } from "../../model/releases/requests";
import { supportWarnings } from "../../model/releases/support";
import { type KubernetesProvider, lazyProvider } from "../addons/provider";
import { passingAliasesDown } from "../aliases";
import { type Listing, listMachines } from "../listing";
import { type MachineArgs, machineInput } from "../machine";
import { Managed, Packed } from "../managed";
import type { MirrorAccess, OfflineSupply } from "../offline/air-gap";
import { supplyFor } from "../offline/supply";
import { declareDefaults } from "../releases";
import { claimVms } from "../upkeep";
import { reportingMistakes } from "../user-errors";
import { declareEtcd, trackedOfEtcd } from "./etcd-hosts";
import { declareFirewall } from "./firewall";
import { Intent } from "./intent";
import { declarePodNetwork, expectationOf, podNetworkSettings, usableMtu } from "./kubeadm-network";
import { declareLedger, declareMembers, machinesOfRole, rosterOfNodes } from "./membership";
import { factsOf, machineFacts, type NodeDescription, noteListed } from "./nodes";
import { declareUpkeep, type PatchReport } from "./patching";
import { protectBackup, protectHostSettings, protectSources, protectSpec } from "./secrets";
import { claimOwner, knownMachine } from "./surveyed";

/** What the machines' cloud brings to a cluster. */
export interface CloudFacilities {
  /** The largest packet that the network carries between any two nodes. 1500 by default. */
  mtu?: pulumi.Input<number>;
  /** Where the API is reached from outside, such as a floating IP. It goes in the certificate and the kubeconfig. */
  publicAddress?: pulumi.Input<string>;
  /** The objects of a cloud controller. Each node waits for it to be initialized. */
  cloudController?: pulumi.Input<object[]>;
}

export interface KubeadmClusterArgs extends CloudFacilities {
  /** The cluster's name in Kubernetes. The resource's name by default. */
  clusterName?: string;
  /** As `kubernetes` in a stack file. */
  kubernetes: KubernetesSettings;
  /** As `sources` in a stack file. */
  sources?: SourceSettings;
  /** As `patching` in a stack file. */
  patching?: PatchingSettings;
  /** More packages for every node, such as those that Longhorn needs. */
  packages?: string[];
  /** More ports that the nodes open to each other in their own firewalls, such as `9100/tcp`. */
  ports?: Port[];
  /** Add one and it joins; leave one out and it is drained and removed. */
  nodes: NodeDescription[];
  /** Three or more machines, by name, that run etcd in the control planes' place. They are no nodes. */
  etcdHosts?: Record<string, MachineArgs>;
  /** By node name: the entry of `kubernetes.pools` whose settings it gets. */
  poolOf?: Record<string, string>;
  /** Machines that are no nodes, by name, such as a bastion. They are patched after the nodes, and `kubestead status` shows them. */
  otherMachines?: Record<string, MachineArgs>;
  /** Encrypts `sources` and the kubeadm, kubelet, kube-proxy and containerd settings in the state. */
  secretSettings?: boolean;
  /** As `offline` in a stack file. Its `mirror` names a node, or one of `otherMachines`. */
  offline?: OfflineSettings | OfflineSupply;
}

function plan(name: string, args: KubeadmClusterArgs): ClusterPlan {
  const { clusterName = name, kubernetes, sources, mtu, nodes, etcdHosts = {}, poolOf } = args;
  const ofEtcd = Object.entries(etcdHosts).map(([key, machine]): NodeFacts => ({
    name: key,
    role: "etcd",
    path: ["etcdHosts", key],
    ...machineFacts(machine),
  }));
  const facts = [...factsOf(nodes), ...ofEtcd].map((node) => ({ ...node, pool: poolOf?.[node.name] }));
  return reportingMistakes([name], () =>
    planCluster({ clusterName, kubernetes, sources, mtu: typeof mtu === "number" ? mtu : undefined }, facts),
  );
}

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
    const { kubernetes, spec, requirements, hostSettings, warnings } = plan(name, args);
    super("kubestead:kubernetes:KubeadmCluster", name, {}, passingAliasesDown(options));
    for (const warning of [...warnings, ...supportWarnings({ kubernetes }, new Date())])
      void pulumi.log.warn(formatProblem(warning), this);

    noteListed(args.nodes);
    const { publicAddress, cloudController, etcdHosts = {} } = args;
    const etcdNames = Object.keys(etcdHosts).sort();
    // Their packages are patched like those of any machine that is no node.
    const otherMachines = { ...etcdHosts, ...args.otherMachines };
    const everyMachine = {
      ...otherMachines,
      ...Object.fromEntries(args.nodes.map((node) => [node.nodeName, node.machine])),
    };
    const supplied = { clusterName: spec.name, kubernetes, sources: hostSettings.sources, machines: everyMachine };
    const offline = supplyFor(
      name,
      { ...args, packages: [...(args.packages ?? []), ...(spec.hasEtcdHosts ? ["haproxy"] : [])] },
      supplied,
      this,
    );
    this.mirror = offline?.access;
    const mtu = usableMtu(name, args.mtu ?? spec.mtu, spec);
    const hide = args.secretSettings ?? false;
    const nodes = Object.fromEntries(args.nodes.map((node) => [node.nodeName, node]));
    const controlPlanes = Object.fromEntries(Object.entries(nodes).filter(([, node]) => isControlPlane(node.role)));

    const hosts = {
      ...mapValues(nodes, (node, key) => ({
        ...machineInput(key, node.machine),
        controlPlane: isControlPlane(node.role),
      })),
      ...mapValues(etcdHosts, (machine, key) => ({
        ...machineInput(key, machine),
        controlPlane: false,
        isEtcd: true as const,
      })),
    };
    const owner = claimOwner(spec.name, name);
    const { adopts } = requirements;
    const request = clusterRequest(kubernetes);
    const asWritten = { ...hostSettings, ...hostPrograms(request.pinned, hostSettings.containerd.config) };
    const preflight = new Managed<"Preflight", "adoption">(
      "Preflight",
      name,
      {
        owner,
        hosts,
        requirements: { ...requirements, mtu, platforms: offline?.platforms },
        packed: adopts ? new Packed({ adoption: { spec, hostSettings: asWritten } }) : undefined,
      },
      { parent: this, dependsOn: offline?.checked },
      ["trust"],
    );
    const trust = (this.trust = preflight.output("trust"));
    const machines = mapValues(nodes, (node) => knownMachine(node, trust));
    const etcdMachines =
      spec.hasEtcdHosts && mapValues(etcdHosts, (machine, nodeName) => knownMachine({ nodeName, machine }, trust));
    const supply = offline?.serve(everyMachine, machines, preflight);

    const { drain, maxUnavailable, apiTimeoutSeconds, backup, renewBeforeDays } = kubernetes;
    const cluster = {
      id: preflight.id,
      controlPlanes: machinesOfRole(true, args.nodes, machines),
      apiTimeoutSeconds,
      drain,
      maxUnavailable,
      isAdopted: adopts,
      resetOnDestroy: kubernetes.resetOnDestroy || undefined,
    };
    const rules = rulesOf(kubernetes);
    const roster = { ...rosterOfNodes(args.nodes), etcdHosts: etcdNames.join(" ") || undefined };
    const { releases, hasSafeDefaults } = declareDefaults(
      name,
      { request, owner, adopts, available: offline?.available },
      this,
      preflight,
    );
    const podNetwork = releases.apply((known) => podNetworkSettings(kubernetes, known));
    const addresses = pulumi.all(Object.values(controlPlanes).map(({ machine }) => machine.address));
    const localProxy = hostSettings.localProxy && {
      ...hostSettings.localProxy,
      controlPlanes: addresses.apply((all) => all.toSorted()),
    };
    const written = {
      spec: {
        ...protectSpec(spec, hide),
        encryptSecrets: hasSafeDefaults.apply(
          (byDefault) => (kubernetes.encryptSecrets ?? (byDefault && !hasOwnEncryption(spec))) || undefined,
        ),
      },
      hostSettings: { ...protectHostSettings(hostSettings, releases, hide, offline?.sources), localProxy },
      podNetwork: hide && podNetworkSettings(kubernetes, {}) ? pulumi.secret(podNetwork) : podNetwork,
    };
    const intent = new Intent(
      name,
      { nodes: args.nodes, settings: written, patching: args.patching, others: trackedOfEtcd(kubernetes, etcdNames) },
      this,
    );
    const settings = {
      ...written,
      spec: { ...written.spec, mtu, publicAddress, hasCloudController: cloudController && (true as const) },
    };

    // The MTU, the public address and the defaults may wait for a VM. A join needs only the MTU, and only to probe with.
    const joinMtu = typeof args.mtu === "object" ? MIN_MTU : spec.mtu;
    const copiedReleases = request.used.filter((program) => request.pinned[program] === undefined);
    claimVms({
      name: spec.name,
      nodes: args.nodes,
      settings: {
        spec: { ...settings.spec, mtu: joinMtu, publicAddress: undefined, encryptSecrets: spec.encryptSecrets },
        hostSettings: protectHostSettings({ ...hostSettings, copiedReleases }, undefined, hide, offline?.sources),
      },
      rules,
      rulesKey: "kubernetes",
      apiTimeoutSeconds,
    });

    const everyNode = new Packed({ cluster, machines, etcdHosts: etcdMachines });
    const policy = kubeadmPolicy(spec, kubernetes.apiFrom, args.ports);
    const firewall = declareFirewall(name, policy, everyNode, { parent: this, dependsOn: supply });
    const membership = { owner, nodes: args.nodes, cluster, machines };
    const ledger = declareLedger(name, membership, { parent: this, dependsOn: supply });
    // Two, so that the first control plane need not wait for the workers.
    const prepare = (controlPlane: boolean): pulumi.Resource => {
      const ofRole = machinesOfRole(controlPlane, args.nodes, machines);
      const packed = new Packed({
        clusterId: preflight.id,
        machines: ofRole,
        settings: settings.hostSettings,
        spec: settings.spec,
      });
      return new Managed<"Preparations", "clusterId" | "machines" | "settings" | "spec">(
        "Preparations",
        `${name}/${controlPlane ? "control-planes" : "workers"}`,
        { owner, controlPlane, adopts, packed },
        { parent: this, dependsOn: [ledger, firewall] },
      );
    };
    const preparedControlPlanes = prepare(true);
    const preparedWorkers = prepare(false);

    const shared = { cluster, hosts: etcdMachines ?? {}, settings: settings.hostSettings };
    const etcd = declareEtcd(
      name,
      { kubernetes, names: etcdNames, intent, hide, shared },
      { parent: this, dependsOn: preparedControlPlanes },
    );

    const taints = mapValues(controlPlanes, (node) => marksFor(node.role, node.marks).taints);
    const authoritiesEdit = intent.serial("authorities");
    const init = new Managed(
      "ClusterInit",
      name,
      { ...settings, cluster, taints, rules, renewBeforeDays, roster, authoritiesEdit, origin: pulumi.secret("") },
      { parent: this, dependsOn: [preparedControlPlanes, ...etcd], additionalSecretOutputs: ["kubeconfig"] },
      ["kubeconfig"],
    );
    const approvals = asksForServingCertificates(kubernetes)
      ? [
          new Managed<"CertificateApprover", "cluster" | "machines">(
            "CertificateApprover",
            name,
            { packed: everyNode },
            { parent: this, dependsOn: init },
          ),
        ]
      : [];
    const rollout = new Managed<"Rollout", "cluster" | "machines">(
      "Rollout",
      name,
      {
        ...settings,
        // Secret only to keep `preview --diff` short. They cannot be packed: the plan needs them while machines are unknown.
        rules: pulumi.secret(rules),
        roster,
        adopts,
        backupFolder: backup?.folder,
        skipUpgradeChecks: kubernetes.skipUpgradeChecks,
        serials: intent.ofCluster,
        packed: everyNode,
      },
      { parent: this, dependsOn: [init, ...etcd, ...approvals] },
    );

    const joinWith = { intent, rules, settings: { spec: settings.spec, hostSettings: settings.hostSettings } };
    const parts = [declareMembers(name, membership, joinWith, { parent: this, dependsOn: [rollout, preparedWorkers] })];
    if (cloudController !== undefined) {
      const inputs = { cluster, objects: pulumi.secret(cloudController) as pulumi.Output<never> };
      parts.push(new Managed("Objects", `${name}/cloud-controller`, inputs, { parent: this, dependsOn: init }));
    }

    const [first] = Object.values(controlPlanes);
    const outside = outsideOf(spec.endpoint) ?? { host: first?.machine.address ?? "", port: apiServerPort(spec) };
    this.endpoint = pulumi
      .output(publicAddress ?? outside.host)
      .apply((host) => endpointUrl({ host, port: outside.port }));
    const kubeconfig = pulumi
      .all([init.output("kubeconfig"), this.endpoint])
      .apply(([text, url]) => withServer(text, url));
    const founded = { cluster, rollout, kubeconfig, mtu, releases };
    parts.push(...declarePodNetwork(name, { spec, kubernetes }, founded, this));

    const expected = expectationOf({ spec, kubernetes }, mtu);
    const readiness = new Managed<"Readiness", "cluster" | "machines">(
      "Readiness",
      name,
      { expected, podNetworkEdit: intent.serial("podNetwork"), hasLedger: true, packed: everyNode },
      { parent: this, dependsOn: parts },
    );

    const backups = {
      cluster,
      backup: backup
        ? protectBackup(backup, spec.name)
        : hasSafeDefaults.apply((isOn) => (isOn ? DEFAULT_BACKUP : undefined)),
      revision: 2,
    };
    new Managed("BackupSchedule", name, backups, { parent: this, dependsOn: readiness });
    const sources = offline?.sources ?? protectSources(hostSettings.sources, hide);
    const bundleId = offline?.packagesFrom;
    const target = {
      ...membership,
      otherMachines,
      sources,
      bundleId,
      rules: kubernetes,
      ownsRuntime: true,
      roster,
      intent,
    };
    this.patching = declareUpkeep(name, args, target, { parent: this, after: readiness });

    this.kubeconfig = pulumi.secret(pulumi.all([kubeconfig, readiness.id]).apply(([text]) => text));
    this.providerOnce = lazyProvider(name, this.kubeconfig, this);
    ({
      nodes: this.nodes,
      ansibleInventory: this.ansibleInventory,
      sshConfig: this.sshConfig,
    } = listMachines(
      [
        ...args.nodes.map(({ nodeName, role, machine }) => ({ name: nodeName, role, machine })),
        ...Object.entries(etcdHosts).map(([key, machine]) => ({ name: key, role: "etcd" as const, machine })),
      ],
      trust,
    ));
    this.registerOutputs({ endpoint: this.endpoint });
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}
