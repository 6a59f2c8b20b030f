import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { cached } from "./cache";
import { ARCH, sha256 } from "./download";
import { CONTAINERD_VERSION, goPrograms } from "./go-programs";
import { KUBERNETES_VERSION, kubernetesPrograms, NODE_PROGRAMS } from "./kubernetes";

const CNI_PLUGINS_VERSION = "1.9.1";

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

export async function cniPluginsRelease(): Promise<Releases> {
  const name = `cni-plugins-linux-${ARCH}-v${CNI_PLUGINS_VERSION}.tgz`;
  const folder = await archive(await goPrograms("cni-plugins"), name, ".", ".sha256");
  return { [`github.com/containernetworking/plugins/releases/download/v${CNI_PLUGINS_VERSION}`]: folder };
}

export async function containerdRelease(): Promise<Releases> {
  const name = `containerd-${CONTAINERD_VERSION}-linux-${ARCH}.tar.gz`;
  const folder = await archive(await goPrograms("containerd"), name, "bin", ".sha256sum");
  return { [`github.com/containerd/containerd/releases/download/v${CONTAINERD_VERSION}`]: folder };
}
