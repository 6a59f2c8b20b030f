import * as fs from "node:fs";
import * as path from "node:path";
import { findOnPath, run } from "../processes";
import { cached } from "./cache";
import { ARCH, download } from "./download";

export const KUBERNETES_VERSION = "1.34.3";
/** To upgrade from. */
export const OLDER_VERSION = "1.33.4";
export const NODE_PROGRAMS = ["kubeadm", "kubelet", "kubectl"];
const IMAGE_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"];

/** Returns a folder with the Kubernetes programs: conda-forge's where micromamba is installed, else upstream's. */
export function kubernetesPrograms(version: string = KUBERNETES_VERSION): Promise<string> {
  const programs = [...NODE_PROGRAMS, ...IMAGE_PROGRAMS];
  return cached(`kubernetes-${version}`, programs, async (out) => {
    if (findOnPath("micromamba") === undefined) {
      for (const program of programs) {
        await download(`https://dl.k8s.io/release/v${version}/bin/linux/${ARCH}/${program}`, path.join(out, program));
      }
    } else {
      const prefix = path.join(out, "conda");
      const packages = ["server", "node", "client"].map((part) => `kubernetes-${part}=${version}`);
      await run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", ...packages]);
      for (const program of programs) fs.copyFileSync(path.join(prefix, "bin", program), path.join(out, program));
      fs.rmSync(prefix, { recursive: true });
    }
    for (const program of programs) fs.chmodSync(path.join(out, program), 0o755);
  });
}
