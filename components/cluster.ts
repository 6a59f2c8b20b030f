import * as pulumi from "@pulumi/pulumi";
import { MICROK8S_KUBELET_FOLDER } from "../model/addons/longhorn";
import { clusterDnsOf } from "../model/addons/node-local-dns";
import { type ClusterSettings, CONFIG_KEY } from "../model/config/cluster";
import { type Layout, planLayout } from "../model/layout/layout";
import { offlineReaches, plainSecretsIn } from "../model/review";
import { Addons } from "./addons/addons";
import { type KubernetesProvider, lazyProvider } from "./addons/provider";
import { passingAliasesDown } from "./aliases";
import type { Listing } from "./listing";
import { declareMagnum, declareOpenShift } from "./stack/cloud-services";
import { declareHooks } from "./stack/hooks";
import { declareAirGap, declareKubeadm, type Shared } from "./stack/kubeadm";
import { declareOtherCluster } from "./stack/other-clusters";
import type { ClusterOutputs } from "./stack/outputs";
import { declarePasswords } from "./stack/passwords";
import { listingParts, Protection } from "./stack/protection";
import { declareSettings } from "./stack/settings";
import { reportingMistakes } from "./user-errors";

export interface ClusterArgs {
  /** What a stack file has under `kubestead:cluster`. */
  settings: ClusterSettings;
  /** Set when `settings` came from a secret. See `KubeadmClusterArgs.secretSettings`. */
  secretSettings?: boolean;
  /** The settings as their file has them, with secrets still encrypted. The policies then see which are not. */
  written?: unknown;
  /** Why there is no `written`, when there should be. The policies then say that they could not judge. */
  unreadableStackFile?: string;
}

/** What the policies cannot see in any resource's inputs. What is empty is left out. */
function reviewOf(
  { settings, secretSettings, written, unreadableStackFile }: ClusterArgs,
  layout: Layout,
): pulumi.Inputs {
  // `--config-file` may have named another file than the one that was read. Without any secret, all of it is plain.
  const isAllPlain = written !== undefined && !secretSettings;
  const review = {
    plainSecrets: plainSecretsIn(isAllPlain ? settings : written),
    offlineReaches: offlineReaches(layout.config),
    unreadableStackFile: unreadableStackFile ?? "",
    protectedCluster: layout.config.protect ? layout.config.name : "",
  };
  return Object.fromEntries(Object.entries(review).filter(([, found]) => found.length > 0));
}

function declare(name: string, layout: Layout, shared: Shared, parent: pulumi.Resource): ClusterOutputs {
  if (layout.backend === "magnum") return declareMagnum(name, layout.config.name, layout.magnum, parent);
  if (layout.backend === "openshift") return declareOpenShift(name, layout.config.name, layout.openshift, parent);
  return declareOtherCluster(name, layout, shared, parent) ?? declareKubeadm(name, layout, shared, parent);
}

/** Everything that a stack file describes. */
export class Cluster extends pulumi.ComponentResource implements Listing {
  /** All that a stack exports. Those that most stacks have are properties as well. */
  readonly outputs: ClusterOutputs;
  readonly kubeconfig: ClusterOutputs["kubeconfig"];
  readonly endpoint: ClusterOutputs["endpoint"];
  readonly sshPrivateKey: ClusterOutputs["sshPrivateKey"];
  readonly mirror: ClusterOutputs["mirror"];
  readonly nodes: Listing["nodes"];
  readonly ansibleInventory: Listing["ansibleInventory"];
  readonly sshConfig: Listing["sshConfig"];
  private readonly providerOnce: () => KubernetesProvider;

  constructor(name: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const { settings, secretSettings = false } = args;
    const layout = reportingMistakes([CONFIG_KEY], () => planLayout(settings));
    // Only on hosts is a missing alias found as late as `up`.
    const aliased = layout.backend === "hosts" ? passingAliasesDown(options) : options;
    const { protect } = layout.config;
    const parts: pulumi.Resource[] = [];
    super("kubestead:index:Cluster", name, {}, protect ? listingParts(parts, aliased) : aliased);
    const airGap = declareAirGap(name, layout, this);
    const passwords = layout.config.passwords && declarePasswords(name, layout.config.passwords, this);
    this.outputs = { ...declare(name, layout, { secretSettings, airGap, passwords }, this), passwords };
    this.kubeconfig = this.outputs.kubeconfig;
    this.endpoint = this.outputs.endpoint;
    this.sshPrivateKey = this.outputs.sshPrivateKey;
    this.mirror = this.outputs.mirror;
    this.nodes = this.outputs.nodes;
    this.ansibleInventory = this.outputs.ansibleInventory;
    this.sshConfig = this.outputs.sshConfig;
    this.providerOnce = lazyProvider(name, this.kubeconfig, this);
    const { addons, hooks, kubernetes, k3s, microk8s } = layout.config;
    const ofCluster = {
      secretSettings,
      kubernetesVersion: kubernetes?.version ?? k3s?.version ?? microk8s?.channel,
      dns: kubernetes && clusterDnsOf(kubernetes),
      kubeletFolder: microk8s && MICROK8S_KUBELET_FOLDER,
      available: airGap?.available,
      bundled: airGap?.charts,
    };
    const dependsOn = addons && [
      new Addons(name, { ...addons, ...ofCluster, provider: this.provider }, { parent: this }),
    ];
    const after = declareHooks(`${name}/after-cluster`, hooks?.afterCluster, this.outputs, { parent: this, dependsOn });
    const given = { settings, secretSettings, written: args.written };
    new Protection(name, protect, this);
    declareSettings(name, given, this.outputs, protect, {
      parent: this,
      dependsOn: [...(dependsOn ?? []), ...after, ...parts.filter((part) => part !== this)],
    });
    this.registerOutputs(reviewOf(args, layout));
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}
