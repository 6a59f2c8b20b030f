// What the stub stored in Pulumi's state loads. It adapts each kind's provider to Pulumi's dynamic provider interface.
import type { dynamic } from "@pulumi/pulumi";
import { exitWithEngine } from "../clients/engine-watch";
import { report } from "../clients/progress";
import { UserError } from "../model/errors";
import { canonical, type Tree } from "../model/objects";
import { redact } from "../model/redact";
import { PROVIDERS } from "./kinds";
import { type Provider, UNFINISHED } from "./provider";
import { opened, plain, type State, stored, unpacked } from "./state";

/** Pulumi prints an error's stack, which is of use for a bug alone. */
function guarded<Args extends unknown[], Result>(
  method: (...args: Args) => Result | Promise<Result>,
): (...args: Args) => Promise<Result> {
  return async (...args) => {
    try {
      return await method(...args);
    } catch (error) {
      const text =
        error instanceof UserError
          ? error.message
          : `Unexpected failure in kubestead: ${(error as Error).stack ?? String(error)}`;
      throw Object.assign(new Error(redact(text)), { stack: "" });
    }
  };
}

export function adapt(provider: Provider<Tree>): dynamic.ResourceProvider {
  return {
    check: guarded(async (old: Tree, given: Tree) => {
      const after = unpacked(given);
      provider.declared?.(after);
      const before = Object.keys(old).length === 0 ? undefined : unpacked(old);
      const reasons = (before && provider.refusals?.(before, after)) ?? [];
      const examined = await provider.examine?.(before, after).catch((error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        reasons.push(redact(error.message));
      });
      return {
        inputs: examined ? plain(examined) : given,
        failures: reasons.map((reason) => ({ property: "", reason })),
      };
    }),
    diff: guarded((_id: string, old: State, given: Tree) => {
      const [state, inputs] = [opened(old), unpacked(given)];
      for (const note of provider.notes?.(state, inputs) ?? []) report("note", note);
      const edited = canonical(provider.compared(state)) !== canonical(provider.compared(inputs));
      return { changes: edited || state.drift !== undefined || (provider.isDue?.(state, inputs) ?? false) };
    }),
    create: guarded(async (given: Tree) => {
      const inputs = unpacked(given);
      const id = provider.id(inputs);
      return { id, outs: stored(given, await provider.create(inputs, id)) };
    }),
    update: (id: string, state: State, inputs: Tree) =>
      guarded(async () => ({
        outs: stored(inputs, await provider.update(opened(state), unpacked(inputs), id)),
      }))().catch((error: Error) => {
        // Pulumi stores the properties of an error that has an id.
        const partial = { id, properties: { ...state, drift: UNFINISHED }, reasons: [error.message] };
        throw provider.remembersFailure ? Object.assign(error, partial) : error;
      }),
    read: guarded(async (id: string, state: State = {}) => {
      const found = (await provider.read?.(opened(state))) ?? {};
      return found === "gone"
        ? { id: "", props: {} }
        : { id, props: stored(state, state.drift === UNFINISHED ? { ...found, drift: UNFINISHED } : found) };
    }),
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
