import type { Layout } from "./layout";

/** The providers that a stack uses. Each is a plugin of Pulumi's, and the npm package `@pulumi/NAME`. */
export function pluginsOf({ config, backend }: Layout): string[] {
  const { addons, hooks, openshift, kubernetes } = config;
  return [
    ...(["openstack", "magnum", "openshift"].includes(backend) ? ["openstack"] : []),
    ...(addons || kubernetes?.cni === "calico" || kubernetes?.cni === "cilium" ? ["kubernetes"] : []),
    ...(hooks || openshift?.install ? ["command"] : []),
    ...(config.passwords ? ["random"] : []),
  ];
}
