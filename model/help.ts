// Where the manual explains each common error. A test keeps the phrases and the sections alive.

/** By the section, as a path below docs/. */
export const HELP: Record<string, string[]> = {
  "changes.md#two-operators": ["holds the Lease", "has lost the Lease"],
  "changes.md#what-the-preview-says": ["the preview did not say that"],
  "changes.md#how-nodes-take-turns": ["cannot be drained", "out already", "stops the API for a while"],
  "changes.md#a-host-that-is-dead": ["It cannot be reset"],
  "changes.md#removing-nodes": ["has not left yet", "can no longer name one node"],
  "changes.md#a-run-that-failed-or-was-killed": ["The nodes now:"],
  "edits.md#refused": ["cannot be changed on a running cluster", "a node's address cannot change"],
  "hosts.md#host-keys": ["the host key of"],
  "hosts.md#logging-in": ["ssh.sudoPassword", "the login did not run the script"],
  "hosts.md#preflight": ["Preflight failed"],
  "hosts.md#mtu": ["small packets get"],
  "migrating.md#what-is-refused": ["The cluster was not adopted"],
  "components.md#renaming-or-moving-a-component": ["is new to this stack's state"],
  "upgrades.md#the-checks": ["would break things"],
  "patching.md#longhorn": ["Longhorn would never let it go"],
  "operations.md#runbooks": ["No control plane answers", "etcd would have"],
  "air-gap.md#updates": ["lacks what this stack needs", "the bundle knows nothing of"],
};

/** The manual is named by its place in the package, since a closed site has no other copy. */
export function withHelp(message: string): string {
  const section = Object.keys(HELP).find((each) => HELP[each]?.some((phrase) => message.includes(phrase)));
  return section === undefined ? message : `${message}\nSee node_modules/kubestead/docs/${section}`;
}
