// One running node, as settings. Whatever is left out here stays on the node all the same.
import type { SurveyedHost } from "../../adoption/agreement";
import { flagOfKey } from "../../adoption/inheritance";
import { differing, filtered, isZero, orNothing } from "../../adoption/trees";
import { OWN_KUBELET_FLAGS } from "../../config/tuning";
import { isControlPlaneNode, type Node } from "../../kubernetes-objects";
import type { Role } from "../../machine";
import type { Tree } from "../../objects";
import { withoutSecrets } from "../../redact";
import type { NodeDraft } from "../pools";

const CONTROL_PLANE = "node-role.kubernetes.io/control-plane";
const NO_LOAD_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers";

/** Labels with any other prefix are some program's, which keeps them itself. */
const USER_LABELS =
  /^[^/]+$|^node-role\.kubernetes\.io\/(?!control-plane$|master$|worker$)|^topology\.kubernetes\.io\//;
const TRANSIENT_TAINTS =
  /^node\.(cloudprovider\.)?kubernetes\.io\/|^node\.cilium\.io\/|ByClusterAutoscaler$|OfClusterAutoscaler$/;
const PER_NODE_FLAGS = [...OWN_KUBELET_FLAGS, "node-ip", "provider-id", "register-with-taints"];
/** kubeadm's own, which a later kubelet drops. */
const KUBEADM_FLAGS = ["pod-infra-container-image", "container-runtime-endpoint"];
const SECRET_KEY = /auth$|password|token$|header/i;

function roleOf(node: Node): Role {
  if (!isControlPlaneNode(node)) return "worker";
  return node.spec.taints?.some(({ key }) => key === CONTROL_PLANE) ? "control-plane" : "both";
}

/** A switch that is off is a choice, where the other empty values are only how Go writes none. */
const isSet = (value: unknown): boolean => value === false || !isZero(value);

const isNoSecret = (value: unknown, path: string[]): boolean =>
  !path.some((key) => SECRET_KEY.test(key)) && withoutSecrets(JSON.stringify(value)) === JSON.stringify(value);

function tuningOf({ address, survey: { kubelet, containerd } }: SurveyedHost): Tree {
  const { apiVersion, kind, providerID, ...config } = kubelet?.config ?? {};
  const flags = kubelet?.flags ?? {};
  // A flag wins over its key.
  const isInEffect = (value: unknown, [key = ""]: string[]): boolean =>
    isSet(value) && value !== address && (key === "featureGates" || !(flagOfKey(key) in flags));
  const isCarried = (value: unknown, [flag = ""]: string[]): boolean =>
    ![...PER_NODE_FLAGS, ...KUBEADM_FLAGS].includes(flag) && value !== address;
  const { version, ...chosen } = differing(containerd?.config ?? {}, containerd?.defaults ?? {});
  const ofContainerd = orNothing(filtered(chosen, (value, path) => isSet(value) && isNoSecret(value, path)));
  return {
    kubelet: orNothing(filtered(config, isInEffect)),
    kubeletFlags: orNothing(filtered(flags, isCarried)),
    containerd: ofContainerd && { config: ofContainerd },
  };
}

export function nodeDraft(host: SurveyedHost, node: Node, groups: string[]): NodeDraft {
  const role = roleOf(node);
  const isKept = (key: string): boolean =>
    USER_LABELS.test(key) || (key === NO_LOAD_BALANCERS && role !== "control-plane");
  return {
    name: host.name,
    role,
    groups,
    tuning: filtered(tuningOf(host), (value) => value !== undefined),
    labels: Object.fromEntries(Object.entries(node.metadata.labels ?? {}).filter(([key]) => isKept(key))),
    taints: (node.spec.taints ?? [])
      .filter(({ key }) => key !== CONTROL_PLANE && !TRANSIENT_TAINTS.test(key))
      .map(({ key, value, effect }) => ({ key, value, effect })),
  };
}
