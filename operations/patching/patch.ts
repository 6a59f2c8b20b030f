import { nodePath } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { report, step, warn } from "../../clients/progress";
import type { DisruptionRules } from "../../model/config/kubernetes";
import type { PatchingConfig } from "../../model/config/patching";
import { UserError } from "../../model/errors";
import type { Node } from "../../model/kubernetes-objects";
import type { KnownMachine, OtherMachine } from "../../model/machine";
import {
  describeIdle,
  describeOutcome,
  mergedChanges,
  type PackageChange,
  type PatchOutcome,
  type Updates,
} from "../../model/patching/updates";
import { whyClosed } from "../../model/patching/window";
import { HIGHLY_AVAILABLE } from "../../model/plan/plan";
import type { PatchSource } from "../../model/os/family";
import { downloadScript, userCommand } from "../../model/scripts/patch";
import { forAll } from "../concurrency";
import { identify, type IdentifiedNode } from "../cluster/identify";
import type { Disruption, ExpectedStatus } from "../disruption/disruption";
import type { Disruptor } from "../disruption/disruptor";
import { installUpdates, pendingUpdates, runOn } from "./packages";
import { type Entry, RunHistory } from "./history";
import { patchOther } from "./others";
import { bootMarkOf, reboot } from "./reboot";

/** On the Node, so that a killed run's work is neither lost from the report nor done twice. */
const PROGRESS = "kubestead/patching";

interface Progress {
  version: 1;
  revision: string;
  /** From before the node was taken out. Absent once it is done. */
  bootMark?: string;
  packages?: PackageChange[];
  /** It is done but for a reboot that was not allowed. */
  isRebootDue?: boolean;
}

export interface PatchRequest extends Pick<PatchSource, "sources" | "ownsRuntime" | "bundleId"> {
  machines: Record<string, KnownMachine>;
  /** They follow the nodes, in this order. */
  others?: OtherMachine[];
  /** The `Intent`'s serial of the revision. It rises also when a revision is taken back. */
  serial?: number;
  patching: PatchingConfig;
  rules: DisruptionRules;
}

interface PatchedNode extends IdentifiedNode {
  updates: Updates;
  progress: Progress | undefined;
  started: number;
  /** Its key in the history. */
  time: string;
  outcome: PatchOutcome;
}

const progressOf = ({ metadata }: Node): Progress | undefined =>
  (JSON.parse(metadata.annotations?.[PROGRESS] ?? "null") as Progress | null) ?? undefined;

const uncheckedIn = ({ coverage }: Updates): number | undefined => coverage?.unchecked.length || undefined;

function finishedEntry({ time, machine, outcome: { packages, rebooted, rebootDue } }: PatchedNode): Entry {
  return { time, node: machine.name, packages, rebooted, rebootDue, isFinished: true };
}

/** One run of patching, over all nodes. */
export class Patching {
  private readonly source: PatchSource;
  private controlPlanes = 0;
  private history!: RunHistory;

  constructor(
    private readonly link: ClusterLink,
    private readonly disruptor: Disruptor,
    private readonly request: PatchRequest,
  ) {
    this.source = { ...request, ...request.patching };
  }

  run(): Promise<Record<string, PatchOutcome>> {
    const { disruptor } = this;
    const { machines, patching, bundleId, serial } = this.request;
    return disruptor.holdingLease("patching", async () => {
      const { identified, controlPlanes } = await identify(this.link.api, Object.values(machines));
      this.controlPlanes = controlPlanes;
      this.history = await RunHistory.open(this.link.api, { revision: patching.revision, bundle: bundleId }, serial);
      const targets = await step("patching", "looking for updates", () =>
        forAll(identified, async (each): Promise<PatchedNode> => {
          const updates = await pendingUpdates(each.machine, this.sourceFor(each));
          const outcome = {
            packages: [],
            rebooted: false,
            rebootDue: updates.reboot,
            unchecked: uncheckedIn(updates),
            seconds: 0,
          };
          const time = new Date().toISOString();
          return { ...each, updates, outcome, progress: progressOf(each.object), started: 0, time };
        }),
      );
      for (const { name, controlPlane } of identified)
        if (this.link.access.distribution === "microk8s" && this.wouldStopApi(controlPlane))
          warn(name, "its MicroK8s snap is not refreshed, since that stops the API. Set allowApiDowntime to allow it.");
      const leftOut = await disruptor.leftOut();
      const due = targets.filter((target) => this.isDue(target) || leftOut.includes(target.name));
      const idle = targets.filter((target) => !due.includes(target));
      const unrecorded = idle.filter(({ machine }) => this.history.lastOf(machine.name) === undefined);
      await this.history.write(unrecorded.map(finishedEntry));
      await disruptor.roll(
        "Patching",
        due.map((target) => this.disruptionFor(target)),
      );
      for (const { name, outcome, updates } of idle)
        report(name, outcome.rebootDue ? this.whyNotRebooted(outcome) : describeIdle(updates, patching.securityOnly));
      const outcomes = targets.map(({ machine, outcome }) => [machine.name, outcome] as const);
      return Object.fromEntries([...outcomes, ...(await this.patchOthers())]);
    });
  }

  /** One at a time and last, since the nodes may need one of them to be reached or to get their packages. */
  private async patchOthers(): Promise<(readonly [string, PatchOutcome])[]> {
    const { others = [], patching, rules } = this.request;
    const context = { source: this.source, patching, history: this.history, rebootSeconds: rules.timeoutSeconds };
    const outcomes = [];
    for (const other of others) outcomes.push([other.name, await patchOther(other, context)] as const);
    return outcomes;
  }

  private wouldStopApi(controlPlane: boolean): boolean {
    return controlPlane && this.controlPlanes < HIGHLY_AVAILABLE && !this.request.rules.allowApiDowntime;
  }

  /** A refresh of MicroK8s restarts a control plane's API server. */
  private sourceFor({ controlPlane }: IdentifiedNode): PatchSource {
    if (this.link.access.distribution !== "microk8s") return this.source;
    const isHeld = this.source.hold.includes("microk8s") || this.wouldStopApi(controlPlane);
    return { ...this.source, snap: isHeld ? "hold" : "refresh" };
  }

  private disruptionFor(target: PatchedNode): Disruption {
    const { evictReplicas, podSelector } = this.request.patching;
    return {
      node: target,
      loss: "pods",
      eviction: evictReplicas,
      podSelector,
      before: (earlier) => this.begin(target, earlier !== undefined),
      work: () => this.change(target),
      after: () => this.finish(target),
    };
  }

  private isUnfinished({ progress }: PatchedNode): boolean {
    return progress?.revision === this.request.patching.revision && progress.bootMark !== undefined;
  }

  private whyNotRebooted(outcome: PatchOutcome): string {
    const isHeldBack = outcome.rebootDue && !outcome.rebooted && this.request.patching.reboot !== "never";
    return `${describeOutcome(outcome)}${isHeldBack ? ". That stops the API: set allowApiDowntime to allow it" : ""}`;
  }

  private wantsReboot({ controlPlane, updates, progress }: PatchedNode): boolean {
    const { patching } = this.request;
    if (patching.reboot === "never" || this.wouldStopApi(controlPlane)) return false;
    const isDone = progress?.revision === patching.revision && progress.bootMark === undefined && !progress.isRebootDue;
    return !isDone && (patching.reboot === "always" || updates.reboot !== undefined);
  }

  private isDue(target: PatchedNode): boolean {
    const { packages, isInterrupted } = target.updates;
    return packages.length > 0 || isInterrupted || this.wantsReboot(target) || this.isUnfinished(target);
  }

  private async begin(target: PatchedNode, isOut: boolean): Promise<void> {
    const { name, machine, updates, progress } = target;
    const { window, beforeDrain } = this.request.patching;
    // A node that is out is brought back at any hour.
    const closed = window && !isOut && whyClosed(window, new Date());
    if (closed) throw new UserError(`${name}: not started, since ${closed}.`);
    target.started = Date.now();
    if (updates.packages.length > 0 && !updates.isInterrupted)
      await step(name, "downloading updates", () =>
        runOn(machine, this.source, "downloading updates", downloadScript(this.source)),
      );
    await this.runCommands(target, "beforeDrain", beforeDrain);

    const earlier = isOut || this.isUnfinished(target) ? progress : undefined;
    const packages = mergedChanges(earlier?.packages ?? [], updates.packages);
    const last = this.history.lastOf(machine.name);
    const isResumed = last !== undefined && (!last.isFinished || this.isUnfinished(target));
    target.time = isResumed ? last.time : new Date(target.started).toISOString();
    await this.record(target, { bootMark: earlier?.bootMark ?? (await bootMarkOf(machine)), packages });
    await this.history.write([{ time: target.time, node: machine.name, packages, rebooted: false, isFinished: false }]);
  }

  private async change(target: PatchedNode): Promise<ExpectedStatus> {
    const { name, machine } = target;
    const { patching, rules } = this.request;
    const installs = target.updates.packages.length > 0 || target.updates.isInterrupted;
    if (installs) target.updates = await installUpdates(machine, this.sourceFor(target), name);
    const hasRebooted = async (): Promise<boolean> => (await bootMarkOf(machine)) !== target.progress?.bootMark;
    if (this.wantsReboot(target) && (installs || !(await hasRebooted()))) {
      await this.disruptor.awaitSpareVote(target);
      await reboot(machine, rules.timeoutSeconds);
    }
    const rebooted = await hasRebooted();
    if (rebooted) await this.runCommands(target, "afterReboot", patching.afterReboot);
    const rebootDue = rebooted ? undefined : target.updates.reboot;
    target.outcome = {
      packages: target.progress?.packages ?? [],
      rebooted,
      rebootDue,
      unchecked: uncheckedIn(target.updates),
      seconds: 0,
    };
    return rebooted ? { bootID: (await bootMarkOf(machine)).split(" ")[0] } : {};
  }

  private async finish(target: PatchedNode): Promise<void> {
    await this.history.write([finishedEntry(target)]);
    await this.record(target, { isRebootDue: target.outcome.rebootDue !== undefined });
    target.outcome.seconds = Math.round((Date.now() - target.started) / 1000);
    report(target.name, this.whyNotRebooted(target.outcome));
  }

  private async runCommands({ name, machine }: PatchedNode, setting: string, commands: string[]): Promise<void> {
    for (const [index, command] of commands.entries())
      await runOn(machine, this.source, `patching.${setting}[${index}]`, userCommand(command, name));
  }

  private async record(target: PatchedNode, progress: Omit<Progress, "version" | "revision">): Promise<void> {
    target.progress = { version: 1, revision: this.request.patching.revision, ...progress };
    const annotations = { [PROGRESS]: JSON.stringify(target.progress) };
    await this.link.api.patch(nodePath(target.name), { metadata: { annotations } });
  }
}
