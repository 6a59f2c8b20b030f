// Brings the running nodes of a cluster to a new version or new settings, whatever its distribution.
import { nodePath } from "../../clients/kubernetes/api";
import { report } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import type { UpgradeCheck } from "../../model/config/kubernetes";
import { bulleted, UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import { atVersion } from "../../model/node-settings";
import { appliesTo, type Aspect } from "../../model/plan/aspects";
import { serialOf } from "../../model/plan/intent";
import { worstOf } from "../../model/plan/plan";
import * as progress from "../../model/plan/progress";
import {
  aspectsIn,
  type Baseline,
  compareRosters,
  type Edit,
  editsOf,
  type Findings,
  stopsFor,
  takesStop,
  type Wanted,
} from "../../model/plan/rollout";
import type { Stop } from "../../model/releases/path";
import { isNewer, minorOf } from "../../model/versions";
import { forAll } from "../concurrency";
import { datastoreOf } from "../datastore";
import type { Disruption } from "../disruption/disruption";
import { distributionOf } from "../distributions";
import type { Distribution, ManagedCluster, NodeChange, Presence, Roll } from "../distributions/distribution";
import { identify, type IdentifiedNode } from "./identify";
import { HOW_TO_GO_ON, upgradeObstacles } from "./upgrade-checks";

export interface RolloutRequest {
  baseline: Baseline;
  wanted: Wanted;
  machines: KnownMachine[];
  backupFolder?: string;
  skippedChecks: UpgradeCheck[];
}

const kubeletVersionOf = ({ object }: IdentifiedNode): string => object.status?.nodeInfo?.kubeletVersion ?? "";
const upgrades = ({ aspects }: NodeChange): boolean => aspects.includes("version");

export class Rollout {
  /** For the state, also if the run fails. */
  readonly findings: Findings;
  private readonly distribution: Distribution;
  private readonly edits: Edit[];
  private readonly arriving: Set<string>;
  private readonly stops: Stop[];
  private isUpgradeChecked = false;

  constructor(
    private readonly cluster: ManagedCluster,
    private readonly request: RolloutRequest,
  ) {
    const { baseline, wanted } = request;
    this.distribution = distributionOf(cluster.link.access);
    this.edits = editsOf(baseline, wanted);
    this.stops = stopsFor(baseline, wanted);
    this.arriving = new Set(compareRosters(baseline, wanted).arriving.map(({ node }) => node));
    this.findings = { adopted: baseline.adopted, behind: baseline.behind, hasEncrypted: baseline.hasEncrypted };
  }

  /** `recovers`: an earlier run may have left nodes out. */
  async run(recovers: boolean): Promise<void> {
    const { link, disruptor, settings } = this.cluster;
    const { machines } = this.request;
    if (this.edits.length === 0 && !recovers && !machines.some((machine) => this.isUnseen(machine))) return;

    await disruptor.holdingLease(settings.spec.name, async () => {
      // Nodes that are added in the same edit join afterwards.
      const identifyNodes = async (): Promise<IdentifiedNode[]> =>
        (await identify(link.api, machines, { skipsStrangers: true })).identified;
      let nodes = await identifyNodes();
      let edits = this.edits;
      this.noteVersions(nodes);
      for (const stop of this.stops) {
        const roll = await this.rollFor(stop, nodes, edits);
        if (this.isLast(stop)) await this.roll(stop, roll);
        else if (roll.changes.length > 0) {
          await this.roll(stop, roll);
          nodes = await identifyNodes();
          edits = edits.filter(({ aspect }) => aspect.name === "version");
        }
      }
      await disruptor.recover(nodes.map(({ name }) => name));
    });
  }

  private isLast(stop: Stop): boolean {
    return stop === this.stops.at(-1);
  }

  private async rollFor(stop: Stop, nodes: IdentifiedNode[], edits: Edit[]): Promise<Roll> {
    const { baseline, skippedChecks } = this.request;
    // What an earlier run has done of the path shows in the nodes themselves.
    const isDue = (node: IdentifiedNode): boolean =>
      this.isLast(stop) || (takesStop(node, stop) && minorOf(kubeletVersionOf(node)) < minorOf(stop.version));
    const changes = await forAll(nodes.filter(isDue), (node) => this.changeFor(node, stop));
    const controlPlanes = nodes.filter(({ controlPlane }) => controlPlane);
    return {
      baseline,
      edits,
      changes: changes.filter((change) => change !== undefined),
      controlPlanes,
      hasBegun: controlPlanes.some(({ object }) => progress.progressOf(object, baseline).stop === stop.version),
      skippedChecks,
      findings: this.findings,
    };
  }

  private async roll(stop: Stop, roll: Roll): Promise<void> {
    const { distribution } = this;
    const cluster = { ...this.cluster, settings: atVersion(this.cluster.settings, stop.version) };
    const disruptions = roll.changes.map((change) => this.disruptionFor(cluster, change, roll));
    const isUpgrade = roll.changes.some(upgrades);
    cluster.disruptor.refuseUnplanned(disruptions);
    await distribution.checkRoll(cluster, roll);
    // Once only: a later try would back up a cluster that is half upgraded.
    if (!roll.hasBegun && roll.changes.some((change) => change.node.controlPlane && upgrades(change)))
      await this.prepareStop(stop, roll);
    await distribution.beginRoll?.(cluster, roll);
    await cluster.disruptor.roll(isUpgrade ? `The upgrade to ${stop.version}` : "The change", disruptions);
    await distribution.endRoll?.(cluster, roll);
  }

  private async prepareStop(stop: Stop, { changes, controlPlanes }: Roll): Promise<void> {
    const { link, disruptor, settings } = this.cluster;
    // A worker that is still out would go first, and so get ahead of the control planes.
    await disruptor.recover(changes.filter(({ node }) => !node.controlPlane).map(({ node }) => node.name));
    if (!this.isUpgradeChecked) await this.checkUpgrade(stop, controlPlanes);
    this.isUpgradeChecked = true;
    const place = await datastoreOf(link).snapshot(`before-${stop.version}`, this.request.backupFolder);
    report(settings.spec.name, `has a backup in ${place}`);
  }

  private async checkUpgrade(next: Stop, controlPlanes: IdentifiedNode[]): Promise<void> {
    const { link, settings } = this.cluster;
    const from = controlPlanes.map(kubeletVersionOf).reduce((oldest, each) => (isNewer(oldest, each) ? each : oldest));
    const obstacles = await upgradeObstacles(link, settings, {
      from,
      stops: this.stops.slice(this.stops.indexOf(next)).map(({ version }) => version),
      controlPlanes: controlPlanes.map(({ machine }) => machine),
      skipped: this.request.skippedChecks,
    });
    if (obstacles.length === 0) return;
    const verdict = `The upgrade to ${settings.spec.version} would break things, so the cluster stays at ${from}:`;
    throw new UserError(`${verdict}\n${bulleted(obstacles)}\n${HOW_TO_GO_ON}`);
  }

  /** Whether its host may have been set up by others, and has not been looked at. */
  private isUnseen({ name }: KnownMachine): boolean {
    const { baseline, wanted } = this.request;
    if (!this.arriving.has(name)) return baseline.isUnseen === true;
    return wanted.adopts === true || wanted.snapshot.distribution !== "kubeadm";
  }

  private isBehind({ object }: IdentifiedNode): boolean {
    const running = object.status?.nodeInfo?.kubeletVersion;
    const wanted = this.distribution.kubeletPrefix(this.request.wanted.snapshot.version);
    return running !== undefined && !`${running}.`.startsWith(wanted);
  }

  private noteVersions(nodes: IdentifiedNode[]): void {
    const { baseline, wanted } = this.request;
    // During an upgrade every node is behind, which says nothing should it be taken back.
    if (baseline.snapshot.version !== wanted.snapshot.version) return;
    this.findings.behind = nodes.filter((node) => this.isBehind(node)).map(({ machine }) => machine.name);
  }

  private note(list: "adopted" | "behind", name: string, isListed: boolean): void {
    const others = (this.findings[list] ?? []).filter((each) => each !== name);
    this.findings[list] = isListed ? [...others, name].sort() : others;
  }

  /** The edited aspects that the node has not been given yet. */
  private dueAspects(node: IdentifiedNode): Aspect[] {
    const { baseline, wanted } = this.request;
    if (this.arriving.has(node.machine.name)) return [];
    const done = progress.progressOf(node.object, baseline);
    const isDue = (edit: Edit): boolean =>
      progress.isDue(edit, done, baseline, wanted.serials) || (edit.aspect.name === "version" && this.isBehind(node));
    const planned = { node: node.machine.name, controlPlane: node.controlPlane };
    return this.edits
      .filter((edit) => !edit.aspect.isDaemonSet && appliesTo(edit.aspect, planned) && isDue(edit))
      .map(({ aspect }) => aspect);
  }

  /** Undefined for a host that cannot be reached and has nothing to do. */
  private async inspect({ machine }: IdentifiedNode, isNeeded: boolean): Promise<Presence | undefined> {
    try {
      const presence = await this.distribution.inspect(this.cluster.link, machine);
      this.note("adopted", machine.name, presence.isAdopted === true);
      return presence;
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
      if (isNeeded) throw new UserError(`${error.message} No node was changed. Repair or remove it first.`);
      this.note("adopted", machine.name, this.request.wanted.adopts === true);
      return undefined;
    }
  }

  private async changeFor(node: IdentifiedNode, stop: Stop): Promise<NodeChange | undefined> {
    const { baseline, wanted } = this.request;
    const due = this.dueAspects(node);
    if (due.length === 0 && !this.isUnseen(node.machine)) return undefined;
    const presence = await this.inspect(node, due.length > 0);
    if (!presence?.isMember) return undefined;

    const wantedDigest = this.distribution.settingsDigest?.(this.cluster.settings, node);
    const converges = this.arriving.has(node.machine.name) && wantedDigest !== undefined;
    const lacksSettings = converges && presence.settingsDigest !== wantedDigest;
    const isHalfUpgraded = progress.progressOf(node.object, baseline).version === progress.CHANGING;
    const lacksVersion = !this.isLast(stop) || presence.version !== stop.version || isHalfUpgraded;
    const carriesSettings = ({ name, settings }: Aspect): boolean =>
      settings.includes("sources.registries") || (name === "runtimeEnvironment" && name in wanted.snapshot.aspects);
    const aspects = aspectsIn(wanted).filter((aspect) => {
      if (aspect.name === "version") return (due.length > 0 || converges) && lacksVersion;
      return due.some(({ name }) => name === aspect.name) || (lacksSettings && carriesSettings(aspect));
    });
    if (aspects.length === 0) return undefined;

    const replacesPrograms = presence.isAdopted && aspects.some(({ rewritesHost }) => rewritesHost);
    return {
      node,
      presence,
      aspects: aspects.map(({ name }) => name),
      loss: replacesPrograms ? "pods" : worstOf(aspects.map(({ loss }) => loss)),
    };
  }

  private disruptionFor(cluster: ManagedCluster, change: NodeChange, roll: Roll): Disruption {
    const { node, aspects, loss } = change;
    const { baseline, wanted } = this.request;
    const record = async (isDone: boolean): Promise<void> => {
      const entries = aspects.map((name) => [name, isDone ? (serialOf(wanted.serials, name) ?? 0) : progress.CHANGING]);
      const text = progress.formatProgress({
        ...progress.progressOf(node.object, baseline),
        ...(Object.fromEntries(entries) as progress.Progress),
        ...(upgrades(change) && { stop: cluster.settings.spec.version }),
      });
      const annotations = { [progress.PROGRESS_ANNOTATION]: text };
      await this.cluster.link.api.patch(nodePath(node.name), { metadata: { annotations } });
    };
    return {
      node,
      loss,
      work: async () => {
        await record(false);
        return this.distribution.apply(cluster, change, roll);
      },
      after: async () => {
        await record(true);
        if (loss !== "pods") return;
        this.note("adopted", node.machine.name, false);
        this.note("behind", node.machine.name, false);
      },
    };
  }
}
