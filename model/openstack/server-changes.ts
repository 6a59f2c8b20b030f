import { possibleRestartCauses, type MachineEdit } from "../plan/machines";
import { type RuledVm, settingOf, vmRefusals } from "../pool-guard";

export interface GuardedServer extends Pick<RuledVm, "name" | "node"> {
  flavor: string;
  rebuild: number;
  dataDisks: string[];
  rules: Pick<RuledVm, "pool" | "isMirror" | "isEtcd" | "discardDisks">;
}

export const FLAVOR_DRIFT = "its flavor was changed";

export function serverEdit(stored: GuardedServer & { drift?: string }, wanted: GuardedServer): MachineEdit {
  const { name, rules } = wanted;
  const setting = (key: string): string => settingOf({ name, pool: rules.pool }, key);
  return {
    name,
    rebuiltBy: wanted.rebuild > stored.rebuild ? [setting("rebuild")] : [],
    restartedBy: wanted.flavor === stored.flavor ? [] : [setting("flavor")],
    mayRestartFor: possibleRestartCauses(
      stored.node,
      wanted.node,
      stored.drift === FLAVOR_DRIFT ? FLAVOR_DRIFT : undefined,
    ),
  };
}

const ruled = ({ name, rebuild, rules, node }: GuardedServer): RuledVm => ({ ...rules, name, rebuild, node });

/** Why a server cannot be edited like this. */
export function refusedServerChanges(before: GuardedServer, after: GuardedServer): string[] {
  const droppedDisks = before.dataDisks.filter((disk) => !after.dataDisks.includes(disk));
  const reasons = vmRefusals(ruled(before), ruled(after), serverEdit(before, after), droppedDisks);
  return [...reasons].map((reason) => `${reason}.`);
}
