// A new default must not touch a running cluster. So a cluster records each default when it first needs it, and takes
// new ones only when its owner raises the Kubernetes minor.
import { isOlderRelease, minorOf } from "../versions";
import { defaultsFor } from "./support";
import { type DefaultReleases, MINORS, PACKAGED, UNRECORDED } from "./table";

export type ReleaseName = keyof DefaultReleases;
export type Releases = Partial<DefaultReleases>;

/** Defaults by `NAME@MINOR`, and by `NAME@MINOR/CONTAINERD` for what comes with containerd. None is ever dropped, so an edit can be taken back. */
export type ReleaseRecord = Record<string, string>;

/** The releases that a bundle has of each program. A program that does not come from the bundle is absent. */
export type Available = Partial<Record<ReleaseName, string[]>>;

export interface ReleaseRequest {
  /** Absent for add-ons on a cluster whose version is not known. */
  kubernetes?: string;
  /** The programs that are in use. */
  used: ReleaseName[];
  /** The releases that the stack file names. */
  pinned: Releases;
  available?: Available;
}

const SETTINGS: Record<Exclude<ReleaseName, "crictl">, string> = {
  containerd: "kubernetes.containerd.version",
  runc: "kubernetes.containerd.runcVersion",
  cniPlugins: "kubernetes.cniPluginsVersion",
  calico: "kubernetes.calico.version",
  cilium: "kubernetes.cilium.version",
  metricsServer: "addons.metricsServer.version",
  dashboard: "addons.dashboard.version",
  localPath: "addons.localPath.version",
  nodeLocalDns: "addons.nodeLocalDns.version",
};

const COMES_WITH_CONTAINERD: ReleaseName[] = ["runc", "crictl"];

const lineOf = (release: string): number => Number(release.split(".")[1]);

/** The release to take next on the way to `goal`. Cilium is upgraded one minor at a time. */
function stepTowards(name: ReleaseName, from: string, goal: string): string {
  if (from !== PACKAGED && !isOlderRelease(from, goal)) return from;
  if (name !== "cilium" || lineOf(goal) - lineOf(from) <= 1) return goal;
  const known = Object.values(MINORS).map(({ defaults }) => defaults.cilium);
  return known.find((each) => lineOf(each) === lineOf(from) + 1) ?? from;
}

/** What it was for the latest minor before this one. */
function earlierDefault(record: ReleaseRecord, name: ReleaseName, minor: number): string | undefined {
  for (let earlier = minor - 1; earlier >= 0; earlier--) {
    const release = record[`${name}@${earlier}`];
    if (release !== undefined) return release;
  }
  return undefined;
}

/** A bundle that lacks the release decides, so that a stack works with a bundle from any kubestead. */
function fromBundle(name: ReleaseName, release: string, available: string[] | undefined): string {
  if (available === undefined || release === PACKAGED || available.includes(release)) return release;
  return available[0] ?? (UNRECORDED[name] === PACKAGED ? PACKAGED : release);
}

/** `isUnrecorded`: the cluster ran before it had a record. */
export function chooseReleases(
  { kubernetes, used, pinned, available = {} }: ReleaseRequest,
  recorded: ReleaseRecord,
  isUnrecorded: boolean,
): { releases: Releases; record: ReleaseRecord } {
  const minor = minorOf(kubernetes ?? "");
  const releases: Releases = {};
  const record = { ...recorded };

  function newDefault(name: ReleaseName): string {
    if (isUnrecorded) return UNRECORDED[name];
    if (COMES_WITH_CONTAINERD.includes(name) && releases.containerd === PACKAGED) return PACKAGED;
    const goal = defaultsFor(kubernetes)[name];
    return stepTowards(name, earlierDefault(record, name, minor) ?? goal, goal);
  }

  // In order: runc and crictl go by the containerd that was chosen.
  for (const name of used) {
    const key = `${name}@${minor}${COMES_WITH_CONTAINERD.includes(name) ? `/${releases.containerd}` : ""}`;
    releases[name] = pinned[name] ?? (record[key] = fromBundle(name, record[key] ?? newDefault(name), available[name]));
  }
  return { releases, record };
}

/** What a new cluster gets. */
export const newReleases = (request: ReleaseRequest): Releases => chooseReleases(request, {}, false).releases;

export function whyNoStep(before: Releases, after: Releases): string | undefined {
  if (before.cilium === undefined || after.cilium === undefined) return undefined;
  if (Math.abs(lineOf(after.cilium) - lineOf(before.cilium)) <= 1) return undefined;
  const next = lineOf(before.cilium) + Math.sign(lineOf(after.cilium) - lineOf(before.cilium));
  return `${SETTINGS.cilium}: ${before.cilium} to ${after.cilium} skips a minor version, which Cilium does not support. Go to 1.${next} first.`;
}

/** The settings that the user has edited are in the preview already. */
export function movedDefaults({ used, pinned }: ReleaseRequest, before: Releases, after: Releases): string[] {
  return used
    .filter((name) => pinned[name] === undefined && before[name] !== undefined && before[name] !== after[name])
    .map((name) => `${name} goes to ${after[name]}${before[name] === PACKAGED ? "" : `, from ${before[name]}`}.`);
}

/** The edits that would bring the cluster to today's defaults. */
export function keptReleases({ kubernetes, pinned }: ReleaseRequest, releases: Releases): string[] {
  return (Object.keys(SETTINGS) as (keyof typeof SETTINGS)[]).flatMap((name) => {
    const kept = releases[name];
    if (kept === undefined || pinned[name] !== undefined) return [];
    // It follows by itself.
    if (name === "runc" && releases.containerd === PACKAGED) return [];
    const next = stepTowards(name, kept, defaultsFor(kubernetes)[name]);
    const has = kept === PACKAGED ? `the hosts' own ${name}` : kept;
    return next === kept
      ? []
      : `${SETTINGS[name]}: the cluster keeps ${has}, and ${next} is newer. Set this to move on`;
  });
}
