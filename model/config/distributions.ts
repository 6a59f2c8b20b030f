// Clusters that kubeadm does not build.
import { z } from "zod";
import { CRITICAL_FLAGS } from "../distributions/k3s-flags";
import {
  hostAddress,
  filePath,
  nameOrAddress,
  nodeName,
  passedThrough,
  secret,
  shaped,
  shortName,
  url,
} from "./fields";
import { apiFrom, disruptionFields, skipUpgradeChecks } from "./kubernetes";

const ownFlags = z.record(z.string(), z.unknown()).superRefine((flags, context) => {
  for (const flag of Object.keys(flags).filter((each) => Object.hasOwn(CRITICAL_FLAGS, each)))
    context.addIssue({
      code: "custom",
      path: [flag],
      message: "all servers must agree on it; give it under k3s.server",
    });
});

export const k3sSchema = z.strictObject({
  version: shaped(/^v?1\.\d+\.\d+\+k3s\d+$/i, "a k3s release, such as v1.36.2+k3s1")
    .overwrite((text) => text.toLowerCase().replace(/^v?/, "v"))
    .describe("The release. Raise it to upgrade."),
  endpoint: nameOrAddress
    .optional()
    .describe("Your own name or address for the API. By default, `virtualIp` or the first server's."),
  virtualIp: hostAddress
    .optional()
    .describe("A free address on the servers' network for the API. keepalived holds it. VMs get one by default."),
  routerId: z.int().min(1).max(255).optional().describe("The VRRP id. By default, the last byte of `virtualIp`."),
  server: passedThrough("k3s's config.yaml settings for servers."),
  agent: passedThrough("The same, for agents."),
  pools: z.record(shortName, ownFlags).optional().describe("Further settings for the nodes of a pool, by its name."),
  nodes: z.record(nodeName, ownFlags).optional().describe("Further settings for one node, by its name. They win."),
  releases: url()
    .default("https://github.com/k3s-io/k3s/releases/download")
    .describe("Holds `VERSION/k3s` and its checksums."),
  installer: url().default("https://get.k3s.io").describe("k3s's install script."),
  preloadImages: z.boolean().default(false).describe("Fetches k3s's air-gap image archive from `releases` too."),
  apiFrom,
  skipUpgradeChecks,
  ...disruptionFields,
});
export type K3sConfig = z.output<typeof k3sSchema>;

export const microk8sSchema = z.strictObject({
  channel: shaped(/^1\.\d+\/(stable|candidate|beta|edge)$/, "a snap channel, such as 1.36/stable").describe(
    "The snap's channel. Raise it to upgrade.",
  ),
  apiFrom,
  skipUpgradeChecks,
  ...disruptionFields,
});

export const existingSchema = z
  .strictObject({
    kubeconfigFile: filePath.optional().describe("A kubeconfig file. `~/` is your home folder."),
    kubeconfig: secret("A kubeconfig, as text.").optional(),
    context: z.string().min(1).optional().describe("The context to use. By default, the current one."),
    ...disruptionFields,
  })
  .refine(
    ({ kubeconfig, kubeconfigFile }) => (kubeconfig === undefined) !== (kubeconfigFile === undefined),
    "give exactly one of kubeconfigFile and kubeconfig",
  );
