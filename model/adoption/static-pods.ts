// Where a control plane's static pods differ from those that kubeadm would write. Its first change would undo that.
import { isTree, type Tree, valueAt } from "../objects";
import { type Flags, flagsIn } from "./survey";
import { isSame } from "./trees";

/** The section of the ClusterConfiguration that each is made from. */
export const SECTIONS: Record<string, string[]> = {
  "kube-apiserver": ["apiServer"],
  "kube-controller-manager": ["controllerManager"],
  "kube-scheduler": ["scheduler"],
  etcd: ["etcd", "local"],
};

export interface Mount {
  name: string;
  hostPath: string;
  mountPath: string;
  readOnly: boolean;
}

/** What the running pod has, and the rendered one lacks. */
export interface PodDifference {
  pod: string;
  flags: Flags;
  /** Only the rendered one has these. */
  addedFlags: string[];
  mounts: Mount[];
  /** The container's other fields. */
  container: Tree;
}

/** These are of one moment or one member, and kubeadm knows them better. */
const PER_MEMBER_FLAGS = /^(apiserver-count|initial-cluster(-state)?|etcd-(servers|cafile|certfile|keyfile))$/;
/** kubeadm mounts whichever of these the host has. */
const SYSTEM_FOLDERS = /ca-certificates$|^\/etc\/(pki|ssl\/certs)/;
const CONTAINER_FIELDS = ["resources", "env"];

const listAt = (tree: unknown, ...path: string[]): Tree[] => [valueAt(tree, path)].flat().filter(isTree);
const containerOf = (pod: Tree): Tree => listAt(pod, "spec", "containers")[0] ?? {};

export function flagsOf(pod: Tree): Flags {
  const { command, args } = containerOf(pod);
  return flagsIn([command, args].flat().filter((word) => typeof word === "string"));
}

function mountsOf(pod: Tree): Mount[] {
  return listAt(containerOf(pod), "volumeMounts").flatMap(({ name, mountPath, readOnly }) => {
    const hostPath = valueAt(
      listAt(pod, "spec", "volumes").find((volume) => volume.name === name),
      ["hostPath", "path"],
    );
    if (typeof hostPath !== "string" || SYSTEM_FOLDERS.test(hostPath)) return [];
    return [{ name: String(name), hostPath, mountPath: String(mountPath), readOnly: readOnly === true }];
  });
}

export function podDifferences(running: Record<string, Tree>, rendered: Record<string, Tree>): PodDifference[] {
  return Object.entries(running).flatMap(([pod, live]) => {
    const wanted = rendered[pod];
    if (wanted === undefined) return [];
    const liveFlags = flagsOf(live);
    const wantedFlags = flagsOf(wanted);
    const flags = Object.entries(liveFlags).filter(
      ([name, value]) => wantedFlags[name] !== value && !PER_MEMBER_FLAGS.test(name),
    );
    const isRendered = ({ hostPath, mountPath }: Mount): boolean =>
      mountsOf(wanted).some((other) => other.hostPath === hostPath && other.mountPath === mountPath);
    const fields = CONTAINER_FIELDS.map((field) => [field, containerOf(live)[field]] as const);
    return {
      pod,
      flags: Object.fromEntries(flags),
      addedFlags: Object.keys(wantedFlags).filter((name) => !(name in liveFlags)),
      mounts: mountsOf(live).filter((mount) => !isRendered(mount)),
      container: Object.fromEntries(
        fields.filter(([field, value]) => value !== undefined && !isSame(value, containerOf(wanted)[field])),
      ),
    };
  });
}
