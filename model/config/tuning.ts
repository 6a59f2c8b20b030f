// Settings under `kubernetes` that can be given for the cluster, for a pool or for one node.
import { z } from "zod";
import { nodeName, passedThrough, quotedOnly, secret, shaped, shortName } from "./fields";

const sysctls = z.record(
  shaped(/^[a-z]\w*(\.[\w-]+)+$/, "a sysctl name, such as fs.inotify.max_user_watches"),
  shaped(/^[^\r\n]+$/, "a value on one line"),
);

/** kubestead gives each node these itself. */
export const OWN_KUBELET_FLAGS = ["config", "config-dir", "kubeconfig", "bootstrap-kubeconfig", "hostname-override"];

const kubeletFlags = z.record(
  shaped(/^[a-z][a-z\d-]*$/, "a flag's name without its dashes, such as v").refine(
    (name) => !OWN_KUBELET_FLAGS.includes(name),
    "is set by kubestead",
  ),
  shaped(/^[^\r\n]*$/, "a value on one line"),
);

const file = z.strictObject({
  path: shaped(/^(?!.*\/\.\.?(\/|$))(\/[\w.@+-]+)+$/, "an absolute path of letters, digits and . _ @ + -").describe(
    "Where it goes.",
  ),
  content: secret("Its text. It is encrypted in the state."),
  mode: shaped(/^0?[0-7]{3}$/, 'a mode, such as "0644"')
    .register(quotedOnly)
    .default("0600")
    .describe("Its mode, in quotes."),
  owner: shaped(/^[\w.-]+(:[\w.-]+)?$/, "USER or USER:GROUP")
    .default("root")
    .describe("As USER or USER:GROUP."),
});
export type HostFile = z.output<typeof file>;

export const containerdConfig = passedThrough(
  "Merged into config.toml. The table names of containerd 1.x work with 2.x too.",
);

export const tuningFields = {
  kubelet: passedThrough("Merged into the KubeletConfiguration."),
  kubeletFlags: kubeletFlags.optional().describe("The kubelet's flags, for what its configuration cannot say."),
  sysctls: sysctls.default({}).describe("Kernel settings. Changed in place."),
  kernelModules: z
    .array(shaped(/^[\w-]+$/, "a module's name"))
    .optional()
    .describe("Loaded now and at each boot."),
  packages: z
    .array(shaped(/^[A-Za-z\d][\w+.-]+$/, "a package's name"))
    .optional()
    .describe("The system's packages to install. One that is taken out stays installed."),
  files: z
    .array(file)
    .optional()
    .describe("Files to keep on the host. One that is taken out is removed, or put back as it was."),
};

const tuning = z.strictObject({
  ...tuningFields,
  containerd: z.strictObject({ config: containerdConfig }).optional().describe("The container runtime."),
});
export type Tuning = z.output<typeof tuning>;

export const groupFields = {
  pools: z
    .record(shortName, tuning)
    .optional()
    .describe("Settings for the nodes of one pool, on top of the cluster's."),
  nodes: z.record(nodeName, tuning).optional().describe("Settings for one node, on top of its pool's."),
};
