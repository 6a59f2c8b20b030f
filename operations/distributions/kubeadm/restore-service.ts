// Restores an etcd that runs as a service on the control planes. No node is reset.
import type { Chunks } from "../../../clients/bytes";
import { report, step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { EtcdService } from "../../../model/adoption/survey";
import { UserError } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import type { KnownMachine } from "../../../model/machine";
import { DISCARD_BACKUP, RECEIVE_BACKUP } from "../../../model/scripts/backup";
import {
  START_SERVICE,
  STOP_SERVICE,
  swapDataScript,
  unpackForServiceScript,
} from "../../../model/scripts/etcd-service";
import { sh } from "../../../model/scripts/shell";
import { surveyNode } from "../../adoption/survey";
import { forAll, settleAll } from "../../concurrency";
import { storedInheritance } from "./inheritance";

async function serviceOn(machine: KnownMachine): Promise<EtcdService> {
  const { etcdService, manifests } = await surveyNode(machine);
  if ("etcd" in manifests)
    throw new UserError(
      `${machine.name}: its etcd has moved into a static pod. Let \`pulumi up\` finish that move first.`,
    );
  // It may be what has failed.
  const service = etcdService ?? (await storedInheritance(machine))?.etcdService;
  if (service === undefined)
    throw new UserError(`${machine.name}: it has no etcd.service to restore. No data was changed.`);
  return service;
}

/** `hosts` are the addresses of those that run a member. */
export async function restoreService(
  controlPlanes: KnownMachine[],
  hosts: string[],
  readArchive: () => Chunks,
): Promise<void> {
  const members = await forAll(
    controlPlanes.filter(({ address }) => hosts.includes(address)),
    async (machine) => ({ host: Host.of(machine), service: await serviceOn(machine) }),
  );
  const services = members.map(({ service }) => service);
  try {
    await forAll(members, ({ host, service }) =>
      step(host.name, "unpacking the backup", async () => {
        await host.feed("receiving the backup", RECEIVE_BACKUP, readArchive());
        await host.run("restoring the snapshot", unpackForServiceScript(service, services), { seconds: 3600 });
      }),
    );
    // None may start on the restored data while another still runs on the old.
    await forAll(members, ({ host }) => host.run("stopping etcd", STOP_SERVICE));
    await forAll(members, async ({ host, service }) => {
      for (const folder of keyedLines(
        await host.run("placing the restored data", swapDataScript(service), { seconds: 1800 }),
      )("kept"))
        report(host.name, `keeps old data in ${folder}, until you delete that`);
    });
  } catch (error) {
    await settleAll(members, ({ host }) => host.run("removing the unpacked backup", DISCARD_BACKUP));
    throw error;
  }
  await forAll(members, ({ host }) => host.run("starting etcd", START_SERVICE));
  await forAll(controlPlanes, (machine) => Host.of(machine).run("restarting kubelet", sh`systemctl restart kubelet`));
}
