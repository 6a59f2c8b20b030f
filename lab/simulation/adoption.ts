// What the scripts for a cluster that others built do to a simulated host.
import { HOST_PATHS, PKI_FOLDER } from "../../model/host-paths";
import { CONTAINERD_APPLIED, containerdDigest } from "./kubeadm";
import { runningKubelet } from "./kubelet";
import { type Act, keyed, type ScriptRun } from "./script";

/** It has no manifests, so the comparison of static pods is left to the lab. */
function survey({ host }: ScriptRun): string {
  const { runningVersion, installedVersion, containerdVersion, releases = {} } = host.system;
  const { config, flags } = runningKubelet(host);
  return keyed({
    "kubelet-command": btoa(["kubelet", ...flags].join("\0")),
    "kubelet-version": runningVersion,
    "kubelet-on-path": true,
    "kubelet-config": btoa(JSON.stringify(config)),
    "kubeadm-version": installedVersion,
    "containerd-command": btoa("containerd"),
    "containerd-version": containerdVersion,
    "containerd-config": btoa(host.read(HOST_PATHS.containerdConfig)),
    "containerd-packaged": releases.containerd === undefined,
    "runc-version": releases.runc,
    server: "https://api.example.test:6443",
    pki: PKI_FOLDER,
    "ca-key": true,
  });
}

function noteInheritance(run: ScriptRun): void {
  const { host, code, files } = run;
  if (code.includes(CONTAINERD_APPLIED)) host.write([[CONTAINERD_APPLIED, containerdDigest(run)]]);
  host.write([...files].filter(([path]) => path !== HOST_PATHS.containerdConfig));
}

export const ADOPTION_ACTS: Act[] = [
  [/say kubelet-command/, survey],
  [new RegExp(`cat ${HOST_PATHS.inheritance}`), ({ host }) => host.read(HOST_PATHS.inheritance)],
  [new RegExp(`put ${HOST_PATHS.inheritance}`), noteInheritance],
  [
    /zdnsupdate/,
    ({ host }) => [HOST_PATHS.inheritance, HOST_PATHS.kubeletCommand].forEach((path) => host.remove(path)),
  ],
];
