// What the stub stored in Pulumi's state loads. It adapts each kind's provider to Pulumi's dynamic provider interface.
import type { dynamic } from "@pulumi/pulumi";
import { exitWithEngine } from "../clients/engine-watch";
import { UserError } from "../model/errors";
import { withHelp } from "../model/help";
import { canonical, type Tree } from "../model/objects";
import { announcement } from "../model/plan/announcement";
import { NO_PLAN, type Plan } from "../model/plan/plan";
import { redact } from "../model/redact";
import { opened, plain, type State, stored, unfinished, UNFINISHED, unpacked } from "../model/stored-state";
import { PROVIDERS } from "./kinds";
import type { Provider } from "./provider";

/** Pulumi prints an error's stack, which is of use for a bug alone. */
function presentable(error: unknown): Error {
  const text =
    error instanceof UserError
      ? withHelp(error.message)
      : `Unexpected failure in kubestead: ${(error as Error).stack ?? String(error)}`;
  return Object.assign(new Error(redact(text)), { stack: "" });
}

function guarded<Args extends unknown[], Result>(
  method: (...args: Args) => Result | Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    try {
      return await method(...args);
    } catch (error) {
      throw presentable(error);
    }
  };
}

function announce(plan: Plan): void {
  const lines = announcement(plan);
  if (lines.length > 0) console.log(lines.join("\n"));
}

export function adapt(provider: Provider<Tree>): dynamic.ResourceProvider {
  const planOf = (state: State | undefined, inputs: Tree): Plan => provider.plan?.(state, inputs) ?? NO_PLAN;

  async function check(old: Tree, given: Tree): Promise<dynamic.CheckResult> {
    const before = Object.keys(old).length === 0 ? undefined : unpacked(old);
    const after = unpacked(given);
    const reasons: string[] = [];
    let inputs = given;
    try {
      const examined = (await provider.examine?.(before, after)) ?? after;
      reasons.push(...((before && provider.refusals?.(before, examined)) ?? []));
      // Only what it has changed, so that what was packed stays packed.
      const changed = Object.entries(examined).filter(([key, value]) => value !== after[key]);
      if (changed.length > 0) inputs = plain({ ...given, ...Object.fromEntries(changed) });
      provider.declared?.(examined, before);
      // Pulumi asks for no diff of a new resource.
      if (before === undefined) announce(planOf(undefined, examined));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      reasons.push(error.message);
    }
    return { inputs, failures: reasons.map((reason) => ({ property: "", reason: redact(withHelp(reason)) })) };
  }

  function diff(_id: string, old: State, given: Tree): dynamic.DiffResult {
    const state = opened(old);
    const inputs = unpacked(given);
    provider.stays?.(state, inputs);
    announce(planOf(state, inputs));
    const isEdited = canonical(provider.compared(state)) !== canonical(provider.compared(inputs));
    return { changes: isEdited || state.drift !== undefined || (provider.isDue?.(state, inputs) ?? false) };
  }

  async function create(given: Tree): Promise<dynamic.CreateResult> {
    const inputs = unpacked(given);
    const id = provider.id(inputs);
    return { id, outs: stored(given, await provider.create(inputs, id, planOf(undefined, inputs))) };
  }

  async function update(id: string, old: State, given: Tree): Promise<dynamic.UpdateResult> {
    try {
      const state = opened(old);
      const inputs = unpacked(given);
      return { outs: stored(given, await provider.update(state, inputs, id, planOf(state, inputs))) };
    } catch (cause) {
      const error = presentable(cause);
      if (!provider.remembersFailure) throw error;
      // Pulumi stores the properties of an error that has an id.
      const properties = unfinished(old, (cause as { learned?: object }).learned);
      throw Object.assign(error, { id, properties, reasons: [error.message] });
    }
  }

  async function read(id: string, state: State = {}): Promise<dynamic.ReadResult> {
    const found = (await provider.read?.(opened(state))) ?? {};
    if (found === "gone") return { id: "", props: {} };
    return { id, props: stored(state, state.drift === UNFINISHED ? { ...found, drift: UNFINISHED } : found) };
  }

  return {
    check: guarded(check),
    diff: guarded(diff),
    create: guarded(create),
    update,
    read: guarded(read),
    delete: guarded((_id: string, state: State) => provider.delete?.(opened(state))),
  };
}

let isWatching = false;

export function providerFor(kind: string): dynamic.ResourceProvider {
  if (!isWatching) exitWithEngine(process.argv.slice(2).find((argument) => !argument.startsWith("-")) ?? "");
  isWatching = true;
  const provider = (PROVIDERS as Record<string, unknown>)[kind];
  if (provider === undefined)
    throw new UserError(`This stack has a ${kind} resource from a newer kubestead. Upgrade kubestead.`);
  return adapt(provider as Provider<Tree>);
}
