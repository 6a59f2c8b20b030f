import { hostOfUrl } from "../model/addresses";
import { UserError } from "../model/errors";
import type { EtcdMember } from "../model/etcd";
import { changeMembersScript, healthScript, LIST_MEMBERS } from "../model/scripts/etcd";
import { Script } from "../model/scripts/shell";
import type { Host } from "./ssh/host";

interface ListedMember {
  ID: string;
  name?: string;
  peerURLs: string[];
  clientURLs?: string[];
  isLearner?: boolean;
}

function parseMembers(json: string): ListedMember[] {
  try {
    return (JSON.parse(json) as { members?: ListedMember[] }).members ?? [];
  } catch {
    return [];
  }
}

/** The etcd of a kubeadm cluster, wherever it runs, as one control plane or etcd host reaches it. */
export class Etcd {
  constructor(private readonly host: Host) {}

  async members(): Promise<EtcdMember[]> {
    const [layout, ...lines] = (await this.host.run("listing etcd's members", LIST_MEMBERS)).split("\n");
    const members = parseMembers(lines.join("\n"));
    if (members.length === 0) throw new UserError(`${this.host.name}: etcd's answer is not a list of its members.`);

    const urls = members.flatMap(({ ID, clientURLs = [] }) => clientURLs.map((url) => ({ id: ID, url })));
    const healthy = (await this.host.run("checking etcd's members", healthScript(urls))).split("\n");
    return members.map(({ ID, name = "", peerURLs: [peer = ""], isLearner = false }) => ({
      id: ID,
      name,
      address: hostOfUrl(peer),
      isLearner,
      healthy: healthy.includes(ID),
      isExternal: layout !== "layout stacked",
    }));
  }

  /** This and the next two return etcd's refusal, if it gave one. */
  remove(member: EtcdMember): Promise<string | undefined> {
    return this.change("removing a member from etcd", changeMembersScript("remove", { ID: member.id }));
  }

  addLearner(peerUrl: string): Promise<string | undefined> {
    return this.change("adding a member to etcd", changeMembersScript("add", { peerURLs: [peerUrl], isLearner: true }));
  }

  promote(member: EtcdMember): Promise<string | undefined> {
    return this.change("giving a member its vote", changeMembersScript("promote", { ID: member.id }));
  }

  private async change(doing: string, script: Script): Promise<string | undefined> {
    return (await this.host.run(doing, script)).trim() || undefined;
  }
}
