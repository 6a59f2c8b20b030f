// What a change of version or settings costs the running nodes of a cluster, of any distribution.
import { FIXED_FLAGS } from "../distributions/k3s-flags";
import { UserError } from "../errors";
import { KUBELET_SKEW, type Stop, stopsOf, whyNoPath } from "../releases/path";
import { UNKNOWN } from "../unknown";
import { minorOf } from "../versions";
import { appliesTo, type Aspect, type AspectName, aspectsOf, AUTHORITIES_SETTING } from "./aspects";
import { etcdHostStep } from "./etcd-hosts";
import type { Snapshot } from "./snapshot";
import { type Serials, serialOf } from "./intent";
import { removalStep } from "./members";
import type { Plan, PlannedNode, Step } from "./plan";
import { etcdHostsIn, isHighlyAvailable, nodesIn, type Roster, stopsApi } from "./roster";

const ENCRYPTION = "kubernetes.encryptSecrets";
const ETCD_MOVE = "kubernetes.moveEtcdToPods";
const LOCAL_PROXY = "kubernetes.endpoint.localProxy";
const OWN_CONTAINERD = "kubernetes.containerd.version";
const MAX_SETTINGS_NAMED = 8;

/** What was seen of the nodes, and makes a change cost them more. */
export interface Findings {
  /** These run another version than the stack file has. */
  behind?: string[];
  /** An API server may have written Secrets with a key that the last good run did not have. */
  hasEncrypted?: boolean;
  /** A member of etcd may have left its service for a static pod. */
  hasMovedEtcd?: boolean;
}

/** What the nodes had after the last good run. */
export interface Baseline extends Findings {
  snapshot: Snapshot;
  roster: Roster;
  /** Absent before the first roll. */
  serials?: Serials;
  /** A run has failed since, so some nodes may have the new settings already. */
  hasFailed?: boolean;
  /** No host has been looked at yet. */
  isUnseen?: boolean;
  /** Any of its nodes may turn out to be running already, with another version or settings. */
  isFounding?: boolean;
}

export interface Wanted {
  snapshot: Snapshot;
  roster: Roster;
  serials: Serials;
  allowApiDowntime: boolean;
  adopts?: boolean;
  /** kubeadm picks the release of etcd, and the steps that lead to it are to be taken. */
  stepsEtcd?: boolean;
}

export interface Edit {
  aspect: Aspect;
  why: string[];
  /** False when it may turn out the same as before, or was only tried and then taken back. */
  isChanged: boolean;
}

function editOf(aspect: Aspect, baseline: Baseline, wanted: Wanted): Edit | undefined {
  const before = baseline.snapshot.aspects[aspect.name] ?? {};
  const after = wanted.snapshot.aspects[aspect.name] ?? {};
  const unknown = Object.keys(after).filter((setting) => after[setting] === UNKNOWN);
  const changed = Object.keys({ ...before, ...after })
    .filter((setting) => before[setting] !== after[setting])
    .filter((setting) => !unknown.some((section) => setting.startsWith(section)));
  if (changed.length > 0) return { aspect, why: changed.sort().slice(0, MAX_SETTINGS_NAMED), isChanged: true };
  if (unknown.length > 0) return { aspect, why: unknown, isChanged: false };

  // Without serials, nothing says which aspect a failed run was about.
  const wasTried =
    serialOf(baseline.serials ?? {}, aspect.name) !== serialOf(wanted.serials, aspect.name) ||
    (baseline.hasFailed && baseline.serials === undefined);
  return wasTried ? { aspect, why: ["an unfinished edit is taken back"], isChanged: false } : undefined;
}

const aspectsIn = ({ snapshot, roster }: Wanted): Aspect[] =>
  aspectsOf(
    snapshot.distribution,
    nodesIn(roster).map(({ node }) => node),
  );

export function editsOf(baseline: Baseline, wanted: Wanted): Edit[] {
  // A new node joins with its own settings.
  const old = new Set(nodesIn(baseline.roster).map(({ node }) => node));
  const aspects = aspectsIn(wanted).filter(({ on }) => typeof on !== "object" || old.has(on.node));
  return aspects.flatMap((aspect) => editOf(aspect, baseline, wanted) ?? []);
}

const has = ({ aspects }: Snapshot, aspect: AspectName, setting: string): boolean =>
  aspects[aspect]?.[setting] !== undefined;

export const encrypts = (snapshot: Snapshot): boolean => has(snapshot, "controlPlane", ENCRYPTION);

const hasEtcdOutside = (snapshot: Snapshot): boolean => has(snapshot, "etcd", ETCD_MOVE);

export const ETCD_MOVE_BEGUN = `${ETCD_MOVE} cannot be turned off: etcd has begun to move into static pods. Set it again, and let \`pulumi up\` finish.`;

export const ENCRYPTION_BEGUN = `${ENCRYPTION} cannot be turned off: some Secrets may be encrypted already. Set it again, and let \`pulumi up\` finish.`;

export const downtimeRefusal = ({ distribution }: Pick<Snapshot, "distribution">): string =>
  "With fewer than three control planes, this stops the API for a while. " +
  `Set ${distribution === "kubeadm" ? "kubernetes" : distribution}.allowApiDowntime to allow it.`;

function* refusalsOf(baseline: Baseline, wanted: Wanted, edits: Edit[]): Generator<string> {
  const before = baseline.snapshot;
  const after = wanted.snapshot;
  const noUpgrade = whyNoPath(after.distribution, before.version, after.version);
  if (noUpgrade !== undefined) yield `${Object.keys(after.aspects.version ?? {}).join()}: ${noUpgrade}`;
  // Nodes leave last, and are not upgraded before that.
  const minors = minorOf(after.version) - minorOf(before.version);
  const { leaving, arriving } = compareRosters(baseline, wanted);
  // No node joins while an API server is older than it. One that has died during the upgrade is no obstacle.
  const controlPlaneSkew = arriving.length > 0 && !baseline.hasFailed ? 0 : 1;
  const stranded = leaving.filter(({ controlPlane }) => minors > (controlPlane ? controlPlaneSkew : KUBELET_SKEW));
  if (stranded.length > 0)
    yield `Until it has left, ${stranded.map(({ node }) => node).join(" or ")} would run a version too old for ${after.version}. Remove nodes in one \`pulumi up\`, and upgrade in the next.`;
  if (encrypts(before) && !encrypts(after))
    yield `${ENCRYPTION}, once it is on, cannot be changed on a running cluster. Put the old value back.`;
  else if (baseline.hasEncrypted && !encrypts(after)) yield ENCRYPTION_BEGUN;
  if (hasEtcdOutside(after) && (!hasEtcdOutside(before) || baseline.hasMovedEtcd)) yield ETCD_MOVE_BEGUN;
  if ((after.authorityRevision ?? 0) < (before.authorityRevision ?? 0))
    yield `${AUTHORITIES_SETTING} cannot be lowered, since the old CAs are gone. Put the old value back.`;
  if (has(before, "runtime", OWN_CONTAINERD) && !has(after, "runtime", OWN_CONTAINERD))
    yield `${OWN_CONTAINERD} cannot go back to the distribution's package on a running cluster. Put the old value back.`;
  // One that is new in the file may be what an adopted cluster has had all along. The servers are asked about that.
  for (const setting of FIXED_FLAGS.map((flag) => `k3s.server.${flag}`).filter((each) =>
    has(before, "controlPlane", each),
  ))
    if (before.aspects.controlPlane?.[setting] !== after.aspects.controlPlane?.[setting] && !baseline.isFounding)
      yield `${setting} cannot be changed on a running cluster. Put the old value back.`;

  // k3s is back from a plain restart within seconds.
  const needsConsent = ({ aspect, isChanged }: Edit): boolean =>
    isChanged && aspect.restartsApi === true && (after.distribution === "kubeadm" || aspect.name === "version");
  if (!isHighlyAvailable(baseline.roster) && !wanted.allowApiDowntime && edits.some(needsConsent))
    yield downtimeRefusal(after);
}

/** The first change that reaches a node which is out of step brings it into step, and that takes a drain. */
function withCatchingUp(step: Step, aspect: Aspect, baseline: Baseline): Step[] {
  if (aspect.isDaemonSet || aspect.hasOwnRolls || aspect.name === "version") return [step];
  if (baseline.behind?.includes(step.node)) {
    const effect = "it is upgraded, since it runs another version than the stack file has";
    return [{ ...step, loss: "pods", effect, stopsApi: stopsApi(step, baseline.roster) }];
  }
  return [step];
}

function stepsOf(node: PlannedNode, edit: Edit, { version }: Stop, baseline: Baseline): Step[] {
  const { aspect, why, isChanged } = edit;
  if (!appliesTo(aspect, node)) return [];
  const isDoubtful = why.every((setting) => aspect.mayRestartNothing?.test(setting));
  const step: Step = {
    ...node,
    stage: "settings",
    loss: aspect.loss,
    effect: aspect.name === "version" && isChanged ? `it is upgraded to ${version}` : aspect.effect,
    why,
    // Not every setting of a pod network is one of its agent's.
    certain: isChanged && !isDoubtful && !baseline.hasFailed && aspect.name !== "podNetwork",
    stopsApi: aspect.restartsApi && stopsApi(node, baseline.roster),
  };
  return withCatchingUp(step, aspect, baseline);
}

/** There is always one, even if the version stays. */
export const stopsFor = (baseline: Baseline, { snapshot, stepsEtcd = false }: Wanted): Stop[] =>
  stopsOf(snapshot.distribution, baseline.snapshot.version, snapshot.version, stepsEtcd);

export const takesStop = ({ controlPlane }: { controlPlane: boolean }, stop: Stop): boolean =>
  controlPlane || stop.withWorkers;

const etcdStep = (node: PlannedNode, { etcdFirst, version }: Stop, baseline: Baseline): Step => ({
  ...node,
  stage: "settings",
  loss: "services",
  effect: `etcd goes to ${etcdFirst} if it is older, as that of ${version} asks`,
  why: ["kubernetes.version"],
  certain: false,
  stopsApi: stopsApi(node, baseline.roster),
});

/** A node gets all other edits at the first stop that it takes. */
function stepsOnPath(nodes: PlannedNode[], edits: Edit[], baseline: Baseline, wanted: Wanted): Step[] {
  const stops = stopsFor(baseline, wanted);
  return stops.flatMap((stop) => {
    const members = stop.etcdFirst === undefined ? [] : nodes.filter(({ controlPlane }) => controlPlane);
    const ofNodes = nodes
      .filter((node) => takesStop(node, stop))
      .flatMap((node) => {
        const isFirst = stop === stops.find((each) => takesStop(node, each));
        const due = edits.filter(({ aspect }) => isFirst || aspect.name === "version");
        return due.flatMap((edit) => stepsOf(node, edit, stop, baseline));
      });
    if (wanted.roster.etcdHosts === undefined)
      return [...members.map((node) => etcdStep(node, stop, baseline)), ...ofNodes];
    const upgrade = edits.find(({ aspect }) => aspect.name === "version");
    const effect = `its member of etcd restarts, if Kubernetes ${stop.version} comes with a later release`;
    const ofEtcdHosts = etcdHostsIn(wanted.roster).flatMap((host) =>
      upgrade ? etcdHostStep(host, { loss: "services", effect, why: upgrade.why, certain: false }) : [],
    );
    return [...ofEtcdHosts, ...ofNodes];
  });
}

/** A host that runs k3s or MicroK8s already is adopted, and then given the stack file's version and settings. */
const adoptionStep = (node: PlannedNode, { snapshot, roster }: Wanted): Step => ({
  ...node,
  stage: "settings",
  loss: "pods",
  effect: `if its host runs ${snapshot.distribution} already, it gets the stack file's version and settings`,
  why: ["it is new in the stack file"],
  certain: false,
  stopsApi: stopsApi(node, roster),
});

/** The nodes of the stack file, by whether the last good run had them, and those that it no longer has. */
export function compareRosters(
  baseline: Baseline,
  wanted: Wanted,
): Record<"staying" | "arriving" | "leaving", PlannedNode[]> {
  const before = baseline.isFounding ? [] : nodesIn(baseline.roster);
  const after = nodesIn(wanted.roster);
  const oldNames = new Set(before.map(({ node }) => node));
  const newNames = new Set(after.map(({ node }) => node));
  return {
    staying: after.filter(({ node }) => oldNames.has(node)),
    arriving: after.filter(({ node }) => !oldNames.has(node)),
    leaving: before.filter(({ node }) => !newNames.has(node)),
  };
}

/** It throws for an edit that cannot be made to a running cluster. */
export function planRollout(baseline: Baseline, wanted: Wanted): Plan {
  const edits = editsOf(baseline, wanted);
  const refusals = [...refusalsOf(baseline, wanted, edits)];
  if (refusals.length > 0) throw new UserError(refusals.join("\n"));

  const before = baseline.snapshot;
  const after = wanted.snapshot;
  const { staying, arriving, leaving } = compareRosters(baseline, wanted);
  const steps = [
    ...stepsOnPath(staying, edits, baseline, wanted),
    ...(after.distribution === "kubeadm" ? [] : arriving.map((node) => adoptionStep(node, wanted))),
    ...leaving.map(removalStep),
  ];
  const irreversible = [
    before.version !== after.version && `Kubernetes cannot go back from ${after.version} to ${before.version}.`,
    encrypts(after) && !encrypts(before) && `${ENCRYPTION} cannot be turned off again.`,
    before.authorityRevision !== after.authorityRevision &&
      "Every kubeconfig with a certificate from the old CA is refused from then on.",
    has(after, "endpoint", LOCAL_PROXY) &&
      !has(before, "endpoint", LOCAL_PROXY) &&
      `${LOCAL_PROXY} cannot be taken out again.`,
    hasEtcdOutside(before) && !hasEtcdOutside(after) && "etcd cannot go back from static pods to the hosts' service.",
  ];
  const path = stopsFor(baseline, wanted).map(({ version }) => version);
  return {
    steps,
    irreversible: irreversible.filter((sentence) => sentence !== false),
    notes:
      path.length > 1
        ? [`The upgrade goes from ${before.version} to ${path.join(", then ")}, with a backup before each.`]
        : undefined,
  };
}
