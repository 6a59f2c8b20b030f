// The files of a user's project, beside its stack file.

export const GITIGNORE = `node_modules/
# These hold a cluster's keys, or are too large for git.
/.kubestead/
kubeconfig
*.kubeconfig
key.pem
pull-secret.json
secure.yaml
*.backup
*.bundle
*.bundle.*
*.kit
*.kit.*
*-support.tar.gz
`;

/** By the keys of a stack file that need them. */
const OPTIONAL_PEERS: Record<string, RegExp> = {
  "@pulumi/openstack": /^ {4}(openstack|magnum|openshift):/m,
  "@pulumi/kubernetes": /^ {4}addons:|^ {6}cni: (calico|cilium)/m,
  "@pulumi/command": /^ {4}hooks:|^ {6}install:/m,
  "@pulumi/random": /^ {4}passwords:/m,
};

/** For one of the examples. The workflows run the policies. */
export const peersNeededBy = (example: string, hasWorkflows: boolean): string[] => [
  "@pulumi/pulumi",
  ...Object.keys(OPTIONAL_PEERS).filter((name) => OPTIONAL_PEERS[name]?.test(example)),
  ...(hasWorkflows ? ["@pulumi/policy"] : []),
];

export function packageFile(kubestead: string, peers: string[], ranges: Record<string, string>): string {
  const dependencies = { ...Object.fromEntries(peers.toSorted().map((name) => [name, ranges[name]])), kubestead };
  return `${JSON.stringify({ private: true, dependencies }, null, 2)}\n`;
}
