import { HOST_PATHS } from "../host-paths";
import type { Tree } from "../objects";
import { MANAGED } from "./containerd";
import { managedLines } from "./host-files";
import { toYaml } from "./yaml";

/** The file locations are those that kubeadm writes to. */
export const KUBELET_ARGUMENTS = `--config=/var/lib/kubelet/config.yaml --config-dir=${HOST_PATHS.kubeletDropIns} \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf \\
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS`;

export const KUBELET_SERVICE = `${MANAGED}
[Unit]
Description=kubelet
Wants=network-online.target containerd.service
After=network-online.target containerd.service
ConditionPathExists=/var/lib/kubelet/config.yaml
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/local/bin/kubelet ${KUBELET_ARGUMENTS}
Restart=always
RestartSec=3

[Install]
WantedBy=multi-user.target
`;

export const kubeletDropIn = (settings: Tree): string =>
  `${MANAGED}\n${toYaml({ apiVersion: "kubelet.config.k8s.io/v1beta1", kind: "KubeletConfiguration", ...settings })}`;

export const unitWord = (word: string): string => `"${word.replace(/["\\]/g, "\\$&").replace(/[%$]/g, "$&$&")}"`;

/** A drop-in with one flag on each line, any of which may be deleted: an empty line ends them. systemd looks in /usr/local/bin first. */
export const kubeletCommand = (first: string, flags: Record<string, string>): string =>
  managedLines([
    "[Service]",
    "ExecStart=",
    `ExecStart=kubelet ${first} \\`,
    ...Object.entries(flags).map(([name, value]) => `  ${unitWord(`--${name}=${value}`)} \\`),
    "",
  ]);
