import * as pulumi from "@pulumi/pulumi";
import { pack } from "../model/stored-state";
import type { PROVIDERS } from "../providers/kinds";
import type { Provider } from "../providers/provider";

export type Kind = keyof typeof PROVIDERS;
type Parts<K extends Kind> =
  (typeof PROVIDERS)[K] extends Provider<infer Inputs, infer Added> ? [Inputs, Added] : never;

/** `T`, with an Output allowed at any depth. */
export type DeepInput<T> = pulumi.Input<T> | (T extends object ? { [Key in keyof T]: DeepInput<T[Key]> } : never);

/**
 * All the code that goes into Pulumi's state, which `refresh` and `destroy` run. It finds the installed kubestead by
 * name, so it holds no path and no secret, and a fix reaches old resources. Written out and not serialized, so that
 * it is the same under every SDK.
 */
export const providerStub = (kind: Kind): string =>
  `exports.handler = () => require("module").createRequire(process.cwd() + "/")("kubestead/provider").providerFor("${kind}");`;

type Inputs<Values> = { [Key in keyof Values]: DeepInput<Values[Key]> };

/**
 * Inputs as one secret JSON text. Pulumi's cost goes by the number of values, and `preview --diff` prints every plain
 * input of a changed resource, so this is for bulk that no reader needs. The provider sees them as ordinary inputs.
 */
export class Packed<Values extends object> {
  readonly text: pulumi.Output<string>;
  constructor(readonly values: Values) {
    this.text = pulumi.secret(pulumi.output(values).apply(pack));
  }
}

type WithPacked<All, Shared extends keyof All> = All extends unknown
  ? Inputs<Omit<All, Shared>> & { packed?: Packed<Inputs<Pick<All, Shared>>> }
  : never;

/** A resource of one of kubestead's dynamic providers. */
export class Managed<K extends Kind, Shared extends keyof Parts<K>[0] = never> extends pulumi.CustomResource {
  constructor(
    kind: K,
    name: string,
    inputs: WithPacked<Parts<K>[0], Shared>,
    options: pulumi.CustomResourceOptions,
    outputs: (keyof Parts<K>[1])[] = [],
  ) {
    const placeholders = Object.fromEntries(outputs.map((output) => [output, undefined]));
    const props = { ...placeholders, ...inputs, packed: inputs.packed?.text, __provider: providerStub(kind) };
    // The SDK formats three stack traces for each input, for debugging itself. In a large stack that is most of its work.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      super(`pulumi-nodejs:dynamic/kubestead:${kind}`, name, props, options);
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  }

  /** One of the `outputs` given to the constructor. */
  output<Key extends keyof Parts<K>[1]>(key: Key): pulumi.Output<Parts<K>[1][Key]> {
    const output = Reflect.get(this, key) as pulumi.Output<Parts<K>[1][Key]>;
    // When `up --target` leaves a resource unmade, its outputs are undefined but its id is unknown, which skips every `apply`.
    return pulumi.runtime.isDryRun() ? output : this.id.apply(() => output);
  }
}
