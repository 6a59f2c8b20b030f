// Compares what a preview announces with what the simulated hosts suffer in the `up` that follows it.
import { exceeds, type Loss, worstOf } from "../../model/plan/plan";
import { type Action, inOrder, readPlans } from "../../model/report/plans";
import { forgetSuffering, succeeding } from "./simulated-clusters";
import type { SimulatedStack } from "./simulated-stack";

export interface Verdict {
  /** Why the preview refused the edit, if it did. */
  refusal?: string;
  /** By node, for those that lose anything. */
  announced: Record<string, Loss>;
  suffered: Record<string, Loss>;
  /** As "NODE TAINT". */
  evictions: string[];
  /** Where the preview was not the truth. */
  lies: string[];
}

const lossesIn = (losses: [string, Loss][]): Record<string, Loss> =>
  Object.fromEntries(
    losses
      .filter(([, loss]) => loss !== "nothing")
      .map(([name]) => [name, worstOf(losses.filter(([node]) => node === name).map(([, loss]) => loss))]),
  );

const lossesOf = (actions: Action[]) =>
  lossesIn(actions.flatMap(({ nodes, loss }) => nodes.map(({ node }): [string, Loss] => [node, loss])));

function sufferedIn({ cluster }: SimulatedStack): Record<string, Loss> {
  // A node that is rebuilt may leave for a while.
  const isBack = (name: string) =>
    cluster.api.node(name) && cluster.suffered.some((each) => each.node === name && each.loss === "disk");
  const lasting = cluster.suffered.filter(({ node, loss }) => loss !== "membership" || !isBack(node));
  return lossesIn(lasting.map(({ node, loss }) => [node, loss]));
}

function evictingTaints({ cluster }: SimulatedStack): string[] {
  return cluster.api.nodes.flatMap(({ metadata, spec }) =>
    (spec.taints ?? [])
      .filter(({ effect }) => effect === "NoExecute")
      .map(({ key, value }) => `${metadata.name} ${key}${value ? `=${value}` : ""}:NoExecute`),
  );
}

/** Each ordered action must be found among the sufferings, in its order. */
function* orderLies(actions: Action[], { cluster }: SimulatedStack) {
  const sufferers = cluster.suffered.map(({ node }) => node);
  for (const { nodes, isOrdered, certain, loss } of actions) {
    if (!isOrdered || !certain || loss === "nothing" || cluster.maxUnavailable > 1) continue;
    let at = 0;
    for (const { node } of nodes) if (at >= 0) at = sufferers.indexOf(node, at);
    if (at < 0) yield `the order is not ${nodes.map(({ node }) => node)}`;
  }
  const isOneRoll = actions.every(({ isOrdered, stage }) => isOrdered && stage === actions[0].stage);
  const announced = Object.keys(lossesOf(actions)).filter((node) => sufferers.includes(node));
  const drained = [...new Set(cluster.suffered.filter(({ loss }) => loss === "pods").map(({ node }) => node))];
  const expected = announced.filter((node) => drained.includes(node));
  if (isOneRoll && cluster.maxUnavailable === 1 && drained.join() !== expected.join())
    yield `${drained} were drained in that order, and ${expected} announced`;
}

export const secretsIn = (file: object): string[] =>
  [...JSON.stringify(file).matchAll(/"secure":"([^"]+)"/g)].flatMap(([, text]) => text.match(/hush[\w-]*/g) ?? []);

/**
 * Previews the edit, applies it unless it is refused, and previews again. After a kill, which leaves no trace in the
 * state, the plan `isResumed` and can only be a bound: some of its steps are done already.
 */
export async function judgeEdit(
  stack: SimulatedStack,
  file: object,
  { secrets = secretsIn(file), isResumed = false } = {},
): Promise<Verdict> {
  const { cluster } = stack;
  const leaks = () => secrets.filter((secret) => stack.log.includes(secret)).map((secret) => `${secret} was printed`);
  forgetSuffering(stack);
  const preview = await stack.preview(file);
  if (preview.error !== undefined)
    return { refusal: preview.error, announced: {}, suffered: {}, evictions: [], lies: leaks() };

  const plans = readPlans(preview.printed);
  const actions = inOrder(plans, []);
  const oldNodes = cluster.api.nodes.map(({ metadata }) => metadata.name);
  const oldTaints = evictingTaints(stack);
  const { error } = await stack.up(file);
  if (error !== undefined)
    return { announced: {}, suffered: {}, evictions: [], lies: [`preview accepted it, but up failed: ${error}`] };

  const lies = [...cluster.brokenPromises, ...(isResumed ? [] : orderLies(actions, stack))];
  const announced = lossesOf(actions);
  const certain = lossesOf(actions.filter((action) => action.certain && !isResumed));
  const suffered = sufferedIn(stack);
  for (const node of Object.keys({ ...announced, ...suffered })) {
    const loss = suffered[node] ?? "nothing";
    const what = cluster.suffered.filter((each) => each.node === node).map((each) => each.what);
    if (exceeds(loss, announced[node] ?? "nothing"))
      lies.push(`${node} lost ${loss} (${what}), but ${announced[node] ?? "nothing"} was announced`);
    if (exceeds(certain[node] ?? "nothing", loss))
      lies.push(`${node} lost ${loss}, but ${certain[node]} was announced as certain`);
  }
  const joined = cluster.api.nodes.map(({ metadata }) => metadata.name).filter((name) => !oldNodes.includes(name));
  const joining = plans.flatMap((plan) => plan.joining).map(({ node }) => node);
  if (!isResumed && joined.some((name) => !joining.includes(name)))
    lies.push(`[${joined}] joined, but [${joining}] were announced`);
  if (cluster.apiWasAway && !actions.some(({ stopsApi }) => stopsApi)) lies.push("the API was away unannounced");

  const evictions = evictingTaints(stack)
    .filter((each) => !oldTaints.includes(each) && oldNodes.includes(each.split(" ")[0]))
    .sort();
  const foretold = plans.flatMap((plan) => plan.evictions).map(({ node, taint }) => `${node} ${taint}`);
  if (isResumed ? evictions.some((each) => !foretold.includes(each)) : foretold.sort().join() !== evictions.join())
    lies.push(`[${evictions}] evict, but [${foretold}] were announced`);

  const next = await succeeding(stack.preview(file));
  const nextSteps = inOrder(readPlans(next.printed), []);
  if (next.changes.length > 0 || nextSteps.length > 0)
    lies.push(`the next preview is not empty: ${[...next.changes, ...next.printed]}`);
  return { announced, suffered, evictions, lies: [...lies, ...leaks()] };
}
