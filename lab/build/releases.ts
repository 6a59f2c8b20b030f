import * as fs from "node:fs";
import * as path from "node:path";
import { defaultsFor } from "../../model/releases/support";
import { run } from "../processes";
import { cached } from "./cache";
import { ARCH, sha256 } from "./download";
import { goPrograms } from "./go-programs";
import { goRelease } from "./go-releases";
import { KUBERNETES_VERSION, kubernetesPrograms, NODE_PROGRAMS } from "./kubernetes";

const DEFAULTS = defaultsFor(KUBERNETES_VERSION);
/** Served under the default's name. Not every Go proxy has the modules that 2.3.9 needs. */
export const CONTAINERD_BUILD = "2.3.8";

/** Folders of release files, by the upstream address that they stand in for. Names and checksum files are upstream's. */
export type Releases = Record<string, string>;

export async function kubernetesRelease(version = KUBERNETES_VERSION): Promise<Releases> {
  const programs = await kubernetesPrograms(version);
  const folder = await cached(`kubernetes-release-${version}`, programs, async (out) => {
    for (const name of NODE_PROGRAMS) {
      await run(["ln", path.join(programs, name), out]);
      fs.writeFileSync(path.join(out, `${name}.sha256`), sha256(fs.readFileSync(path.join(out, name))));
    }
  });
  return { [`dl.k8s.io/release/v${version}/bin/linux/${ARCH}`]: folder };
}

function archive(programs: string, name: string, inside: string, checksumSuffix: string): Promise<string> {
  return cached(name, [programs, inside], async (out) => {
    const file = path.join(out, name);
    await run(["tar", "-C", programs, `--transform=s,^,${inside}/,`, "-czf", file, ...fs.readdirSync(programs)]);
    fs.writeFileSync(file + checksumSuffix, `${sha256(fs.readFileSync(file))}  ${name}\n`);
  });
}

async function cniPluginsRelease(): Promise<Releases> {
  const name = `cni-plugins-linux-${ARCH}-v${DEFAULTS.cniPlugins}.tgz`;
  const folder = await archive(await goPrograms("cni-plugins"), name, ".", ".sha256");
  return { [`github.com/containernetworking/plugins/releases/download/v${DEFAULTS.cniPlugins}`]: folder };
}

export async function containerdRelease(version: string): Promise<Releases> {
  const name = `containerd-${version}-linux-${ARCH}.tar.gz`;
  const folder = await archive(await goRelease("containerd", CONTAINERD_BUILD), name, "bin", ".sha256sum");
  return { [`github.com/containerd/containerd/releases/download/v${version}`]: folder };
}

async function crictlRelease(version: string): Promise<Releases> {
  const name = `crictl-v${version}-linux-${ARCH}.tar.gz`;
  const folder = await archive(await goRelease("crictl", DEFAULTS.crictl), name, ".", ".sha256");
  return { [`github.com/kubernetes-sigs/cri-tools/releases/download/v${version}`]: folder };
}

async function runcRelease(version: string): Promise<Releases> {
  const program = path.join(await goRelease("runc", version), "runc");
  const folder = await cached(`runc-release-${version}`, program, async (out) => {
    await run(["ln", program, path.join(out, `runc.${ARCH}`)]);
    // Upstream's is a signed message, with a line for each file.
    const lines = [`${sha256("")}  runc.386`, `${sha256(fs.readFileSync(program))}  runc.${ARCH}`];
    const signed = [
      "-----BEGIN PGP SIGNED MESSAGE-----",
      "Hash: SHA256",
      "",
      ...lines,
      "-----BEGIN PGP SIGNATURE-----",
      "",
    ];
    fs.writeFileSync(path.join(out, "runc.sha256sum"), signed.join("\n"));
  });
  return { [`github.com/opencontainers/runc/releases/download/v${version}`]: folder };
}

/** All that a new cluster downloads. Every crictl is the newest, under the name that this version asks for. */
export async function defaultReleases(version = KUBERNETES_VERSION): Promise<Releases> {
  const all = await Promise.all([
    kubernetesRelease(version),
    cniPluginsRelease(),
    containerdRelease(DEFAULTS.containerd),
    runcRelease(DEFAULTS.runc),
    crictlRelease(defaultsFor(version).crictl),
  ]);
  return Object.fromEntries(all.flatMap((releases) => Object.entries(releases)));
}
