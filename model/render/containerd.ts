import { unescape } from "node:querystring";
import { stringify } from "smol-toml";
import { HOST_PATHS } from "../host-paths";
import { merge, type Tree, valueAt } from "../objects";
import { isOlderRelease } from "../versions";

export const MANAGED = "# Written by kubestead. Edits are overwritten.";

export const OLD_TABLE = "io.containerd.grpc.v1.cri";
export const IMAGES_TABLE = "io.containerd.cri.v1.images";
export const RUNTIME_TABLE = "io.containerd.cri.v1.runtime";

/** Before 2.1, containerd keeps a hosts.toml's login from the token service. Unknown for the distribution's package. */
export const needsLoginsInConfig = (version: string | undefined): boolean =>
  version === undefined || isOlderRelease(version, "2.1.0");

/** The mirrors' logins by their hosts, as the CRI plugin takes them. */
export function registryLogins(registries: Record<string, string>): Record<string, { auth: Tree }> {
  const mirrors = Object.values(registries).map((mirror) => new URL(mirror));
  const logins = mirrors
    .filter(({ username }) => username !== "")
    .map(
      ({ host, username, password }) =>
        [host, { auth: { username: unescape(username), password: unescape(password) } }] as const,
    );
  return Object.fromEntries(logins);
}

/** containerd 2 converts a whole file of the old format, but silently ignores old tables in a new one. */
function usesOldTables(overrides: Tree | undefined): boolean {
  const has = (table: string): boolean => valueAt(overrides, ["plugins", table]) !== undefined;
  return has(OLD_TABLE) && !has(IMAGES_TABLE) && !has(RUNTIME_TABLE);
}

/** A whole config.toml for the installed version. */
export function containerdConfig(
  version: string,
  sandboxImage: string,
  overrides?: Tree,
  registries: Record<string, string> = {},
): string {
  const isOldFormat = isOlderRelease(version, "2.0.0") || usesOldTables(overrides);
  const configs = needsLoginsInConfig(version) ? registryLogins(registries) : {};
  const registry = { config_path: HOST_PATHS.registryHosts, ...(Object.keys(configs).length > 0 && { configs }) };
  const runc = { runtime_type: "io.containerd.runc.v2", options: { SystemdCgroup: true } };
  // Debian's build looks in /usr/lib/cni by default.
  const binaries =
    isOldFormat || isOlderRelease(version, "2.1.0") ? { bin_dir: "/opt/cni/bin" } : { bin_dirs: ["/opt/cni/bin"] };
  const runtime = {
    containerd: { default_runtime_name: "runc", runtimes: { runc } },
    cni: { ...binaries, conf_dir: "/etc/cni/net.d" },
  };
  const plugins = isOldFormat
    ? { [OLD_TABLE]: { sandbox_image: sandboxImage, registry, ...runtime } }
    : { [IMAGES_TABLE]: { pinned_images: { sandbox: sandboxImage }, registry }, [RUNTIME_TABLE]: runtime };
  return `${MANAGED}\n${stringify(merge({ version: isOldFormat ? 2 : 3, plugins }, overrides)).trimEnd()}\n`;
}

/** A hosts.toml that sends every pull from one registry to its mirror, and never to the registry itself. */
export function registryMirror(mirror: string): string {
  const { origin, pathname, username, password } = new URL(mirror);
  const prefix = pathname.replace(/^\/v2(?=\/|$)/, "").replace(/\/+$/, "");
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString("base64");
  const settings = {
    capabilities: ["pull", "resolve"],
    override_path: true,
    ...(username !== "" && { header: { authorization: `Basic ${login}` } }),
  };
  const server = `${origin}/v2${prefix}`;
  // containerd 1.6 refuses a file that has no host table.
  return `${MANAGED}\n${stringify({ server, ...settings, host: { [server]: settings } }).trimEnd()}\n`;
}
