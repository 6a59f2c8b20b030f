import { abridged, bulleted } from "../errors";
import { groupBy } from "../objects";

const MAX_NAMES = 20;
/** A node in any other state is named, however many there are. */
const HARMLESS_STATES = ["done", "not changed, and in service"];

/** The end of a stopped roll's error. `states` says how each node was left. */
export function describeNodeStates(states: Map<string, string>): string {
  const lines = [...groupBy([...states], ([, state]) => state)].map(([state, entries]) => {
    const names = entries.map(([name]) => name);
    return `${abridged(names, HARMLESS_STATES.includes(state) ? MAX_NAMES : Infinity)}: ${state}`;
  });
  return `The nodes now:\n${bulleted(lines)}\nOnce the cause is fixed, \`pulumi up\` goes on from here.`;
}
