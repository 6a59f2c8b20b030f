import type { EtcdMember } from "../model/etcd";
import { ETCD_CURL } from "../model/scripts/backup";
import { type Script, sh } from "../model/scripts/shell";
import type { Host } from "./ssh/host";

interface ListedMember {
  ID: string;
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

const call = (action: string, body: object): Script =>
  sh`${ETCD_CURL} --max-time 20 --data ${JSON.stringify(body)} https://127.0.0.1:2379/v3/cluster/member/${action}`;

/** etcd's own JSON gateway, called from a control plane, which therefore needs no etcdctl. */
export class Etcd {
  constructor(private readonly host: Host) {}

  /** Undefined when the cluster's etcd is external, and so not ours to manage. */
  async members(): Promise<EtcdMember[] | undefined> {
    const listing = await this.host.run(
      "listing etcd's members",
      sh`[ ! -e /etc/kubernetes/manifests/etcd.yaml ] || ${call("list", {})}`,
    );
    if (listing === "") return undefined;
    const { members } = JSON.parse(listing) as { members: ListedMember[] };
    const checks = members.flatMap(({ ID, clientURLs = [] }) =>
      clientURLs.map((url) => sh`{ ${ETCD_CURL} --max-time 5 ${url}/health >/dev/null && echo ${ID}; } &`),
    );
    const healthy = (await this.host.run("checking etcd's members", sh`${[...checks, sh`wait`]}`)).split("\n");
    return members.map(({ ID, name = "", peerURLs: [peer = ""], isLearner = false }) => ({
      id: ID,
      name,
      address: new URL(peer).hostname,
      isLearner,
      healthy: healthy.includes(ID),
    }));
  }

  /** Returns etcd's refusal, if it gave one. */
  async remove(member: EtcdMember): Promise<string | undefined> {
    const script = sh`answer=$(${call("remove", { ID: member.id })} 2>&1) || echo "$answer"`;
    return (await this.host.run("removing a member from etcd", script)).trim() || undefined;
  }
}
