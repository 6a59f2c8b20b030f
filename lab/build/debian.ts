import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { cached } from "./cache";

export type Release = "bookworm" | "trixie";

/** All that a node starts with: an init, sshd, sudo and apt. */
export const BARE = ["systemd", "systemd-sysv", "dbus", "openssh-server", "sudo"];

/** What the apt repository offers, with all that it depends on, down to the C library. */
const OFFERED = [
  "apparmor",
  "ca-certificates",
  "chrony",
  "conntrack",
  "containerd",
  "curl",
  "dnsmasq-base",
  "docker-registry",
  "ethtool",
  "haproxy",
  "iproute2",
  "iptables",
  "iputils-ping",
  "keepalived",
  "kmod",
  "libnginx-mod-stream",
  "nftables",
  "nginx",
  "procps",
  "python3-apt",
  "runc",
  "systemd-resolved",
];

export const SLIM = [
  "--dpkgopt=force-unsafe-io",
  ...["doc", "man", "locale"].map((folder) => `--dpkgopt=path-exclude=/usr/share/${folder}/*`),
];

/** mmdebstrap mounts things; in a namespace of its own, a killed build leaves none behind. */
export async function mmdebstrap(args: string[]): Promise<void> {
  await run(["unshare", "--mount", "mmdebstrap", "--mode=root", ...args]);
}

/** Returns a folder with `rootfs`, a bare system, and `repository`, a signed apt repository for it. */
export function debian(release: Release): Promise<string> {
  return cached(`debian-${release}`, [BARE, OFFERED, SLIM], async (out) => {
    const repository = path.join(out, "repository");
    fs.mkdirSync(repository);
    await mmdebstrap([
      "--variant=apt",
      `--include=${BARE.join(",")}`,
      ...SLIM,
      `--customize-hook=chroot "$1" apt-get -y -o Dir::State::status=/dev/null --download-only --no-install-recommends install ${OFFERED.join(" ")}`,
      `--customize-hook=mv "$1"/var/cache/apt/archives/*.deb '${repository}'`,
      release,
      path.join(out, "rootfs"),
    ]);
    await indexRepository(repository);
  });
}

async function indexRepository(cwd: string): Promise<void> {
  // apt writes an epoch as "%3a", which a URL would decode.
  for (const name of fs.readdirSync(cwd)) fs.renameSync(path.join(cwd, name), path.join(cwd, name.replace("%3a", "-")));
  fs.writeFileSync(path.join(cwd, "Packages"), await run(["apt-ftparchive", "packages", "."], { cwd }));
  fs.writeFileSync(path.join(cwd, "Release"), await run(["apt-ftparchive", "release", "."], { cwd }));

  await withSigningKey("ed25519", async (gpg) => {
    await gpg("--clearsign", "--output", path.join(cwd, "InRelease"), path.join(cwd, "Release"));
    await gpg("--armor", "--output", path.join(cwd, "key.asc"), "--export");
  });
}

export const SIGNER = "kubestead lab";

/** Makes a key that lasts as long as `work`. */
export async function withSigningKey(
  algorithm: string,
  work: (gpg: (...args: string[]) => Promise<string>, env: NodeJS.ProcessEnv) => Promise<void>,
): Promise<void> {
  const env = { GNUPGHOME: fs.mkdtempSync("/tmp/lab-gpg-") };
  const gpg = (...args: string[]): Promise<string> => run(["gpg", "--batch", "--passphrase=", ...args], { env });
  await gpg("--quick-generate-key", SIGNER, algorithm, "sign", "never");
  await work(gpg, env);
  await run(["gpgconf", "--kill", "gpg-agent"], { env });
  fs.rmSync(env.GNUPGHOME, { recursive: true, force: true });
}

/** Returns a small root file system for images: a shell, glibc, the netfilter tools and Debian's registry. */
export function imageTools(): Promise<string> {
  const packages = ["busybox-static", "catatonit", "conntrack", "docker-registry", "iptables", "netbase", "nftables"];
  return cached("image-tools", packages, async (out) => {
    const root = path.join(out, "rootfs");
    await mmdebstrap(["--variant=extract", `--include=${packages.join(",")}`, "trixie", root]);
    fs.renameSync(path.join(root, "usr/bin/docker-registry"), path.join(out, "docker-registry"));
    for (const unused of ["usr/share", "var", "dev", "etc/apt", "etc/hostname", "etc/resolv.conf"]) {
      fs.rmSync(path.join(root, unused), { recursive: true, force: true });
    }
    for (const folder of ["run", "tmp", "var"]) fs.mkdirSync(path.join(root, folder), { recursive: true });
    const links: Record<string, string> = { "var/run": "/run" };
    for (const folder of ["bin", "sbin", "lib", "lib64"]) links[folder] = `usr/${folder}`;
    for (const tool of ["iptables", "ip6tables"]) {
      for (const suffix of ["", "-save", "-restore"]) links[`usr/sbin/${tool}${suffix}`] = "xtables-nft-multi";
    }
    for (const [link, target] of Object.entries(links)) await run(["ln", "-sfn", target, path.join(root, link)]);
    await run(["chroot", root, "/usr/bin/busybox", "--install", "-s", "/usr/bin"]);
  });
}
