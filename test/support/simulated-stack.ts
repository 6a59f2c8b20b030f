// Runs the real providers against simulated hosts, in the order and with the checkpoints that Pulumi would.
// Its users must call `useSimulatedTime` and mock node:timers/promises.
import { ApiServer } from "../../clients/kubernetes/api-server";
import { UnreachableError } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { SimulatedCluster } from "../../lab/simulation/cluster";
import { hostSettingsFor } from "../../model/cluster-plan";
import { rulesOf } from "../../model/config/kubernetes";
import { patchingSchema } from "../../model/config/patching";
import { UserError } from "../../model/errors";
import { kubeconfigFor } from "../../model/kubeconfig";
import { marksFor } from "../../model/node-marks";
import { adapt } from "../../providers/dispatch";
import { PROVIDERS } from "../../providers/kinds";
import { planOf } from "./settings";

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
export type Fault = (typeof FAULTS)[number];

export interface Wanted {
  nodes: string[];
  version: string;
  revision?: string;
  maxPods?: number;
  apiTimeoutSeconds?: number;
  containerd?: object;
  sources?: object;
}

const plans = new Map<string, ReturnType<typeof planOf>>();
const never = new Promise<never>(() => undefined);
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const addressOf = (name: string) => `192.168.${name.startsWith("cp") ? 1 : 2}.${20 + Number(name.replace(/\D/g, ""))}`;
let current: SimulatedStack;
let processes = 0;

export function useSimulatedTime() {
  jest.useFakeTimers();
  console.log = console.error = console.warn = (line) => void (current.log += `${line}\n`);
  // The user's name says which run is calling.
  Host.prototype.connect = async function () {
    return { hostKey: this.name };
  };
  Host.prototype.run = function (doing, script) {
    return current.step(this.name, this.access.user, doing.startsWith("reading") ? 0 : 100, (host, halfWay) => {
      try {
        return current.cluster.run(host, script.text, halfWay);
      } catch (error) {
        throw new UserError(`${this.name}: ${doing} failed: ${error.message}`);
      }
    });
  };
  ApiServer.prototype.send = function (request) {
    const isAway = () => Date.now() < current.apiAwayUntil;
    return current.step(this.machine.name, this.machine.ssh.user, 0, (host, halfWay) =>
      halfWay || isAway() ? { status: 503, body: "away" } : current.cluster.answer(host, request),
    );
  };
}

export class SimulatedStack {
  readonly cluster = new SimulatedCluster(kubeconfigFor("c", { server: "https://api" }, "admin", { token: "t" }));
  state: Record<string, { inputs: object; outputs: object }> = {};
  log = "";
  steps = 0;
  apiAwayUntil = 0;
  private fault?: { at: number; kind: Fault; kill(): void; rival(): void };
  private readonly dead = new Set<string>();
  private isInterrupted = false;

  async step(name: string, process: string, ms: number, act) {
    const host = this.cluster.add(name, addressOf(name));
    if (this.dead.has(process)) return never;
    const kind = ++this.steps === this.fault?.at ? this.fault.kind : undefined;
    const die = () => (this.dead.add(process), this.fault.kill(), never);
    if (kind === "killed before") return die();
    if (kind === "Ctrl-C") this.isInterrupted = true;
    if (kind === "rebooting") this.cluster.reboot(host);
    if (kind === "API away") this.apiAwayUntil = Date.now() + 150_000;
    if (kind === "second operator") this.fault.rival();
    if (kind === "hanging" || ms > 0) await sleep(kind === "hanging" ? 60_000 : ms);
    const cut = new UnreachableError(`${name}: the connection was lost.`);
    if (kind === "cut before" || kind === "hanging" || !this.cluster.isUp(host)) throw cut;
    this.cluster.clusterId = process;
    const result = act(host, kind === "failing");
    if (kind === "cut after") throw cut;
    return kind === "killed after" ? die() : result;
  }

  /** Returns the error, if the run failed. */
  async up(wanted: Wanted, fault?: { at: number; kind: Fault }) {
    current = Object.assign(this, { steps: 0, isInterrupted: false });
    const runs: Promise<string | undefined>[] = [];
    const start = (state) =>
      this.apply(wanted, state).then(
        () => undefined,
        (error) => error.message,
      );
    const outcome = new Promise<string | undefined>((resolve) => {
      this.fault = fault && {
        ...fault,
        kill: () => resolve("killed"),
        rival: () => void runs.push(start(structuredClone(this.state))),
      };
      void start(this.state).then((error) => Promise.all(runs).then(() => resolve(error)));
    });
    let isOver = false;
    void outcome.then(() => (isOver = true));
    while (!isOver) await jest.advanceTimersToNextTimerAsync(20);
    const now = Date.now();
    jest.clearAllTimers();
    // By the time that someone runs it again, hosts and the API are back.
    jest.setSystemTime(now + 200_000);
    return outcome;
  }

  private async apply(wanted: Wanted, state: SimulatedStack["state"]) {
    // The providers keep their turns and links by the cluster's id, so a new id is a new process.
    const id = `process-${++processes}-`;
    Object.assign(state, JSON.parse(JSON.stringify(state).replace(/process-\d+-/g, id)));
    const declared = new Set<string>();
    const providerOf = (key: string) => adapt(PROVIDERS[key.split(" ")[0]]);
    const proceed = () => {
      if (this.isInterrupted) throw new Error("interrupted");
    };
    const declare = async (key: string, inputs) => {
      proceed();
      declared.add(key);
      const [provider, old] = [providerOf(key), state[key]];
      const { failures } = await provider.check(old?.inputs ?? {}, inputs);
      if (failures.length > 0) throw new Error(failures[0].reason);
      if (old && !(await provider.diff(id, old.outputs, inputs)).changes) return old.outputs;
      const { outs } = await (old ? provider.update(id, old.outputs, inputs) : provider.create(inputs)).catch(
        (error) => {
          if (error.properties) old.outputs = error.properties;
          throw error;
        },
      );
      state[key] = { inputs, outputs: outs };
      return outs;
    };
    const together = async (work: Promise<unknown>[]) => {
      for (const each of await Promise.allSettled(work)) if (each.status === "rejected") throw each.reason;
    };

    const settings = {
      version: wanted.version,
      cni: "none",
      allowApiDowntime: true,
      kubelet: { maxPods: wanted.maxPods },
      containerd: { config: wanted.containerd },
    };
    const key = JSON.stringify([settings, wanted.sources]);
    const plan = plans.get(key) ?? planOf(settings, wanted.sources);
    plans.set(key, plan);
    const { spec, hostSettings, requirements, kubernetes } = plan;
    const [rules, isControl] = [rulesOf(kubernetes), (name: string) => name.startsWith("cp")];
    const byName = (names: string[], make) => Object.fromEntries(names.map((name) => [name, make(name)]));
    const bare = (name: string) => ({ name, address: addressOf(name), ssh: { host: name, user: id } });
    const hosts = byName(wanted.nodes, (name) => ({ ...bare(name), controlPlane: isControl(name) }));
    const { trust } = await declare("Preflight", { owner: id, hosts, requirements });
    const machines = byName(wanted.nodes, (name) => ({ ...bare(name), trust: trust[name] }));
    const cluster = {
      id,
      controlPlanes: byName(wanted.nodes.filter(isControl), (name) => machines[name]),
      drain: rules.drain,
      maxUnavailable: 1,
      apiTimeoutSeconds: wanted.apiTimeoutSeconds,
    };
    const roleOf = (name: string) => (isControl(name) ? "both" : "worker");
    const shared = (name: string) => ({ machine: machines[name], controlPlane: isControl(name), cluster });

    await together(
      wanted.nodes.map((name) =>
        declare(`HostPreparation ${name}`, { ...shared(name), rules, settings: hostSettingsFor(plan, roleOf(name)) }),
      ),
    );
    await declare("ClusterInit", { cluster, spec, taints: {}, machines, rules, hostSettings, renewBeforeDays: 30 });
    await together(
      wanted.nodes.map((name) =>
        declare(`Member ${name}`, { ...shared(name), spec, marks: marksFor(roleOf(name), { labels: {}, taints: [] }) }),
      ),
    );
    await declare("Readiness", { cluster, machines, expected: { seconds: 60 } });
    if (wanted.revision !== undefined)
      await declare("Patching", {
        cluster,
        machines,
        rules,
        sources: hostSettings.sources,
        patching: patchingSchema.parse({ revision: wanted.revision }),
      });

    for (const kind of ["Member", "HostPreparation"]) {
      proceed();
      const gone = Object.keys(state).filter((key) => key.startsWith(kind) && !declared.has(key));
      await together(
        gone.map((key) =>
          providerOf(key)
            .delete(id, state[key].outputs)
            .then(() => delete state[key]),
        ),
      );
    }
  }
}
