// Brings the running nodes of a cluster to a new version or new settings, whatever its distribution.
import { nodePath } from "../../clients/kubernetes/api";
import { report } from "../../clients/progress";
import { isOutOfReach } from "../../clients/ssh/errors";
import type { UpgradeCheck } from "../../model/config/kubernetes";
import { bulleted, UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import { atVersion, type NodeSettings } from "../../model/node-settings";
import { canonical } from "../../model/objects";
import { appliesTo, type Aspect, type AspectName, aspectsOf, kindOfAspect } from "../../model/plan/aspects";
import { serialOf } from "../../model/plan/intent";
import { worstOf } from "../../model/plan/plan";
import * as progress from "../../model/plan/progress";
import {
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
import type { Disruption, Trial } from "../disruption/disruption";
import { distributionOf } from "../distributions";
import type { Distribution, ManagedCluster, NodeChange, Presence, Roll } from "../distributions/distribution";
import { identify, type IdentifiedNode } from "./identify";
import { trialOn } from "./node-probe";
import { settleRemovals } from "./recovery";
import { HOW_TO_GO_ON, upgradeObstacles } from "./upgrade-checks";

export interface RolloutRequest {
  baseline: Baseline;
  /** The settings of the last good run, if they are known. */
  previous?: NodeSettings;
  wanted: Wanted;
  machines: KnownMachine[];
  etcdHosts: KnownMachine[];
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
  private readonly adopted = new Set<string>();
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
    this.findings = {
      behind: baseline.behind,
      hasEncrypted: baseline.hasEncrypted,
      hasMovedEtcd: baseline.hasMovedEtcd,
    };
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
      if (this.edits.length > 0) await settleRemovals(link, machines);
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
      nodes,
      controlPlanes,
      etcdHosts: this.request.etcdHosts,
      adopted: nodes.filter(({ name }) => this.adopted.has(name)),
      previous: this.request.previous ?? this.cluster.settings,
      hasBegun: controlPlanes.some(({ object }) => progress.progressOf(object, baseline).stop === stop.version),
      skippedChecks,
      backupFolder: this.request.backupFolder,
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

  /** The edited aspects that the node has not been given yet. */
  private dueAspects(node: IdentifiedNode): Aspect[] {
    const { baseline, wanted } = this.request;
    if (this.arriving.has(node.machine.name)) return [];
    const done = progress.progressOf(node.object, baseline);
    const isDue = (edit: Edit): boolean =>
      progress.isDue(edit, done, baseline, wanted.serials) || (edit.aspect.name === "version" && this.isBehind(node));
    const planned = { node: node.machine.name, controlPlane: node.controlPlane };
    return this.edits
      .filter(({ aspect }) => !aspect.isDaemonSet && !aspect.hasOwnRolls)
      .filter((edit) => appliesTo(edit.aspect, planned) && isDue(edit))
      .map(({ aspect }) => aspect);
  }

  /** Undefined for a host that cannot be reached and has nothing to do. */
  private async inspect({ name, machine }: IdentifiedNode, isNeeded: boolean): Promise<Presence | undefined> {
    try {
      const presence = await this.distribution.inspect(this.cluster.link, machine);
      if (presence.isAdopted && presence.isMember) this.adopted.add(name);
      return presence;
    } catch (error) {
      if (!isOutOfReach(error)) throw error;
      if (isNeeded) throw new UserError(`${error.message} No node was changed. Repair or remove it first.`);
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
    const aspects = aspectsOf(wanted.snapshot.distribution, [node.machine.name]).filter((aspect) => {
      if (aspect.name === "version") return (due.length > 0 || converges) && lacksVersion;
      return due.some(({ name }) => name === aspect.name) || (lacksSettings && carriesSettings(aspect));
    });
    if (aspects.length === 0) return undefined;

    return { node, presence, aspects: aspects.map(({ name }) => name), loss: worstOf(aspects.map(({ loss }) => loss)) };
  }

  private async recordProgress(node: IdentifiedNode, entries: progress.Progress): Promise<void> {
    const text = progress.formatProgress({ ...progress.progressOf(node.object, this.request.baseline), ...entries });
    await this.cluster.link.api.patch(nodePath(node.name), {
      metadata: { annotations: { [progress.PROGRESS_ANNOTATION]: text } },
    });
  }

  private disruptionFor(cluster: ManagedCluster, change: NodeChange, roll: Roll): Disruption {
    const { node, aspects, loss } = change;
    const record = (state: (name: AspectName) => number | typeof progress.CHANGING): Promise<void> =>
      this.recordProgress(node, {
        ...Object.fromEntries(aspects.map((name) => [name, state(name)])),
        ...(upgrades(change) && { stop: cluster.settings.spec.version }),
      });
    return {
      node,
      loss,
      trial: this.trialOf(cluster, change, roll),
      work: async () => {
        await record(() => progress.CHANGING);
        return this.distribution.apply(cluster, change, roll);
      },
      after: async () => {
        await record((name) => serialOf(this.request.wanted.serials, name) ?? 0);
        if (upgrades(change)) this.findings.behind = this.findings.behind?.filter((name) => name !== node.machine.name);
      },
    };
  }

  private trialOf(cluster: ManagedCluster, change: NodeChange, roll: Roll): Trial | undefined {
    const { node } = change;
    const { previous, wanted } = this.request;
    const probed = aspectsOf(wanted.snapshot.distribution, [node.machine.name])
      .filter(({ name, isProbed }) => isProbed && change.aspects.includes(name))
      .map(({ name }) => name);
    if (probed.length === 0 || this.arriving.has(node.machine.name)) return undefined;
    // Nodes with settings of their own are of one kind if those are the same.
    const own = probed.filter((name) => kindOfAspect(name) !== name).map((name) => wanted.snapshot.aspects[name]);
    const takeBack =
      previous && !upgrades(change) ? () => this.takeBack({ ...change, aspects: probed }, roll, previous) : undefined;
    return { kind: canonical(own), ...trialOn(cluster.link.api, node, cluster.rules.timeoutSeconds, takeBack) };
  }

  /** The node then counts as untouched, whether the edit is corrected or dropped. */
  private async takeBack(change: NodeChange, roll: Roll, previous: NodeSettings): Promise<void> {
    const { distribution, request } = this;
    const { node, loss, aspects } = change;
    const cluster = {
      ...this.cluster,
      settings: distribution.takenBack?.(this.cluster.settings, previous) ?? previous,
    };
    const undoing = {
      ...roll,
      changes: [change],
      edits: roll.edits.filter(({ aspect }) => aspects.includes(aspect.name)),
    };
    const mark = (state?: typeof progress.CHANGING): Promise<void> =>
      this.recordProgress(
        node,
        Object.fromEntries(aspects.map((name) => [name, state ?? serialOf(request.baseline.serials ?? {}, name) ?? 0])),
      );
    report(node.name, "is taken back");
    await mark(progress.CHANGING);
    await distribution.beginRoll?.(cluster, undoing);
    await cluster.disruptor.run({ node, loss, work: () => distribution.apply(cluster, change, undoing), after: mark });
  }
}
