// The few parts of Pulumi's SDK that the components use. The real SDK takes far too long for thousands of runs.
import type { Engine } from "./simulated-engine";

// A global is slow to look up under jest.
const { isArray } = Array;
const { keys, values, prototype: PLAIN, getPrototypeOf } = Object;

const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export interface Resolved {
  value: unknown;
  /** The resources that it came from. */
  sources: Resource[];
}

let engine: Engine;

/** The engine that resources register with from now on. */
export const connect = (next: Engine) => (engine = next);

const isPlain = (value) =>
  typeof value === "object" && value !== null && (isArray(value) || getPrototypeOf(value) === PLAIN);

const hasUnknown = (value): boolean => value === UNKNOWN || (isPlain(value) && values(value).some(hasUnknown));

/** Waits for the outputs at any depth. One that is not known becomes `UNKNOWN`. */
export async function resolveDeeply(root: unknown): Promise<Resolved> {
  const sources = new Set<Resource>();
  const waits: Promise<void>[] = [];
  const result: { value?: unknown } = {};
  function copyInto(target: object, key: string | number, value) {
    target[key] = value;
    if (isPlain(value)) {
      target[key] = isArray(value) ? [] : {};
      for (const each of keys(value)) copyInto(target[key], each, value[each]);
    }
    if (typeof value !== "object" || !(value instanceof Output || value instanceof Promise)) return;
    const place = (inner: Resolved) => {
      target[key] = inner.value;
      for (const source of inner.sources) sources.add(source);
    };
    waits.push((value instanceof Output ? value.resolved : value.then(resolveDeeply)).then(place));
  }
  copyInto(result, "value", root);
  await Promise.all(waits);
  return { value: result.value, sources: [...sources] };
}

class Output {
  static isInstance = (value: unknown) => value instanceof Output;

  constructor(readonly resolved: Promise<Resolved>) {
    // Whatever uses it reports the failure.
    resolved.catch(() => undefined);
  }

  apply(convert: (value) => unknown) {
    return new Output(
      this.resolved.then(async ({ value, sources }) => {
        if (value === UNKNOWN) return { value, sources };
        const inner = await output(convert(value)).resolved;
        return { value: inner.value, sources: [...sources, ...inner.sources] };
      }),
    );
  }
}

/** It is unknown as a whole if any part is. */
function output(input: unknown): Output {
  if (input instanceof Output) return input;
  const whole = ({ value, sources }: Resolved) => ({ value: hasUnknown(value) ? UNKNOWN : value, sources });
  return new Output(resolveDeeply(input).then(whole));
}

export interface Registered {
  id?: string;
  outputs: object;
}

export class Resource {
  readonly children: Resource[] = [];
  readonly registered: Promise<Registered>;
  /** As the engine's state has it, such as "Member cluster/w1 in Node". */
  readonly key: string;

  constructor(
    readonly type: string,
    name: string,
    readonly isCustom: boolean,
    props: object,
    readonly options: { parent?: Resource; dependsOn?: unknown; retainOnDelete?: boolean } = {},
  ) {
    const within = options.parent?.type.split(":").at(-1) ?? "Stack";
    this.key = `${type.replace("pulumi-nodejs:dynamic/kubestead:", "")} ${name} in ${within}`;
    options.parent?.children.push(this);
    this.registered = engine.register(this, props);
    Object.assign(this, { urn: new Output(this.registered.then(() => ({ value: this.key, sources: [this] }))) });
    if (!isCustom) return;
    const { isPreview } = engine;
    const outputOf = (read: (registered: Registered) => unknown) =>
      new Output(this.registered.then((registered) => ({ value: read(registered), sources: [this] })));
    for (const key of Object.keys(props))
      this[key] ??= outputOf(({ outputs }) => {
        if (hasUnknown(outputs[key])) return UNKNOWN;
        return outputs[key] ?? (isPreview ? UNKNOWN : undefined);
      });
    Object.assign(this, { id: outputOf(({ id }) => id ?? UNKNOWN) });
  }
}

class CustomResource extends Resource {
  constructor(type: string, name: string, props = {}, options?) {
    super(type, name, true, props, options);
  }
}

class ComponentResource extends Resource {
  constructor(type: string, name: string, _props?, options?) {
    super(type, name, false, {}, options);
  }

  registerOutputs() {}
}

/** Any class of another provider's SDK. Its resources are stored, and do nothing. */
function inert(type: string) {
  class Inert extends CustomResource {
    constructor(name: string, props, options) {
      super(type, name, props, options);
    }
  }
  return new Proxy(Inert, { get: (target, key) => target[key] ?? inert(`${type}.${String(key)}`) });
}

export const STAND_INS = {
  "@pulumi/pulumi": {
    __esModule: true,
    ComponentResource,
    CustomResource,
    Output,
    RunError: class RunError extends Error {},
    output,
    all: output,
    // Providers get secrets as plain values.
    secret: output,
    unsecret: output,
    getProject: () => "kubestead",
    getStack: () => "simulated",
    log: { warn: (message: string) => engine.print(`warning: ${message}`) },
    runtime: { isDryRun: () => engine.isPreview, getStackResource: () => engine },
  },
  "components/sdks.ts": {
    kubernetesSdk: () => inert("kubernetes"),
    commandSdk: () => inert("command"),
  },
};
