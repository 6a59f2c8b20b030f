import { ClusterLink, NoApiServerError } from "../../clients/kubernetes/cluster-link";
import { reportUnchecked } from "../../clients/progress";
import { HostKeyError } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { PKI_FOLDER } from "../../model/host-paths";
import type { Node } from "../../model/kubernetes-objects";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { sh } from "../../model/scripts/shell";

/** For a refresh: undefined, which it says, when the cluster cannot be asked. */
export async function linkIfAnswering(cluster: ClusterAccess, subject: string): Promise<ClusterLink | undefined> {
  const link = ClusterLink.to(cluster);
  try {
    await link.server(0);
    return link;
  } catch (error) {
    if (!(error instanceof NoApiServerError || error instanceof HostKeyError)) throw error;
    reportUnchecked(subject, error.message);
    return undefined;
  }
}

/** Asked with the kubelet's own credentials and through the endpoint, since a member's stored control planes may all be gone. */
export async function ownNode(machine: KnownMachine): Promise<Node | "absent" | "unknown"> {
  const script = sh`
server=$(sed -nE 's/^ *server: *//p' /etc/kubernetes/kubelet.conf)
curl --silent --noproxy '*' --max-time 10 --cacert ${PKI_FOLDER}/ca.crt --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
  "$server"/api/v1/nodes/${machine.name} || true`;
  const answer = await Host.of(machine).run("reading its Node", script);
  if (/^\{\s*"kind": ?"Node"/.test(answer)) return JSON.parse(answer) as Node;
  if (/"reason": ?"NotFound"/.test(answer)) return "absent";
  reportUnchecked(machine.name, "the API does not answer it");
  return "unknown";
}
