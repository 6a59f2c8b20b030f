import { X509Certificate } from "node:crypto";
import { reportUnchecked, step } from "../../../clients/progress";
import { HostKeyError, isOutOfReach } from "../../../clients/ssh/errors";
import { Host } from "../../../clients/ssh/host";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { keyedLines } from "../../../model/host-facts";
import type { ClusterAccess, KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import { kubeadmFiles } from "../../../model/render/kubeadm";
import { PRINT_CERTIFICATES } from "../../../model/scripts/certificates";
import { renewScript } from "../../../model/scripts/upgrade";
import { forAll } from "../../concurrency";
import type { Disruption } from "../../disruption/disruption";
import type { ManagedCluster } from "../distribution";
import { nodeState } from "./node-state";

export const expiryOf = (base64: string): Date => new Date(new X509Certificate(atob(base64)).validTo);

/** Undefined on a worker. */
export async function firstExpiry(machine: KnownMachine): Promise<Date | undefined> {
  const found = keyedLines(await Host.of(machine).run("reading its certificates", PRINT_CERTIFICATES));
  return found("certificate")
    .map(expiryOf)
    .sort((a, b) => a.getTime() - b.getTime())[0];
}

export const isNear = (expiry: Date, days: number): boolean => expiry.getTime() - Date.now() < days * 86_400_000;

async function expiriesOf({ controlPlanes }: ClusterAccess): Promise<{ machine: KnownMachine; expiry?: Date }[]> {
  return forAll(Object.values(controlPlanes), async (machine) => {
    try {
      return { machine, expiry: await firstExpiry(machine) };
    } catch (error) {
      if (!isOutOfReach(error) && !(error instanceof HostKeyError)) throw error;
      // It must not block its own replacement.
      reportUnchecked(`the certificates of ${machine.name}`, error.message);
      return { machine };
    }
  });
}

/** Of the control planes that can be reached. */
export async function clusterExpiry(cluster: ClusterAccess): Promise<string | undefined> {
  return (await expiriesOf(cluster)).flatMap(({ expiry }) => expiry?.toISOString() ?? []).sort()[0];
}

async function renew(machine: KnownMachine, spec: ClusterSpec): Promise<void> {
  // The same edit may raise the version, which this host's kubeadm does not have yet.
  const { version = spec.version } = await nodeState(machine);
  const script = renewScript(kubeadmFiles({ ...spec, version }, machine).config);
  await step(machine.name, "renewing its certificates", () =>
    Host.of(machine).run("kubeadm certs renew", script, { seconds: 600 }),
  );
}

/** Renews the certificates that expire within `days`, one control plane at a time. */
export async function renewCertificates(
  { link, disruptor, settings }: ManagedCluster<KubeadmSettings>,
  days: number,
): Promise<void> {
  const found = await expiriesOf(link.access);
  const within = (limit: number): KnownMachine[] =>
    found.filter(({ expiry }) => expiry && isNear(expiry, limit)).map(({ machine }) => machine);
  // These serve nobody any more, and without them there may be no API to take turns through.
  const expired = within(0);
  await forAll(expired, (machine) => renew(machine, settings.spec));

  const disruptions = within(days)
    .filter((machine) => !expired.includes(machine))
    .map((machine): Disruption => {
      const node = { name: machine.name, controlPlane: true, machine };
      return { node, loss: "services", work: () => renew(machine, settings.spec) };
    });
  await disruptor.roll("The renewal", disruptions);
  await disruptor.recover(Object.keys(link.access.controlPlanes));
}
