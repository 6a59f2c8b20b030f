// A stack file, its state and its machines. It runs the real program and providers against the simulation.
import { SimulatedCluster } from "../../lab/simulation/cluster";
import type { SimulatedHost } from "../../lab/simulation/host";
import { SimulatedHypervisor } from "../../lab/simulation/hypervisor";
import { planLayout } from "../../model/layout/layout";
import { isTree, mapValues } from "../../model/objects";
import { Clock, clock, never, useClock } from "./simulated-clock";
import { Engine, type EngineOptions, type State } from "./simulated-engine";
import { SimulatedProcess } from "./simulated-process";
import { ProviderHost } from "./simulated-provider-host";
import { STAND_INS } from "./simulated-sdk";

export const FAULTS = [
  "killed before",
  "killed after",
  "Ctrl-C",
  "cut before",
  "cut after",
  "hanging",
  "failing",
  "rebooting",
  "API away",
  "second operator",
] as const;

export interface Fault {
  /** The number of the step that it strikes, or the first step that matches "HOST: WHAT". */
  at: number | RegExp;
  /** "asleep" cuts the run off from the API for long enough that a second operator takes the Lease. */
  kind: (typeof FAULTS)[number] | "asleep";
}

export interface RunOptions extends EngineOptions {
  fault?: Fault;
}

export interface Outcome {
  /** Set if the run failed. */
  error?: string;
  printed: string[];
  changes: string[];
  /** Each script, API request and virsh command, as "HOST: WHAT". */
  steps: string[];
}

/** By the time that someone runs it again, hosts and the API are back. */
const PAUSE_BETWEEN_RUNS_MS = 200_000;
const program = new SimulatedProcess(console.log, { ...STAND_INS });

/** A secret in a stack file is written `{ secure: TEXT }`. */
function decrypted(value) {
  if (Array.isArray(value)) return value.map(decrypted);
  if (!isTree(value)) return value;
  return "secure" in value ? value.secure : mapValues(value, decrypted);
}

/** In place of a stack file, a function is a program that is given the components. */
function declareCluster(file: object) {
  if (typeof file === "function") return void file(program.load("components/index.ts"));
  const written = JSON.parse(JSON.stringify(file));
  const secretSettings = JSON.stringify(file).includes('"secure":');
  const { Cluster } = program.load("components/cluster.ts");
  new Cluster("cluster", { settings: decrypted(written), secretSettings, written });
}

/** None for a file that is not valid, which the run itself is to find. */
function plannedNodes(file: object) {
  try {
    return planLayout(decrypted(file)).nodes;
  } catch {
    return [];
  }
}

function deepCopy(value, copies = new Map()) {
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  if (value instanceof Set) return new Set(value);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, deepCopy(item, copies)]));
  const copy = Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
  copies.set(value, copy);
  for (const key of Object.keys(value)) copy[key] = deepCopy(value[key], copies);
  return copy;
}

interface Run {
  outcome: Outcome;
  fault?: Fault;
  apiAwayUntil: number;
  sleeper?: ProviderHost;
  interrupt(): void;
  startRival(): void;
  onKill(): void;
}

export class SimulatedStack {
  private readonly clock = new Clock();
  readonly cluster = new SimulatedCluster("the cluster's CA", this.clock);
  private readonly hypervisors = new Map<string, SimulatedHypervisor>();
  state: State = {};
  /** All that its runs have printed. */
  log = "";
  private current?: Run;

  /** A copy with its own machines and state, which is far cheaper than building another. */
  clone(): SimulatedStack {
    const copy = deepCopy({ ...this, state: undefined });
    return Object.assign(Object.create(SimulatedStack.prototype), copy, { state: { ...this.state } });
  }

  preview(file: object, options: RunOptions = {}) {
    return this.run(file, { ...options, isPreview: true });
  }

  up(file: object, options: RunOptions = {}) {
    return this.run(file, options);
  }

  destroy(options: RunOptions = {}) {
    this.cluster.isEnding = options.targets === undefined;
    return this.run(undefined, options);
  }

  hypervisorAt(uri = "qemu:///system"): SimulatedHypervisor {
    const host = new URL(uri).hostname || "localhost";
    if (!this.hypervisors.has(host)) this.hypervisors.set(host, new SimulatedHypervisor(this.cluster));
    return this.hypervisors.get(host);
  }

  wait(ms: number) {
    this.clock.now += ms;
  }

  /** Counts a step, and returns the fault that strikes it. Those that do not concern the step itself happen here. */
  strike(host: SimulatedHost | undefined, what: string, caller: ProviderHost): Fault["kind"] | undefined {
    const run = this.current;
    const step = `${host?.name ?? "hypervisor"}: ${what}`;
    const number = run.outcome.steps.push(step);
    const { at, kind } = run.fault ?? {};
    if (!(at instanceof RegExp ? at.test(step) : at === number)) return undefined;
    run.fault = undefined;
    if (kind === "Ctrl-C") run.interrupt();
    if (kind === "rebooting" && host) this.cluster.crash(host);
    if (kind === "API away" || kind === "asleep") run.apiAwayUntil = clock.now + (kind === "asleep" ? 60_000 : 150_000);
    if (kind === "asleep") run.sleeper = caller;
    if (kind === "second operator" || kind === "asleep") run.startRival();
    return kind;
  }

  isCutOff(caller: ProviderHost): boolean {
    const { apiAwayUntil, sleeper = caller } = this.current;
    return clock.now < apiAwayUntil && sleeper === caller;
  }

  kill(process: ProviderHost): Promise<never> {
    process.end();
    this.current.onKill();
    return never();
  }

  private meetHosts(file) {
    const rules = file.kubernetes ?? file.k3s ?? file.microk8s ?? file.existing;
    const workers = file.hosts?.nodes.filter(({ role }) => role === "worker").length ?? file.pools?.worker?.count;
    const allowed = rules?.maxUnavailable ?? 1;
    this.cluster.maxUnavailable = typeof allowed === "number" ? allowed : (parseInt(allowed) * workers) / 100;
    for (const { name, address, secondAddress } of file.hosts?.nodes ?? [])
      this.cluster.add(name, address).secondAddress ??= secondAddress;
    // A simulated guest reads no cloud-init disk.
    if (file.libvirt?.network.secondCidr === undefined) return;
    for (const { name, secondAddress } of plannedNodes(file))
      this.cluster.add(name, "").secondAddress ??= secondAddress;
  }

  private async run(file: object | undefined, options: RunOptions): Promise<Outcome> {
    const outcome: Outcome = { printed: [], changes: [], steps: [] };
    const print = (line: string) => void outcome.printed.push(...line.split("\n"));
    const processes: ProviderHost[] = [];
    const rivals: Promise<unknown>[] = [];
    const start = (state: State) => {
      const host = new ProviderHost(this, print, options.isPreview ?? false);
      const engine = new Engine(state, host, print, options);
      processes.push(host);
      return { engine, ended: engine.run(file && (() => declareCluster(file))).finally(() => host.end()) };
    };

    // An operator whose run has failed is the one who runs it again.
    const runRival = async (state: State) => {
      const error = await start(state).ended;
      if (error === undefined) return;
      print(`the second operator's run failed: ${error}`);
      this.state = state;
    };

    useClock(this.clock);
    if (file !== undefined) this.meetHosts(file);
    const { engine, ended } = start(this.state);
    const killed = new Promise<string>((resolve) => {
      this.current = {
        outcome,
        fault: options.fault,
        apiAwayUntil: 0,
        interrupt: () => void engine.fail(new Error("interrupted")),
        startRival: () => void rivals.push(runRival({ ...this.state })),
        onKill: () => resolve("killed"),
      };
    });
    const finished = ended.then((error) => Promise.all(rivals).then(() => error));
    try {
      outcome.error = await clock.runUntilSettled(Promise.race([finished, killed]));
    } finally {
      for (const process of processes) process.end();
      this.current = undefined;
    }
    if (!options.isPreview) this.wait(PAUSE_BETWEEN_RUNS_MS);
    this.log += `${[...outcome.printed, outcome.error ?? ""].join("\n")}\n`;
    return { ...outcome, changes: engine.changes };
  }
}
