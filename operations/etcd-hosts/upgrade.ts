// The etcd hosts follow the release of etcd that each version of Kubernetes comes with.
import { step } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import type { KubeadmSettings } from "../../model/node-settings";
import { etcdStepsBetween } from "../../model/releases/path";
import { imageListConfig } from "../../model/render/kubeadm";
import { etcdImageNameScript, fetchEtcdScript, restartMemberScript } from "../../model/scripts/etcd-host";
import { isOlderRelease } from "../../model/versions";
import { filterAll, forAll } from "../concurrency";
import type { ManagedCluster, Roll } from "../distributions/distribution";
import { etcdVersion } from "../distributions/kubeadm/etcd-steps";
import { withMemberAway } from "./member";

/** A killed run may have replaced the programs without the restart, so the member itself is asked. */
async function isOlder(machine: KnownMachine, tag: string): Promise<boolean> {
  const version = await etcdVersion(machine);
  if (version === undefined) throw new UserError(`${machine.name}: it runs no member of etcd.`);
  return isOlderRelease(version, tag);
}

/** One member at a time, and all to one release before any goes to the next. The control planes have the new kubeadm already. */
export async function upgradeEtcdHosts(
  { link, disruptor, settings, rules }: ManagedCluster<KubeadmSettings>,
  { etcdHosts, skippedChecks }: Roll,
): Promise<void> {
  const { version, imageRepository } = settings.hostSettings;
  const naming = etcdImageNameScript(version, imageListConfig(version, { imageRepository }));
  const goal = (await link.ask(({ host }) => host.run("asking kubeadm for etcd's image", naming))).trim();
  const [, repository = "", lastTag = ""] = /^(.*):([^:]+)$/.exec(goal) ?? [];
  const steps = skippedChecks.includes("etcd") ? [] : etcdStepsBetween("0.0.0", lastTag);
  for (const tag of [...steps, lastTag]) {
    const image = `${repository}:${tag}`;
    const due = await filterAll(etcdHosts, (machine) => isOlder(machine, tag));
    await forAll(due, (machine) => Host.of(machine).run("fetching etcd", fetchEtcdScript(image), { seconds: 1800 }));
    for (const machine of due) {
      const doing = `moving etcd to ${tag}`;
      const move = (): Promise<string> =>
        step(machine.name, doing, () => Host.of(machine).run(doing, restartMemberScript({ image }), { seconds: 1800 }));
      await disruptor.exclusively(machine.name, () => withMemberAway(machine, rules.timeoutSeconds, move));
    }
  }
}
