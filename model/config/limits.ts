export const LIMITS = {
  fileBytes: 4 * 2 ** 20,
  /** Values in a stack file once its aliases are expanded. */
  values: 500_000,
  expandedBytes: 16 * 2 ** 20,
  depth: 64,
  nodes: 5000,
  /** Pulumi hands a program its config as one environment variable, and Linux takes none that is longer. */
  configBytes: 128 * 2 ** 10,
};

export function whyTooLargeForPulumi(cluster: unknown): string | undefined {
  const bytes = Buffer.byteLength(JSON.stringify(JSON.stringify(cluster)));
  if (bytes < LIMITS.configBytes) return undefined;
  return (
    `it takes ${Math.ceil(bytes / 2 ** 10)} KiB, and on Linux Pulumi cannot start a program with more than ${LIMITS.configBytes / 2 ** 10}. ` +
    "Write hosts as ranges, move what they share to hosts.ssh and pools, or give the settings to the Cluster component in your own program"
  );
}
