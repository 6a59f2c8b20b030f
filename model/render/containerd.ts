import { unescape } from "node:querystring";
import { stringify } from "smol-toml";
import { HOST_PATHS } from "../host-paths";
import { merge, type Tree } from "../objects";

export const MANAGED = "# Written by kubestead. Edits are overwritten.";

/** A whole config.toml for the installed version: a setting under the other major's table is silently ignored. */
export function containerdConfig(version: string, sandboxImage: string, overrides?: Tree): string {
  const [major = 1, minor = 0] = version.split(".").map(Number);
  const registry = { config_path: HOST_PATHS.registryHosts };
  const runc = { runtime_type: "io.containerd.runc.v2", options: { SystemdCgroup: true } };
  // Debian's build looks in /usr/lib/cni by default.
  const binaries = major * 100 + minor >= 201 ? { bin_dirs: ["/opt/cni/bin"] } : { bin_dir: "/opt/cni/bin" };
  const runtime = {
    containerd: { default_runtime_name: "runc", runtimes: { runc } },
    cni: { ...binaries, conf_dir: "/etc/cni/net.d" },
  };
  const plugins =
    major < 2
      ? { "io.containerd.grpc.v1.cri": { sandbox_image: sandboxImage, registry, ...runtime } }
      : {
          "io.containerd.cri.v1.images": { pinned_images: { sandbox: sandboxImage }, registry },
          "io.containerd.cri.v1.runtime": runtime,
        };
  return `${MANAGED}\n${stringify(merge({ version: major < 2 ? 2 : 3, plugins }, overrides)).trimEnd()}\n`;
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
