// What `status` asks of a kubeadm cluster besides its nodes.
import type { KubernetesApi } from "../../../clients/kubernetes/api";
import { Host } from "../../../clients/ssh/host";
import { namedKubelet } from "../../../model/adoption/inheritance";
import { flagsOf, SECTIONS } from "../../../model/adoption/static-pods";
import { kubeletDrift } from "../../../model/node-health";
import { hasOwnEncryption } from "../../../model/cluster-spec";
import { isScheduled } from "../../../model/config/day-two";
import type { KubeadmDeployment, KubeadmNode } from "../../../model/deployment";
import { messageOf } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import type { KubeadmSettings } from "../../../model/node-settings";
import type { Tree } from "../../../model/objects";
import { extraArgsOf } from "../../../model/render/kubeadm";
import { TIMER_STATE } from "../../../model/scripts/backup";
import { kubeletConfigOf } from "../../cluster/kubelet";

export interface Findings {
  faults: string[];
  drift: string[];
}

/** How a secret of the stack file reads as a flag's value. */
const ENCRYPTED = "[object Object]";

const hasFlag = (pod: Tree, flag: string, value: string): boolean => flagsOf(pod)[flag] === value;

/** For a node that is Ready. `settings` are that node's. */
export async function examineNode(
  api: KubernetesApi,
  { machine, controlPlane }: KubeadmNode,
  settings: KubeadmSettings,
): Promise<Findings> {
  const { name } = machine;
  const found: Findings = { faults: [], drift: [] };
  try {
    const keys = kubeletDrift(namedKubelet(settings), await kubeletConfigOf(api, name));
    if (keys.length > 0) found.drift.push(`${name}'s kubelet has another ${keys.join(", ")}`);
  } catch (error) {
    found.faults.push(`${name}: the API cannot reach its kubelet, so \`kubectl logs\` fails: ${messageOf(error)}`);
  }
  for (const [program, section] of Object.entries(controlPlane ? SECTIONS : {})) {
    const pod = await api.find<Tree>(`/api/v1/namespaces/kube-system/pods/${program}-${name}`);
    const wanted = Object.entries(extraArgsOf(settings.spec.kubeadm.cluster, ...section));
    const others = wanted.filter(([flag, value]) => pod && value !== ENCRYPTED && !hasFlag(pod, flag, value));
    if (others.length > 0)
      found.drift.push(`${name}'s ${program} has another --${others.map(([flag]) => flag).join(", --")}`);
  }
  return found;
}

export async function examineBackups({ machine }: KubeadmNode): Promise<{ last?: Date; fault?: string }> {
  const found = keyedLines(await Host.of(machine).run("reading its timer", TIMER_STATE));
  const [succeeded] = found("succeeded");
  const [failure] = found("failed");
  const stopped =
    found("timer")[0] === "active" ? undefined : "its timer for backups is stopped. `pulumi up --refresh` starts it.";
  const fault = failure === undefined ? stopped : `its last scheduled backup failed: ${failure}`;
  return {
    last: succeeded === undefined ? undefined : new Date(Number(succeeded) * 1000),
    fault: fault && `${machine.name}: ${fault}`,
  };
}

export function* missingSafeguards({ spec, backup }: KubeadmDeployment): Generator<string> {
  if (!spec.encryptSecrets && !hasOwnEncryption(spec))
    yield "Secrets are stored unencrypted. Set kubernetes.encryptSecrets.";
  if (!isScheduled(backup)) yield "No backups are scheduled. Set kubernetes.backup.";
}
