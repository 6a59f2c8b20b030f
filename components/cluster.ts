import * as pulumi from "@pulumi/pulumi";
import { type ClusterSettings, CONFIG_KEY } from "../model/config/cluster";
import { type Layout, planLayout } from "../model/layout/layout";
import { offlineReaches, plainSecretsIn } from "../model/review";
import { Addons } from "./addons/addons";
import { type KubernetesProvider, lazyProvider } from "./addons/provider";
import type { Listing } from "./listing";
import { declareMagnum, declareOpenShift } from "./stack/cloud-services";
import { declareHooks } from "./stack/hooks";
import { declareKubeadm } from "./stack/kubeadm";
import { declareOtherCluster } from "./stack/other-clusters";
import type { ClusterOutputs } from "./stack/outputs";
import { reportingMistakes } from "./user-errors";

export interface ClusterArgs {
  /** What a stack file has under `kubestead:cluster`. */
  settings: ClusterSettings;
  /** Set when `settings` came from a secret. See `KubeadmClusterArgs.secretSettings`. */
  secretSettings?: boolean;
  /** The settings as their file has them, with secrets still encrypted. The policies then see which are not. */
  written?: unknown;
}

function declare(name: string, layout: Layout, secretSettings: boolean, parent: pulumi.Resource): ClusterOutputs {
  if (layout.backend === "magnum") return declareMagnum(name, layout.config.name, layout.magnum, parent);
  if (layout.backend === "openshift") return declareOpenShift(name, layout.config.name, layout.openshift, parent);
  return (
    declareOtherCluster(name, layout, secretSettings, parent) ?? declareKubeadm(name, layout, secretSettings, parent)
  );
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

  constructor(
    name: string,
    { settings, secretSettings = false, written }: ClusterArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    const layout = reportingMistakes([CONFIG_KEY], () => planLayout(settings));
    super("kubestead:index:Cluster", name, {}, options);
    this.outputs = declare(name, layout, secretSettings, this);
    ({
      kubeconfig: this.kubeconfig,
      endpoint: this.endpoint,
      sshPrivateKey: this.sshPrivateKey,
      mirror: this.mirror,
      nodes: this.nodes,
      ansibleInventory: this.ansibleInventory,
      sshConfig: this.sshConfig,
    } = this.outputs);
    this.providerOnce = lazyProvider(name, this.kubeconfig, this);
    const { addons, hooks } = layout.config;
    const dependsOn = addons && [
      new Addons(name, { ...addons, provider: this.provider, secretSettings }, { parent: this }),
    ];
    declareHooks(`${name}/after-cluster`, hooks?.afterCluster, this.outputs, { parent: this, dependsOn });
    const review = { plainSecrets: plainSecretsIn(written), offlineReaches: offlineReaches(layout.config) };
    this.registerOutputs(Object.fromEntries(Object.entries(review).filter(([, found]) => found.length > 0)));
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}
