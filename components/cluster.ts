import * as pulumi from "@pulumi/pulumi";
import { MICROK8S_KUBELET_FOLDER } from "../model/addons/longhorn";
import { clusterDnsOf } from "../model/addons/node-local-dns";
import { CONFIG_KEY } from "../model/config/cluster";
import type { ClusterSettings } from "../model/config/settings";
import { type Layout, planLayout } from "../model/layout/layout";
import { offlineReaches, plainSecretsIn } from "../model/review";
import { Addons } from "./addons/addons";
import { type KubernetesProvider, lazyProvider } from "./addons/provider";
import { passingAliasesDown } from "./aliases";
import { LateSettings, type LateValue } from "./late-values";
import type { Listing } from "./listing";
import { declareMagnum, declareOpenShift } from "./stack/cloud-services";
import { declareHooks } from "./stack/hooks";
import { declareAirGap, declareKubeadm, type Shared } from "./stack/kubeadm";
import { declareOtherCluster } from "./stack/other-clusters";
import type { ClusterOutputs, OutputsOf } from "./stack/outputs";
import { declarePasswords } from "./stack/passwords";
import { listingParts, Protection } from "./stack/protection";
import { declareSettings } from "./stack/settings";
import { reportingMistakes } from "./user-errors";

/** `Given` is inferred. It says which of the sections are there, and so which outputs. */
export interface ClusterArgs<Given = unknown> {
  /** What a stack file has under `kubestead:cluster`. Hosts' addresses, logins and some passwords may be Outputs. */
  settings: ClusterSettings<LateValue> | (ClusterSettings<LateValue> & { [Section in keyof Given]: unknown });
  /** Set when `settings` came from a secret. See `KubeadmClusterArgs.secretSettings`. */
  secretSettings?: boolean;
  /** The settings as their file has them, with secrets still encrypted. The policies then see which are not. */
  written?: unknown;
  /** Why there is no `written`, when there should be. The policies then say that they could not judge. */
  unreadableStackFile?: string;
}

/** What the policies cannot see in any resource's inputs. What is empty is left out. */
function reviewOf(
  { secretSettings, written, unreadableStackFile }: ClusterArgs,
  settings: unknown,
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

function declareAddons(name: string, { config }: Layout, shared: Shared, cluster: Cluster): pulumi.Resource[] {
  const { addons, kubernetes, k3s, microk8s } = config;
  if (addons === undefined) return [];
  const args = {
    ...addons,
    secretSettings: shared.secretSettings,
    kubernetesVersion: kubernetes?.version ?? k3s?.version ?? microk8s?.channel,
    dns: kubernetes && clusterDnsOf(kubernetes),
    authorityRevision: kubernetes?.rotation?.certificateAuthorities,
    kubeletFolder: microk8s && MICROK8S_KUBELET_FOLDER,
    available: shared.airGap?.available,
    bundled: shared.airGap?.charts,
    provider: cluster.provider,
  };
  return [new Addons(name, args, { parent: cluster })];
}

/** Everything that a stack file describes. An output that its settings promise is never undefined. */
export class Cluster<Given = unknown> extends pulumi.ComponentResource implements Listing {
  /** All that a stack exports. Each is a property as well. */
  readonly outputs: OutputsOf<Given>;
  declare readonly kubeconfig: OutputsOf<Given>["kubeconfig"];
  declare readonly endpoint: OutputsOf<Given>["endpoint"];
  declare readonly sshPrivateKey: OutputsOf<Given>["sshPrivateKey"];
  declare readonly mirror: OutputsOf<Given>["mirror"];
  declare readonly patching: OutputsOf<Given>["patching"];
  declare readonly passwords: OutputsOf<Given>["passwords"];
  declare readonly network: OutputsOf<Given>["network"];
  declare readonly nodeGroups: OutputsOf<Given>["nodeGroups"];
  declare readonly dnsRecords: OutputsOf<Given>["dnsRecords"];
  declare readonly installConfig: OutputsOf<Given>["installConfig"];
  declare readonly manifests: OutputsOf<Given>["manifests"];
  declare readonly bastion: OutputsOf<Given>["bastion"];
  declare readonly kubeadminPassword: OutputsOf<Given>["kubeadminPassword"];
  declare readonly nodes: Listing["nodes"];
  declare readonly ansibleInventory: Listing["ansibleInventory"];
  declare readonly sshConfig: Listing["sshConfig"];
  private readonly providerOnce: () => KubernetesProvider;

  constructor(name: string, args: ClusterArgs<Given>, options?: pulumi.ComponentResourceOptions) {
    const { secretSettings = false, written } = args;
    const late = reportingMistakes([CONFIG_KEY], () => new LateSettings(args.settings));
    const layout = reportingMistakes([CONFIG_KEY], () => planLayout(late.plain));
    // Only on hosts is a missing alias found as late as `up`.
    const aliased = layout.backend === "hosts" ? passingAliasesDown(options) : options;
    const { protect, hooks } = layout.config;
    const parts: pulumi.Resource[] = [];
    super("kubestead:index:Cluster", name, {}, protect ? listingParts(parts, aliased) : aliased);

    const airGap = declareAirGap(name, layout, this);
    const passwords = layout.config.passwords && declarePasswords(name, layout.config.passwords, this);
    const shared = { secretSettings, airGap, passwords };
    const outputs = { ...late.within(() => declare(name, layout, shared, this)), passwords };
    this.outputs = outputs as OutputsOf<Given>;
    Object.assign(this, outputs);
    this.providerOnce = lazyProvider(name, outputs.kubeconfig, this);

    const addons = late.within(() => declareAddons(name, layout, shared, this));
    const afterHooks = declareHooks(`${name}/after-cluster`, hooks?.afterCluster, outputs, {
      parent: this,
      dependsOn: addons,
    });
    new Protection(name, protect, this);
    declareSettings(name, { settings: late.shown, secretSettings, written }, outputs, protect, {
      parent: this,
      dependsOn: [...addons, ...afterHooks, ...parts.filter((part) => part !== this)],
    });
    this.registerOutputs(reviewOf(args, late.shown, layout));
  }

  /** For deploying to the cluster. It needs `@pulumi/kubernetes`. */
  get provider(): KubernetesProvider {
    return this.providerOnce();
  }
}
