// The local files that a stack file names, and a kit must carry.
import { posix } from "node:path";
import { installedCharts, isRemote } from "../bundle/charts";
import { addonNeeds } from "../addons/needs";
import type { ClusterConfig } from "../config/cluster";

export const isInProject = (path: string): boolean => !/^(\/|~\/|\.\.(\/|$))/.test(posix.normalize(path));

/** For a folder in which kubestead is an installed package. */
export const PROJECT_FILES = {
  "Pulumi.yaml": "name: kubestead\nruntime:\n  name: nodejs\n  options:\n    typescript: false\nmain: program.js\n",
  "program.js": 'module.exports = require("kubestead/program");\n',
};

/** `required` are read by `up`. Keys for SSH are not among them: they are secret, and the site has its own. */
export function filesNamedBy(config: ClusterConfig): { required: string[]; optional: string[] } {
  const { offline, hooks } = config;
  const isLocal = (place: string): boolean => !place.includes("://");
  const everyHook = [...Object.values(hooks?.afterMachines ?? {}), ...Object.values(hooks?.afterCluster ?? {})];
  return {
    required: [
      ...addonNeeds(config).manifests.filter(isLocal),
      ...installedCharts(config).flatMap((use) => (isRemote(use) ? [] : use.chart)),
      ...everyHook.flatMap(({ playbook }) => playbook ?? []),
    ],
    optional: [...(offline?.manifests ?? []), ...(offline?.charts ?? [])].filter(isLocal).filter(isInProject),
  };
}
