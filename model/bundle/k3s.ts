// What a bundle holds of k3s. The mirror serves it as upstream's releases are laid out.
export const K3S_FOLDER = "k3s";
export const K3S_INSTALLER = `${K3S_FOLDER}/install.sh`;
/** From Rancher's own repository. k3s's installer would fetch it from there. */
export const K3S_POLICY_PACKAGE = "k3s-selinux";

const isK3sRelease = (version: string): boolean => version.includes("+k3s");

export const distributionOfRelease = (version: string): "k3s" | "kubeadm" =>
  isK3sRelease(version) ? "k3s" : "kubeadm";

/** The names of one architecture's files in a release. */
export const k3sFileNames = (arch: string): { checksums: string; verified: string[] } => ({
  checksums: `sha256sum-${arch}.txt`,
  verified: [arch === "amd64" ? "k3s" : `k3s-${arch}`, `k3s-airgap-images-${arch}.tar.zst`],
});

export const k3sPath = (version: string, name: string): string => `${K3S_FOLDER}/${version}/${name}`;

export function k3sPaths(version: string, architectures: string[]): string[] {
  const names = architectures.map(k3sFileNames).flatMap(({ checksums, verified }) => [checksums, ...verified]);
  return [K3S_INSTALLER, ...names.map((name) => k3sPath(version, name))];
}
