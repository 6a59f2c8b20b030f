import { Semaphore } from "async-mutex";
import { bulleted, messageOf, UserError } from "../model/errors";

const AT_ONCE = 32;
/** They share the link to upstream, or the mirror. */
export const DOWNLOADS_AT_ONCE = 8;

/** Runs `work` on every item, a bounded number at a time, and lets all finish before it reports any failure. */
export async function settleAll<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  atOnce = AT_ONCE,
): Promise<{ results: Result[]; errors: unknown[] }> {
  const slots = new Semaphore(atOnce);
  const outcomes = await Promise.allSettled(items.map((item) => slots.runExclusive(() => work(item))));
  return {
    results: outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : [])),
    errors: outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason as unknown] : [])),
  };
}

/** As `settleAll`, but throws one error that lists every failure. */
export async function forAll<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  atOnce?: number,
): Promise<Result[]> {
  const { results, errors } = await settleAll(items, work, atOnce);
  if (errors.length === 1) throw errors[0];
  if (errors.length > 1) throw new UserError(`${errors.length} failures:\n${bulleted(errors.map(messageOf))}`);
  return results;
}

/** The items for which `test` holds, in their order. It asks as `forAll` does. */
export async function filterAll<Item>(
  items: readonly Item[],
  test: (item: Item) => Promise<boolean>,
  atOnce?: number,
): Promise<Item[]> {
  const verdicts = await forAll(items, test, atOnce);
  return items.filter((_item, index) => verdicts[index]);
}
