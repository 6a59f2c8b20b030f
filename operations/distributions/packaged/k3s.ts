import { nodePath } from "../../../clients/kubernetes/api";
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { Host } from "../../../clients/ssh/host";
import * as scripts from "../../../model/distributions/k3s";
import { contradictedFlags, missingFlags, runningFlags } from "../../../model/distributions/k3s-flags";
import { digestOf, type DistributionSpec } from "../../../model/distributions/spec";
import { bulleted, UserError } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import type { Node } from "../../../model/kubernetes-objects";
import { nodeOf } from "../../../model/node-match";
import { removeEtcdMember } from "../../datastore/etcd-members";
import { type Packaging, runOn, SCRIPT_SECONDS, type Target } from "./packaging";

async function install(target: Target, join?: scripts.K3sNode["join"]): Promise<void> {
  const { machine, controlPlane, clusterId: cluster, spec } = target;
  const script = scripts.k3sInstallScript(spec, { ...machine, controlPlane, cluster, join });
  await runOn(target, "installing k3s", script, join?.token);
}

async function refuseOtherFlags(link: ClusterLink, name: string, { k3s }: DistributionSpec): Promise<void> {
  const { machine } = await link.server();
  const node = nodeOf(machine, await link.api.list<Node>("/api/v1/nodes"));
  const running = node && runningFlags(node);
  const missing = running ? missingFlags(running, k3s?.server ?? {}) : [];
  if (missing.length > 0)
    throw new UserError(
      `${name}: a server needs the flags that ${machine.name} runs with. Give these under k3s.server:\n${bulleted(missing)}`,
    );
}

export const k3s: Packaging = {
  title: "k3s",
  facts: scripts.K3S_FACTS,
  uninstall: scripts.K3S_UNINSTALL,
  log: scripts.K3S_JOURNAL,
  settingsDigest: (spec, { name, controlPlane }) => digestOf(scripts.k3sFiles(spec, controlPlane, name)),
  kubeletPrefix: (version) => `${version}.`,
  isBlank: () => false,
  bootstrap: (target) => install(target),

  whyNoChange({ k3s }, node) {
    const running = runningFlags(node);
    const contradicted = running ? contradictedFlags(running, k3s?.server ?? {}) : [];
    if (contradicted.length === 0) return undefined;
    return `it runs with ${contradicted.join(" and ")}, which cannot be changed. Give the same under k3s.server.`;
  },

  async join(link, target) {
    const { controlPlane, machine, spec } = target;
    if (controlPlane) await refuseOtherFlags(link, machine.name, spec);
    const server = await link.server();
    const found = keyedLines(await server.host.run("reading the token", scripts.k3sTokenScript(controlPlane)));
    if (controlPlane && found("etcd").length === 0 && spec.k3s?.server?.["datastore-endpoint"] === undefined)
      throw new UserError(
        `${machine.name}: ${server.machine.name} keeps its data in SQLite, which takes no second server. Set cluster-init: true under k3s.server, which moves it to etcd.`,
      );
    await install(target, { address: server.machine.address, token: found("token")[0] ?? "" });
  },

  fetch: (target) => runOn(target, "fetching k3s", scripts.k3sFetchScript(target.spec, target)),

  async change(target) {
    const { spec, machine, controlPlane, rules } = target;
    const script = scripts.k3sChangeScript(spec, { ...machine, controlPlane }, rules.timeoutSeconds);
    await runOn(target, "restarting k3s", script);
  },

  async stop(link, { name, machine, controlPlane }) {
    // While it still runs: of two members, one alone could not vote the other out.
    if (controlPlane) await removeEtcdMember(link, { name, address: machine.address });
    await Host.of(machine).run("uninstalling k3s", scripts.K3S_UNINSTALL, { seconds: SCRIPT_SECONDS });
  },

  async forget({ api }, { name }) {
    await api.delete(nodePath(name));
    // It should go with the Node, and sometimes stays. A fresh disk of that name would then be refused.
    await api.delete(`/api/v1/namespaces/kube-system/secrets/${name}.node-password.k3s`);
  },
};
