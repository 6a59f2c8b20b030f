import { attempt, findOnPath, run } from "./processes";

const PACKAGES = [
  "apt-utils",
  "ca-certificates",
  "curl",
  "debian-archive-keyring",
  "gcc",
  "gpg",
  "gpg-agent",
  "iproute2",
  "libc6-dev",
  "mmdebstrap",
  "openssh-client",
  "openssl",
  "procps",
  "systemd-container",
];

export async function installPackages(packages: string[] = PACKAGES): Promise<void> {
  const { stdout } = await attempt(["dpkg-query", "-W", "-f=${Package} ${db:Status-Status}\n", ...packages]);
  const missing = packages.filter((name) => !stdout.split("\n").includes(`${name} installed`));
  if (missing.length === 0) return;
  console.log(`Installing ${missing.join(", ")}`);
  const apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"] as const;
  // One broken third-party source must not stop the lab; a package that cannot be had fails below.
  await attempt([...apt, "update"]);
  await run([...apt, "install", "-y", "--no-install-recommends", ...missing], {
    env: { DEBIAN_FRONTEND: "noninteractive" },
  });
}

/** Nodes share this machine's kernel and cannot load modules themselves. */
export async function loadKernelModules(): Promise<void> {
  if (findOnPath("modprobe") === undefined) return;
  // Fails for a module that is built in, which is as good.
  await attempt(["modprobe", "-a", "overlay", "br_netfilter", "vxlan", "nf_conntrack", "nft_compat"]);
}
