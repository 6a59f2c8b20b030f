import { step } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { credentialsIn } from "../../model/config/sources";
import type { KnownMachine } from "../../model/machine";
import { parseUpdates, type Updates } from "../../model/patching/updates";
import type { PatchSource } from "../../model/os/family";
import { updatesScript, upgradeScript } from "../../model/scripts/patch";
import type { Script } from "../../model/scripts/shell";

export const runOn = (machine: KnownMachine, source: PatchSource, doing: string, script: Script): Promise<string> =>
  Host.of(machine).run(doing, script, { seconds: 7200, secrets: credentialsIn(source.sources) });

export const pendingUpdates = async (
  machine: KnownMachine,
  source: PatchSource,
  changesNothing = false,
): Promise<Updates> =>
  parseUpdates(await runOn(machine, source, "looking for updates", updatesScript(source, changesNothing)));

/** Returns what is still pending afterwards. */
export const installUpdates = async (
  machine: KnownMachine,
  source: PatchSource,
  name = machine.name,
): Promise<Updates> =>
  parseUpdates(await step(name, "upgrading", () => runOn(machine, source, "upgrading", upgradeScript(source))));
