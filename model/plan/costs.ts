// What an edit of each setting costs a running cluster. A test holds every setting of the schema to this.
import type { DistributionKind } from "../node-settings";
import { type Aspect, aspectOf } from "./aspects";

/**
 * - `free`: it is changed in place, and nothing on a node restarts.
 * - `newNodes`: running nodes keep what they have.
 * - `refused`: preview refuses it.
 * - `evicts`: it can give a node a taint that evicts pods.
 * - `patches`: it starts a run of patching, which drains the nodes that have updates.
 * - `restartsVm`, `rebuildsVm`: each VM is drained in its turn, and then restarted or given a new system disk.
 * - `suspends`: the nodes are drained and paused.
 * - `members`: nodes join or leave.
 * - `notNodes`: it is about something else than the cluster's nodes, and kubestead takes none out for it.
 */
export type FixedCost =
  | "free"
  | "newNodes"
  | "refused"
  | "evicts"
  | "patches"
  | "restartsVm"
  | "rebuildsVm"
  | "suspends"
  | "members"
  | "notNodes";

/** A setting that is rolled out costs what its aspect says. */
export type Cost = FixedCost | Aspect;

/** Every one of the keys in every one of the sections. Both are separated by spaces, and `*` is any item or name. */
function within(sections: string, keys: string): string[] {
  return sections.split(" ").flatMap((section) => keys.split(" ").map((key) => `${section}.${key}`));
}

const LOGINS = "hosts.ssh hosts.ssh.bastion hosts.nodes.*.ssh hosts.nodes.*.ssh.bastion";
const CLUSTERS = "kubernetes k3s microk8s existing";
const DRAIN = [
  ...within("drain", "timeoutSeconds storageTimeoutSeconds deleteEmptyDirData deleteUnmanagedPods"),
  ...within("drain", "disposableNamespaces disposableLabels discardLocalVolumes"),
].join(" ");
const APT = "url suite components key trusted";
const RPM = "url key trusted";
const CLOUD_INIT =
  "authorizedKeys password users.*.name users.*.authorizedKeys users.*.password users.*.sudo ntp packages userData";

/** Each setting is named, so that a new one has no cost until it is given one. One whose cost goes by the value has several. */
export const FIXED_COSTS: Record<FixedCost, string[]> = {
  free: [
    // On k3s and MicroK8s, whose nodes do not know it.
    "name",
    "protect",
    ...within("passwords.*", "length revision consoleUser"),
    ...within("kubernetes.backup", "passphrase s3.url s3.region s3.prefix s3.accessKeyId s3.secretAccessKey"),
    ...within(
      CLUSTERS,
      `maxUnavailable roll.byLabel roll.canaries roll.pauseSeconds allowApiDowntime timeoutSeconds ${DRAIN}`,
    ),
    ...within(
      "kubernetes",
      "apiTimeoutSeconds adopt resetOnDestroy renewBeforeDays backup.schedule backup.keep backup.folder",
    ),
    ...within("kubernetes k3s microk8s", "skipUpgradeChecks apiFrom"),
    ...within("existing", "kubeconfigFile kubeconfig context"),
    ...within("patching", "securityOnly hold reboot podSelector evictReplicas beforeDrain afterReboot"),
    ...within("patching.window", "days start end timeZone"),
    ...within(LOGINS, "port user configFile privateKeyFile privateKey passphrase password agentSocket"),
    ...within("hosts.ssh hosts.nodes.*.ssh", "sudoPassword bastion.host bastion.hostKey"),
    ...within("hosts.nodes.*", "ssh.host ssh.hostKey role pool labels"),
    ...within("libvirt", "uri hypervisors.*.uri jumpHost autostart bootTimeoutSeconds"),
    ...within("openstack", "cloud allowFrom hostKeys bootTimeoutSeconds network.dns network.allocationPool"),
    ...within("openstack.openPorts.*", "port lastPort protocol from"),
    ...within("magnum", `cloud timeoutSeconds allowUndrained ${DRAIN}`),
    ...within("magnum.nodeGroups.*", "min max autoscaled adopt deleteWhenSuspended"),
    ...within("pools.*", "role labels disk dataDisks discardDisks"),
  ],
  newNodes: [
    "kubernetes.kubeadm.join",
    ...within("k3s", "releases installer preloadImages"),
    ...within("sources", "kubernetes cniPlugins containerd runc crictl checksums ntp dns"),
    ...within("sources.apt.*", APT),
    ...within("sources.rpm.*", RPM),
    ...within("libvirt", "image imageChecksum network.dns network.gateway network.secondGateway"),
    ...within("libvirt.cloudInit openstack.cloudInit", CLOUD_INIT),
    ...within("openstack", "image volumeZone"),
    ...within("pools.*", "image imageChecksum volumeType nics.*.cidr nics.*.addresses"),
  ],
  refused: [
    "name",
    ...within("kubernetes", "podCidr serviceCidr nodeCidrPrefix nodeCidrPrefixV6"),
    ...within("kubernetes", "cni dnsDomain swap kubeadm.init kubeadm.cluster"),
    ...within("kubernetes", "version encryptSecrets containerd.version kubelet kubeProxy"),
    ...within("kubernetes.endpoint", "virtualIp routerId host port localProxy.port"),
    "k3s.version",
    "microk8s.channel",
    ...within("hosts", "mtu nodes.*.name nodes.*.address nodes.*.secondAddress nodes.*.role"),
    ...within("libvirt", "arch hypervisors.*.name cloudInit.user storagePool.existing storagePool.path"),
    ...within("libvirt.network", "cidr secondCidr mtu mode existing bridge domain"),
    ...within("openstack", "region endpoint loadBalancerProvider cloudInit.user"),
    ...within("openstack.network magnum.network", "cidr mtu external"),
    ...within("openstack.network", "existing secondCidr"),
    ...within("magnum", "region existing controlPlanes keyPair labels network.dns"),
    ...within("magnum.template", "externalNetwork flavor controlPlaneFlavor dockerVolume networkDriver"),
    ...within("magnum.template", "volumeDriver dns floatingIps loadBalancer"),
    ...within("magnum.nodeGroups.*", "role flavor image dockerVolume labels mergeLabels"),
    ...within("pools.*", "role disk dataDisks rebuild addresses hypervisors zones antiAffinity"),
  ],
  evicts: within("hosts.nodes.*.taints.* pools.*.taints.*", "key value effect"),
  patches: ["patching.revision"],
  restartsVm: [
    ...within("libvirt", "emulation firmware cpuMode diskCache guestAgent vnc vncAddress"),
    "openstack.flavor",
    ...within("pools.*", "cpus memory flavor dataDisks nics.*.network nics.*.bridge nics.*.mtu pciDevices"),
  ],
  rebuildsVm: ["pools.*.rebuild", ...within("magnum", "existingTemplate template.image template.labels")],
  suspends: ["magnum.nodeGroups.*.suspended"],
  members: [
    "hosts.nodes.*.name",
    ...within("pools.* magnum.nodeGroups.*", "count remove"),
    "magnum.nodeGroups.*.rebuild",
  ],
  notNodes: [
    // On k3s and MicroK8s, whose pod networks go by the interface.
    "hosts.mtu",
    ...within("addons", "metricsServer.version metricsServer.kubeletInsecureTls dashboard.version manifests"),
    ...within("addons", "localPath.version localPath.folder localPath.isDefault longhorn.version longhorn.manifest"),
    ...within(
      "addons",
      "nodeLocalDns.version nodeLocalDns.address metalLb.version metalLb.addresses metalLb.manifest after",
    ),
    ...within("addons.charts.*", "chart repository version namespace values asRelease"),
    ...within("hooks.afterMachines.* hooks.afterCluster.*", "run playbook revision"),
    ...within("openstack.bastion openshift.bastion", "flavor image disk rebuild"),
    ...within(
      "openstack.cloudController",
      "cinder volumeType loadBalancers clients version credentialId credentialSecret",
    ),
    // What a bundle holds and who serves it. To the nodes that is a value of `sources`, which costs what it always does.
    ...within("offline", "bundle bases publicKey mirror port serve registry.url registry.caCertificate"),
    ...within("offline", "images packages manifests charts exclude vmImage platforms.*.os platforms.*.arch"),
    ...within("offline.platforms.*.apt.*", APT),
    ...within("offline.platforms.*.rpm.*", RPM),
    ...within("sources", "node pulumi plugins helm"),
    // OpenShift's nodes are its installer's.
    ...within("openshift", "cloud baseDomain pullSecret pullSecretFile sshKeys apiFloatingIp ingressFloatingIp"),
    ...within("openshift", "networkType podCidr nodeCidrPrefix serviceCidr caCertificate volumeType registry octavia"),
    ...within("openshift", "allowFrom hostKeys bootTimeoutSeconds installConfig install.program install.folder"),
    ...within("openshift", "mirror.repositories mirror.caCertificate keystone.url keystone.domain"),
    "openshift.keystone.caCertificate",
    ...within("openshift.network", "cidr mtu dns existing external allocationPool"),
    ...within("openshift.controlPlane openshift.workers", "count flavor zones disk volumeType antiAffinity"),
    ...within("openshift.cloudInit", `user ${CLOUD_INIT}`),
  ],
};

/** None for a setting whose cost nobody has stated. */
export function costsOf(setting: string, distribution: DistributionKind): Cost[] {
  const fixed = (Object.keys(FIXED_COSTS) as FixedCost[]).filter((cost) => FIXED_COSTS[cost].includes(setting));
  const aspect = aspectOf(distribution, setting);
  // One distribution may roll out what another gives only to new nodes.
  return aspect === undefined ? fixed : [aspect, ...fixed.filter((cost) => cost !== "newNodes")];
}
