// Pulumi records an update only when it ends. After a kill, an edit that is taken back would look like no edit at all.
// So each edit is first given a serial, which is stored before any node is touched, and which never goes back.
import { ownValue, shortDigest } from "../objects";

/** By key: the number of the last edit that changed it. A key that no edit has changed is absent. */
export type Serials = Record<string, number>;

export const serialOf = (serials: Serials, key: string): number | undefined => ownValue(serials, key);

/** The key under which a node's labels and taints are tracked. */
export const nodeKey = (node: string): string => `node/${node}`;

export const PATCHING_KEY = "patching";

/** Kept apart from the keys, so that it survives the removal of the newest. */
const LAST_EDIT = "edits";

/** An aspect that a new release of kubestead brings has not been edited. */
const NO_SETTINGS = shortDigest({});

export function nextSerials(serials: Serials, before: Record<string, string>, after: Record<string, string>): Serials {
  const edit = (serials[LAST_EDIT] ?? 0) + 1;
  const changed = Object.keys(after).filter((key) => (before[key] ?? NO_SETTINGS) !== after[key]);
  const kept = Object.entries(serials).filter(([key]) => key === LAST_EDIT || Object.hasOwn(after, key));
  const raised = changed.length === 0 ? [] : [LAST_EDIT, ...changed].map((key) => [key, edit] as const);
  return Object.fromEntries([...kept, ...raised]);
}

/** As one line, which is all that `pulumi preview --diff` then shows of them. */
export const formatSerials = (serials: Serials): string =>
  Object.entries(serials)
    .map(([key, serial]) => `${encodeURI(key)}=${serial}`)
    .join(" ");

export const parseSerials = (text: string): Serials =>
  Object.fromEntries(
    [...text.matchAll(/(\S+)=(\d+)/g)].map(([, key = "", serial]) => [decodeURI(key), Number(serial)]),
  );
