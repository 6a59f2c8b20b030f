import type { KubernetesObject } from "../kubernetes-objects";
import { accountWith, READ, workload } from "./rbac";

const DRIVER = "cinder.csi.openstack.org";
const SIDECARS = {
  attacher: "registry.k8s.io/sig-storage/csi-attacher:v4.10.0",
  provisioner: "registry.k8s.io/sig-storage/csi-provisioner:v5.3.0",
  resizer: "registry.k8s.io/sig-storage/csi-resizer:v1.14.0",
  registrar: "registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.15.0",
};
const KUBELET = "/var/lib/kubelet";

const pluginImage = (release: string): string => `registry.k8s.io/provider-os/cinder-csi-plugin:v${release}`;
export const cinderImages = (release: string): string[] => [pluginImage(release), ...Object.values(SIDECARS)];

export function cinderStorageClass(
  volumeType: string | undefined,
  isDefault: boolean,
  zone?: string,
): KubernetesObject {
  const annotations = { "storageclass.kubernetes.io/is-default-class": `${isDefault}` };
  return {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "cinder", annotations },
    provisioner: DRIVER,
    allowVolumeExpansion: true,
    volumeBindingMode: "WaitForFirstConsumer",
    parameters: (volumeType ?? zone) && { type: volumeType, availability: zone },
  };
}

/** How a pod gets cloud.conf, and is restarted when that changes. */
export interface CloudAccess {
  volume: object;
  mount: object;
  flag: string;
  annotations: Record<string, string>;
}

export function cinderCsi(cluster: string, release: string, access: CloudAccess): KubernetesObject[] {
  const socket = { name: "socket", mountPath: "/csi" };
  const sidecar = (name: keyof typeof SIDECARS, args: string[], mounts: object[] = []): object => ({
    name,
    image: SIDECARS[name],
    args: ["--csi-address=/csi/csi.sock", ...args],
    volumeMounts: [socket, ...mounts],
  });
  const plugin = (args: string[], mounts: object[] = []): object => ({
    name: "plugin",
    image: pluginImage(release),
    volumeMounts: [socket, access.mount, ...mounts],
    command: ["/bin/cinder-csi-plugin", "--endpoint=unix://csi/csi.sock", access.flag, ...args],
  });
  const elected = ["--leader-election", "--timeout=3m"];
  const controller = {
    serviceAccountName: "cinder-csi",
    priorityClassName: "system-cluster-critical",
    containers: [
      sidecar("attacher", [...elected, "--default-fstype=ext4"]),
      sidecar("provisioner", [...elected, "--default-fstype=ext4", "--extra-create-metadata"]),
      sidecar("resizer", [...elected, "--handle-volume-inuse-error=false"]),
      plugin([`--cluster=${cluster}`, "--provide-node-service=false"]),
    ],
    // Not an emptyDir, which would stop every drain of its node.
    volumes: [
      { name: "socket", hostPath: { path: "/run/cinder-csi-controller", type: "DirectoryOrCreate" } },
      access.volume,
    ],
  };
  const onHost = (name: string, path: string): object => ({ name, hostPath: { path, type: "DirectoryOrCreate" } });
  const hostMounts = [
    { name: "kubelet", mountPath: KUBELET, mountPropagation: "Bidirectional" },
    { name: "devices", mountPath: "/dev", mountPropagation: "HostToContainer" },
  ];
  const node = {
    hostNetwork: true,
    automountServiceAccountToken: false,
    priorityClassName: "system-node-critical",
    tolerations: [{ operator: "Exists" }],
    containers: [
      sidecar(
        "registrar",
        [`--kubelet-registration-path=${KUBELET}/plugins/${DRIVER}/csi.sock`],
        [{ name: "registration", mountPath: "/registration" }],
      ),
      { ...plugin(["--provide-controller-service=false"], hostMounts), securityContext: { privileged: true } },
    ],
    volumes: [
      onHost("socket", `${KUBELET}/plugins/${DRIVER}`),
      onHost("registration", `${KUBELET}/plugins_registry`),
      onHost("kubelet", KUBELET),
      onHost("devices", "/dev"),
      access.volume,
    ],
  };
  return [
    ...accountWith("cinder-csi", {
      "core: persistentvolumes": `${READ} create patch update delete`,
      "core: persistentvolumeclaims": `${READ} update`,
      "core: persistentvolumeclaims/status": "patch",
      "core: nodes pods": READ,
      "core: events": `${READ} create update patch`,
      "storage.k8s.io: storageclasses csinodes volumeattributesclasses": READ,
      "storage.k8s.io: volumeattachments": `${READ} patch`,
      "storage.k8s.io: volumeattachments/status": "patch",
      "coordination.k8s.io: leases": `${READ} create update delete`,
    }),
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "CSIDriver",
      metadata: { name: DRIVER },
      spec: { attachRequired: true, podInfoOnMount: true },
    },
    workload("Deployment", "cinder-csi-controller", controller, access.annotations),
    workload("DaemonSet", "cinder-csi-node", node, access.annotations),
  ];
}
