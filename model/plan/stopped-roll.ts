import { bulleted } from "../errors";
import { groupBy } from "../objects";

const MAX_NAMES = 20;
/** A node in any other state is named, however many there are. */
const NEED_NO_CARE = ["done", "not changed, and in service"];

/** The end of a stopped roll's error. `states` says how each node was left. */
export function whereNodesStand(states: Map<string, string>): string {
  const lines = [...groupBy([...states], ([, state]) => state)].map(([state, entries]) => {
    const names = entries.map(([name]) => name);
    const shown = NEED_NO_CARE.includes(state) ? names.slice(0, MAX_NAMES) : names;
    const rest = names.length > shown.length ? ` and ${names.length - shown.length} more` : "";
    return `${shown.join(", ")}${rest}: ${state}`;
  });
  return `The nodes now:\n${bulleted(lines)}\nOnce the cause is fixed, \`pulumi up\` goes on from here.`;
}
