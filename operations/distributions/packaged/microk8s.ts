import { nodePath } from "../../../clients/kubernetes/api";
import { Host } from "../../../clients/ssh/host";
import * as scripts from "../../../model/distributions/microk8s";
import { HOLD_SNAP, RELEASE_SNAP } from "../../../model/distributions/snap";
import { messageOf, UserError } from "../../../model/errors";
import { type Packaging, runOn, SCRIPT_SECONDS, type Target } from "./packaging";

async function provide(target: Target, mayRestart = true): Promise<void> {
  const { spec, machine, clusterId, rules } = target;
  await runOn(
    target,
    "installing MicroK8s",
    scripts.microk8sScript(spec, machine.name, clusterId, rules.timeoutSeconds, mayRestart),
  );
}

export const microk8s: Packaging = {
  title: "MicroK8s",
  facts: scripts.MICROK8S_FACTS,
  uninstall: scripts.MICROK8S_UNINSTALL,
  updateHold: { begin: HOLD_SNAP, end: RELEASE_SNAP },
  settingsDigest: scripts.microk8sDigest,
  kubeletPrefix: (channel) => `v${channel.replace(/\/.*/, "")}.`,
  // Every new installation is a cluster of one. One that does not answer may be anything, unless we have just installed it.
  isBlank: ({ controlPlane, nodeCount, hasWorkloads, membership }) =>
    controlPlane && !hasWorkloads && (nodeCount === 1 || (nodeCount === 0 && membership !== undefined)),
  bootstrap: provide,
  change: provide,

  async join(link, target, found) {
    const { machine, controlPlane, clusterId } = target;
    const isHalfJoined = found.version !== undefined && found.authority === link.access.authority;
    // `leave` refuses a node whose join has not reached its last step.
    if (isHalfJoined && !found.isAlone) await runOn(target, "leaving after a failed join", scripts.LEAVE);
    else if (isHalfJoined && found.membership?.cluster === clusterId)
      await runOn(target, "uninstalling after a failed join", scripts.MICROK8S_UNINSTALL);
    // dqlite may know it although the node list does not.
    if (isHalfJoined || controlPlane) await this.forget(link, { name: machine.address, controlPlane, machine });
    await provide(target);
    // A failed join spends its token, so each try gets a new one. By address: a name would break dqlite.
    const server = await link.server();
    const { token, urls } = JSON.parse(await server.host.run("making a token", scripts.ADD_NODE)) as {
      token: string;
      urls: string[];
    };
    const url = urls.find((each) => each.startsWith(`${server.machine.address}:`));
    if (url === undefined)
      throw new UserError(`${server.machine.name}: MicroK8s does not listen on ${server.machine.address}.`);
    await runOn(target, "microk8s join", scripts.joinScript(url, controlPlane), token.split("/")[0]);
  },

  async stop(_link, { machine }, { isAlone }) {
    if (!isAlone) await Host.of(machine).run("microk8s leave", scripts.LEAVE, { seconds: SCRIPT_SECONDS });
  },

  async forget(link, { name, machine, controlPlane }) {
    const { host } = await link.server();
    // It exits with 1 for a node that has gone already, so the node list is the judge.
    const remove = (node: string): Promise<string> =>
      host.run("microk8s remove-node", scripts.removeNodeScript(node), { seconds: 600 }).catch(messageOf);
    const answer = await remove(name);
    if (controlPlane && name !== machine.address) await remove(machine.address);
    if ((await link.api.find(nodePath(name))) !== undefined) throw new UserError(`${name}: is still a node. ${answer}`);
  },
};
