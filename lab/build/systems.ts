// Stand-ins for systems whose own packages cannot be had. Each is Debian, with the real tools in which that system differs.
import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { cached, contents } from "./cache";
import { BARE, debian, mmdebstrap, type Release, SIGNER, SLIM, withSigningKey } from "./debian";
import { buildRpm, type RpmRecipe } from "./rpm";

export type HostSystem = Release | "resolute" | "rocky";

const write = (root: string, file: string, text: string, mode = 0o644): void => {
  fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
  fs.rmSync(path.join(root, file), { force: true });
  fs.writeFileSync(path.join(root, file), text, { mode });
};

async function debianWith(out: string, packages: string[]): Promise<string> {
  const root = path.join(out, "rootfs");
  await mmdebstrap(["--variant=apt", `--include=${[...BARE, ...packages].join(",")}`, ...SLIM, "trixie", root]);
  fs.symlinkSync(path.join(await debian("trixie"), "repository"), path.join(out, "repository"));
  return root;
}

/** Ubuntu 26.04 has sudo-rs, and uutils in place of GNU's coreutils but for cp, mv and rm. */
async function buildUbuntu(out: string): Promise<void> {
  const root = await debianWith(out, ["ufw", "sudo-rs", "rust-coreutils"]);
  const programs = fs.readdirSync(path.join(root, "usr/lib/cargo/bin/coreutils"));
  const replaced = programs.filter((name) => !["cp", "mv", "rm", "hostname"].includes(name));
  for (const name of replaced.filter((each) => fs.existsSync(path.join(root, "usr/bin", each))))
    await run(["ln", "-sf", `../lib/cargo/bin/coreutils/${name}`, path.join(root, "usr/bin", name)]);
  await run(["ln", "-sf", "../lib/cargo/bin/sudo", path.join(root, "usr/bin/sudo")]);
  write(root, "etc/os-release", 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="26.04"\nVERSION_CODENAME=resolute\n');
}

/** By RHEL's name: Debian's package with the same program. As on a minimal RHEL, none of them is installed. */
const REPACKED = {
  "conntrack-tools": "conntrack",
  "curl-minimal": "curl",
  ethtool: "ethtool",
  haproxy: "haproxy",
  iproute: "iproute2",
  iputils: "iputils-ping",
  keepalived: "keepalived",
  kmod: "kmod",
  "procps-ng": "procps",
};
/** The root file system has their files, or for container-selinux could not use them. */
const EMPTY = [
  "bash",
  ...[
    "ca-certificates",
    "container-selinux",
    "diffutils",
    "dnf-plugins-core",
    "gzip",
    "iptables-nft",
    "openssl",
    "tar",
  ],
  "python3-dnf-plugin-versionlock",
];
const PARTICULARS: Record<string, Partial<RpmRecipe>> = {
  bash: { headers: ["Provides: /bin/sh"] },
  libraries: { postInstall: "ldconfig" },
  "curl-minimal": { headers: ["Provides: curl", "Requires: libraries"] },
  haproxy: { postInstall: "id haproxy || useradd --system haproxy" },
};

const UPDATE_CA_TRUST = `#!/bin/sh -e
mkdir -p /etc/pki/ca-trust/source/anchors /etc/pki/ca-trust/extracted/pem
cat /usr/share/ca-certificates/mozilla/* $(find /etc/pki/ca-trust/source/anchors -type f) |
  tee /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem >/etc/ssl/certs/ca-certificates.crt
`;

/** The libraries that those programs need and the root file system lacks are one package more. */
async function repack(root: string, repository: string): Promise<void> {
  const scratch = `${root}.packages`;
  const install = [
    "apt-get",
    "-y",
    "--download-only",
    "--no-install-recommends",
    "install",
    ...Object.values(REPACKED),
  ];
  await run(["chroot", root, "apt-get", "update"]);
  await run(["chroot", root, ...install]);
  const archives = path.join(root, "var/cache/apt/archives");
  fs.mkdirSync(scratch);
  for (const file of fs.readdirSync(archives).filter((name) => name.endsWith(".deb"))) {
    const [name = "libraries"] = Object.entries(REPACKED).find(([, theirs]) => file.startsWith(`${theirs}_`)) ?? [];
    await run(["dpkg-deb", "--extract", path.join(archives, file), path.join(scratch, name)]);
    fs.rmSync(path.join(archives, file));
  }
  for (const name of [...Object.keys(REPACKED), "libraries", ...EMPTY]) {
    const tree = path.join(scratch, name);
    // RHEL starts no service as it is installed, and has no use for Debian's init scripts.
    for (const unused of ["usr/share/man", "usr/share/doc", "etc/init.d"])
      fs.rmSync(path.join(tree, unused), { recursive: true, force: true });
    const headers = name in REPACKED ? ["Requires: libraries"] : [];
    const recipe = { name, tree: fs.existsSync(tree) ? tree : undefined, headers };
    await buildRpm(repository, { ...recipe, ...PARTICULARS[name] });
  }
  fs.rmSync(scratch, { recursive: true });
}

async function buildRocky(out: string): Promise<void> {
  const tools = ["dnf", "dnf-plugins-core", "rpm", "firewalld", "iptables", "ca-certificates", "openssl"];
  const root = await debianWith(out, tools);
  const repository = path.join(out, "rpm");
  fs.mkdirSync(repository);
  await repack(root, repository);
  await withSigningKey("rsa3072", async (gpg, env) => {
    const packages = fs.readdirSync(repository).map((name) => path.join(repository, name));
    const signer = ["--define", `_gpg_name ${SIGNER}`, "--define", "__gpg /usr/bin/gpg"];
    await run(["rpmsign", "--addsign", ...signer, ...packages], { env });
    await gpg("--armor", "--output", path.join(repository, "key.asc"), "--export");
  });
  await run(["createrepo_c", "--quiet", repository]);

  for (const program of fs.readdirSync(path.join(root, "usr/bin")).filter((name) => /^(apt|dpkg)/.test(name)))
    fs.rmSync(path.join(root, "usr/bin", program));
  // RHEL has these in packages of their own.
  for (const plugin of ["local", "system_upgrade"])
    fs.rmSync(path.join(root, `usr/lib/python3/dist-packages/dnf-plugins/${plugin}.py`));
  fs.rmSync(path.join(root, "usr/sbin/update-ca-certificates"));
  write(root, "usr/bin/update-ca-trust", UPDATE_CA_TRUST, 0o755);
  write(
    root,
    "etc/os-release",
    'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.6"\nPLATFORM_ID="platform:el9"\n',
  );
  write(root, "etc/rpm/macros", "%_dbpath /var/lib/rpm\n");
  write(root, "etc/dnf/vars/releasever", "9\n");
  write(root, "etc/dnf/dnf.conf", "[main]\ngpgcheck=1\nbest=True\nskip_if_unavailable=False\n");
  write(root, "etc/pki/rpm-gpg/RPM-GPG-KEY-lab", fs.readFileSync(path.join(repository, "key.asc"), "utf8"));
}

/** Returns a folder with `rootfs` and the apt `repository`, and for Rocky also a signed repository `rpm`. */
export function hostSystem(name: HostSystem): Promise<string> {
  if (name === "bookworm" || name === "trixie") return debian(name);
  return cached(name, contents(__filename), name === "rocky" ? buildRocky : buildUbuntu);
}
