/** The numbers in 1.34.3, v1.34.3+k3s1 or 1.34/stable. A pre-release comes before its release. */
function numbersOf(version: string): number[] {
  const [, minor = 0, patch = 0, stage, build = 0] =
    /^v?1\.(\d+)(?:\.(\d+))?(?:(?:-(alpha|beta|rc)\.|\+k3s)(\d+))?/.exec(version) ?? [];
  return [minor, patch, stage === undefined ? 3 : ["alpha", "beta", "rc"].indexOf(stage), build].map(Number);
}

export const minorOf = (version: string): number => numbersOf(version)[0] ?? 0;

export function isNewer(version: string, other: string): boolean {
  const theirs = numbersOf(other);
  const differences = numbersOf(version).map((part, index) => part - (theirs[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) > 0;
}

/** For the three numbers of any other program's release. What follows them is ignored. */
export function isOlderRelease(release: string, other: string): boolean {
  const numbers = (text: string): string => /\d+\.\d+\.\d+/.exec(text)?.[0] ?? "";
  return numbers(release).localeCompare(numbers(other), "en", { numeric: true }) < 0;
}

/** Why a node cannot go from one version to the other in a single step. */
export function whyNoUpgrade(from: string, to: string): string | undefined {
  const [old = 0] = numbersOf(from);
  const [wanted = 0] = numbersOf(to);
  if (isNewer(from, to)) return `${from} to ${to} is a downgrade, which Kubernetes does not support. Put ${from} back.`;
  if (wanted - old <= 1) return undefined;
  return `${from} to ${to} skips a minor version. Put ${from} in the stack file for one \`pulumi up\`, and then raise it.`;
}

/** The Kubernetes release that one of k3s is made from. Any other stays as it is. */
export const kubernetesIn = (release: string): string => release.replace(/^v(.*)\+k3s\d+$/, "$1");
