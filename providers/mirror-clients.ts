import { step, warn } from "../clients/progress";
import { Host } from "../clients/ssh/host";
import { credentialsIn, type Sources } from "../model/config/sources";
import { messageOf } from "../model/errors";
import { isSameSystem, type KnownMachine } from "../model/machine";
import { canonical, mapValues } from "../model/objects";
import { offerMirrorScript, WITHDRAW_MIRROR } from "../model/os";
import { isForgotten } from "../operations/cluster/forgotten";
import { forAll, settleAll } from "../operations/concurrency";
import { type Provider, withoutTrust } from "./provider";

export interface MirrorClientsInputs {
  machines: Record<string, KnownMachine>;
  sources: Sources;
  bundleId: string;
}

const supplyOf = ({ sources, bundleId }: MirrorClientsInputs): string =>
  canonical([sources.apt, sources.rpm, bundleId]);

async function offer({ machines, sources }: MirrorClientsInputs, done: KnownMachine[] = []): Promise<object> {
  const due = Object.values(machines).filter((machine) => !done.some((each) => isSameSystem(each, machine)));
  const doing = "offering the mirror's packages";
  const options = { seconds: 1500, secrets: credentialsIn(sources) };
  if (due.length > 0)
    await step("nodes", doing, () =>
      forAll(due, (machine) => Host.of(machine).run(doing, offerMirrorScript(sources), options)),
    );
  return {};
}

/** Lets apt or dnf on a node find what the mirror has. */
export const mirrorClients: Provider<MirrorClientsInputs> = {
  compared: (inputs) => [supplyOf(inputs), mapValues(inputs.machines, withoutTrust)],
  id: () => "clients",
  create: (inputs) => offer(inputs),
  update: (before, after) => offer(after, supplyOf(before) === supplyOf(after) ? Object.values(before.machines) : []),

  async delete({ machines }) {
    const known = Object.values(machines).filter(({ name }) => !isForgotten(name));
    const { errors } = await settleAll(known, (machine) =>
      Host.of(machine).run("editing its package sources", WITHDRAW_MIRROR),
    );
    for (const error of errors) warn("nodes", `one keeps the mirror among its package sources: ${messageOf(error)}`);
  },
};
