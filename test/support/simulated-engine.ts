// One run of Pulumi's engine: its order, its parallel steps, its previews, its targets and its checkpoints.
import { Semaphore } from "async-mutex";
import { never } from "./simulated-clock";
import { connect, type Registered, resolveDeeply, type Resource } from "./simulated-sdk";

/** Pulumi's default on two cores. */
const PARALLEL_STEPS = 8;
const overTheWire = (value) => JSON.parse(JSON.stringify(value));

export interface Stored {
  id?: string;
  inputs;
  outputs;
  /** By key. Its parent is one. */
  dependencies: string[];
  /** An update failed half-way, so the next run updates it whatever the diff. */
  hasInitErrors?: boolean;
}

export type State = Record<string, Stored>;

export interface EngineOptions {
  isPreview?: boolean;
  /** As `--target`, by key. */
  targets?: (key: string) => boolean;
  targetDependents?: boolean;
}

/** The process that runs the dynamic providers. */
export interface ProviderHost {
  readonly isAlive: boolean;
  providerOf(kind: string);
}

/** A dependency on a component is one on all that is in it. */
const withChildren = (resource: Resource): Resource[] =>
  resource.isCustom ? [resource] : [resource, ...resource.children.flatMap(withChildren)];

export class Engine {
  /** What was done or would be, such as "update Member cluster/w1 in Node". */
  readonly changes: string[] = [];
  readonly isPreview: boolean;
  private readonly errors: string[] = [];
  private readonly declared = new Map<string, Promise<unknown>>();
  private readonly targeted = new Set<string>();
  private readonly skipped = new Set<string>();
  private readonly places = new Semaphore(PARALLEL_STEPS);
  private readonly running = new Set<Promise<unknown>>();
  private stop: () => void;
  private readonly stopped = new Promise<void>((resolve) => (this.stop = resolve));

  /** `state` is the checkpoint, and is changed after each step. */
  constructor(
    private readonly state: State,
    private readonly host: ProviderHost,
    readonly print: (line: string) => void,
    private readonly options: EngineOptions,
  ) {
    this.isPreview = options.isPreview ?? false;
  }

  /** Returns the errors, if the run failed. With no program, it is a destroy. */
  async run(program?: () => void): Promise<string | undefined> {
    connect(this);
    try {
      program?.();
    } catch (error) {
      this.fail(error);
    }
    for (let awaited = 0; awaited < this.declared.size;) {
      awaited = this.declared.size;
      await Promise.race([Promise.all(this.declared.values()), this.stopped]);
    }
    if (this.errors.length === 0) await Promise.race([this.deleteTheRest(), this.stopped]);
    await Promise.allSettled(this.running);
    return this.errors.join("\n") || undefined;
  }

  /** Steps that have begun go on to their end, and no other begins. */
  fail(error: Error): Promise<never> {
    this.errors.push(error.message);
    this.stop();
    return never();
  }

  register(resource: Resource, props: object): Promise<Registered> {
    if (this.declared.has(resource.key)) throw new Error(`Duplicate resource ${resource.key}`);
    const registered = this.prepare(resource, props).catch((error) => this.fail(error));
    this.declared.set(resource.key, registered);
    return registered;
  }

  private async prepare(resource: Resource, props: object): Promise<Registered> {
    const { parent, dependsOn = [] } = resource.options;
    const inputs = await resolveDeeply(props);
    const named = [(await resolveDeeply(dependsOn)).value].flat() as Resource[];
    const awaited = [...named.flatMap(withChildren), ...inputs.sources, ...(parent ? [parent] : [])];
    await Promise.all(awaited.map(({ registered }) => registered));
    const dependencies = [...new Set(awaited.map(({ key }) => key))];
    return this.step(() => this.converge(resource.key, overTheWire(inputs.value), dependencies));
  }

  private step<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.places.runExclusive(async () => {
      if (this.errors.length > 0 || !this.host.isAlive) return undefined;
      try {
        return { result: await work() };
      } catch (error) {
        void this.fail(error);
      }
    });
    this.running.add(done);
    return done.then((outcome) => (outcome ? outcome.result : never()));
  }

  private isTargeted(key: string, dependencies: string[]): boolean {
    const { targets = () => true, targetDependents } = this.options;
    if (targets(key) || (targetDependents && dependencies.some((each) => this.targeted.has(each))))
      this.targeted.add(key);
    return this.targeted.has(key);
  }

  private async converge(key: string, given: object, dependencies: string[]): Promise<Registered> {
    const old = this.state[key];
    if (!this.isTargeted(key, dependencies)) {
      if (old === undefined) this.skipped.add(key);
      return old ?? { outputs: {} };
    }
    const missing = dependencies.find((each) => this.skipped.has(each));
    if (missing !== undefined) throw new Error(`${key} depends on ${missing}, which was not specified in --target.`);
    const provider = this.providerOf(key);
    if (provider === undefined) return this.store(key, { id: key, inputs: given, outputs: given, dependencies });

    const checked = await provider.check(old?.inputs ?? {}, given);
    if (checked.failures.length > 0) throw new Error(checked.failures.map(({ reason }) => reason).join("\n"));
    const { inputs } = checked;
    if (old !== undefined) {
      const { changes } = await provider.diff(old.id, old.outputs, inputs);
      if (!changes && !old.hasInitErrors) return this.store(key, { ...old, inputs, dependencies });
    }
    this.changes.push(`${old ? "update" : "create"} ${key}`);
    if (this.isPreview) return { id: old?.id, outputs: inputs };
    try {
      const made = await (old ? provider.update(old.id, overTheWire(old.outputs), inputs) : provider.create(inputs));
      return this.store(key, { id: old?.id ?? made.id, inputs, outputs: overTheWire(made.outs), dependencies });
    } catch (error) {
      if (error.id !== undefined) {
        const outputs = overTheWire(error.properties);
        this.store(key, { id: error.id, inputs: old?.inputs ?? inputs, outputs, dependencies, hasInitErrors: true });
      }
      throw error;
    }
  }

  private providerOf(key: string) {
    const [kind] = key.split(" ");
    return /^\w+$/.test(kind) ? this.host.providerOf(kind) : undefined;
  }

  private store(key: string, stored: Stored): Stored {
    if (!this.isPreview && this.host.isAlive) this.state[key] = stored;
    return stored;
  }

  private condemned(): string[] {
    const keys = Object.keys(this.state);
    const condemned = new Set(keys.filter((key) => !this.declared.has(key) && (this.options.targets?.(key) ?? true)));
    for (const key of condemned)
      for (const dependent of keys.filter((each) => this.state[each].dependencies.includes(key))) {
        if (condemned.has(dependent) || this.options.targets === undefined) continue;
        if (this.options.targetDependents && !this.declared.has(dependent)) condemned.add(dependent);
        else if (!this.options.targetDependents && !this.targeted.has(dependent))
          void this.fail(new Error(`${dependent} will be destroyed but was not specified in --target.`));
      }
    return [...condemned];
  }

  /** In rounds, from those that have the longest chain of dependencies among the condemned. */
  private async deleteTheRest() {
    const rounds: string[][] = [];
    for (let left = this.condemned(); left.length > 0;) {
      const round = left.filter((key) => !this.state[key].dependencies.some((each) => left.includes(each)));
      if (round.length === 0) throw new Error(`These depend on each other: ${left.join(", ")}`);
      rounds.unshift(round);
      left = left.filter((key) => !round.includes(key));
    }
    for (const round of rounds) await Promise.all(round.map((key) => this.step(() => this.delete(key))));
  }

  private async delete(key: string) {
    const provider = this.providerOf(key);
    if (provider !== undefined) this.changes.push(`delete ${key}`);
    if (this.isPreview) return;
    await provider?.delete(this.state[key].id, overTheWire(this.state[key].outputs));
    if (this.host.isAlive) delete this.state[key];
  }
}
