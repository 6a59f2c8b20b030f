// Where upstream publishes each program, below its entry in `sources`.
import { PUBLISHED, type Sources } from "../config/sources";
import { DIGESTS } from "./table";

export type ReleaseSource = "kubernetes" | "cniPlugins" | "containerd" | "runc" | "crictl";

export interface ReleaseFile {
  source: ReleaseSource;
  path: string;
  /** A file with its SHA-256 digest: alone, or on a line that ends in its name. */
  checksumPath: string;
  /** Its key in `sources.checksums`. */
  pin: string;
}

export const KUBERNETES_PROGRAMS = ["kubeadm", "kubelet", "kubectl"];

export function kubernetesProgram(name: string, version: string, arch: string): ReleaseFile {
  const path = `v${version}/bin/linux/${arch}/${name}`;
  return { source: "kubernetes", path, checksumPath: `${path}.sha256`, pin: `${name}-${arch}` };
}

export function releaseFile(source: Exclude<ReleaseSource, "kubernetes">, version: string, arch: string): ReleaseFile {
  const { name, checksum } = {
    cniPlugins: { name: `cni-plugins-linux-${arch}-v${version}.tgz`, checksum: ".sha256" },
    containerd: { name: `containerd-${version}-linux-${arch}.tar.gz`, checksum: ".sha256sum" },
    crictl: { name: `crictl-v${version}-linux-${arch}.tar.gz`, checksum: ".sha256" },
    runc: { name: `runc.${arch}`, checksum: undefined },
  }[source];
  return {
    source,
    path: `v${version}/${name}`,
    checksumPath: `v${version}/${checksum === undefined ? "runc.sha256sum" : name + checksum}`,
    pin: `${source === "cniPlugins" ? "cni-plugins" : source}-${arch}`,
  };
}

export const fileNameOf = ({ path }: Pick<ReleaseFile, "path">): string => path.replace(/.*\//, "");

export const urlIn = (sources: Sources, source: ReleaseSource, path: string): string =>
  `${sources[source].replace(/\/+$/, "")}/${path}`;

/** The SHA-256 that the stack file gives for it. */
export function pinnedDigest({ checksums }: Sources, { pin }: ReleaseFile): string | undefined {
  return checksums[pin] === PUBLISHED ? undefined : checksums[pin]?.toLowerCase();
}

/** The SHA-512 that kubestead knows, unless the stack file says what to trust. */
export const knownDigest = ({ checksums }: Sources, file: ReleaseFile): string | undefined =>
  checksums[file.pin] === undefined ? DIGESTS[fileNameOf(file)] : undefined;

/** The digests of Kubernetes' programs are for the stack file's version, and not for the stops on the way to it. */
export function withoutKubernetesPins(sources: Sources): Sources {
  const others = Object.entries(sources.checksums).filter(([pin]) => !pin.startsWith("kube"));
  return { ...sources, checksums: Object.fromEntries(others) };
}

export function digestIn(checksumFile: string, file: Pick<ReleaseFile, "path">): string {
  const lines = checksumFile.split("\n").map((line) => line.trim().split(/[\s*]+/));
  const [digest = ""] = lines.find(([, name]) => name === fileNameOf(file)) ?? lines[0] ?? [];
  return digest.toLowerCase();
}
