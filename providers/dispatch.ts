// What the stub stored in Pulumi's state loads. It adapts each kind's provider to Pulumi's dynamic provider interface.
import type { dynamic } from "@pulumi/pulumi";
import { exitWithEngine } from "../clients/engine-watch";
import { report } from "../clients/progress";
import { UserError } from "../model/errors";
import { canonical, type Tree } from "../model/objects";
import { redact } from "../model/redact";
import { PROVIDERS } from "./kinds";
import { type Provider, UNFINISHED } from "./provider";

/** Of the outputs that every resource stores. Raise it together with a migration. */
const FORMAT_VERSION = 1;

type State = Tree & { formatVersion?: number; drift?: string };

/** Pulumi's wire format has no `undefined`. */
const plain = (value: object): State => JSON.parse(JSON.stringify(value)) as State;

const stored = (inputs: object, added: object): State => plain({ ...inputs, ...added, formatVersion: FORMAT_VERSION });

function opened(state: State): State {
  if ((state.formatVersion ?? 1) > FORMAT_VERSION)
    throw new UserError("This stack was last updated by a newer kubestead. Upgrade kubestead.");
  return state;
}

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
    check: guarded(async (old: Tree, after: Tree) => {
      provider.declared?.(after);
      const before = Object.keys(old).length === 0 ? undefined : old;
      const reasons = (before && provider.refusals?.(before, after)) ?? [];
      const examined = await provider.examine?.(before, after).catch((error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        reasons.push(redact(error.message));
      });
      return {
        inputs: examined ? plain(examined) : after,
        failures: reasons.map((reason) => ({ property: "", reason })),
      };
    }),
    diff: guarded((_id: string, state: State, inputs: Tree) => {
      for (const note of provider.notes?.(opened(state), inputs) ?? []) report("note", note);
      const edited = canonical(provider.compared(opened(state))) !== canonical(provider.compared(inputs));
      return { changes: edited || state.drift !== undefined || (provider.isDue?.(state, inputs) ?? false) };
    }),
    create: guarded(async (inputs: Tree) => {
      const id = provider.id(inputs);
      return { id, outs: stored(inputs, await provider.create(inputs, id)) };
    }),
    update: (id: string, state: State, inputs: Tree) =>
      guarded(async () => ({ outs: stored(inputs, await provider.update(opened(state), inputs, id)) }))().catch(
        (error: Error) => {
          // Pulumi stores the properties of an error that has an id.
          const partial = { id, properties: { ...state, drift: UNFINISHED }, reasons: [error.message] };
          throw provider.remembersFailure ? Object.assign(error, partial) : error;
        },
      ),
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
