// All that kubestead knows of Kubernetes' releases. CONTRIBUTING.md says how to add one, and where each fact comes from.

/** What a cluster gets where its stack file names no version. */
export interface DefaultReleases {
  containerd: string;
  runc: string;
  crictl: string;
  cniPlugins: string;
  calico: string;
  cilium: string;
  metricsServer: string;
  dashboard: string;
  localPath: string;
  nodeLocalDns: string;
}

export interface KubernetesMinor {
  /** The last day on which upstream supports it. */
  endOfLife: string;
  /** The patch release at which an upgrade stops on its way to a later minor. */
  stop: string;
  /** The same for k3s. */
  k3sStop?: string;
  /** With embedded etcd, k3s comes to this minor only from this release or a later one. */
  k3sLeastBefore?: string;
  /** The oldest containerd that its makers support with it. */
  leastContainerd: string;
  /** The tag of the etcd image that the kubeadm of `stop` deploys. */
  etcd: string;
  defaults: DefaultReleases;
}

const CURRENT = {
  containerd: "2.3.9",
  runc: "1.5.4",
  cniPlugins: "1.9.1",
  calico: "3.32.1",
  cilium: "1.20.5",
  metricsServer: "0.8.1",
  dashboard: "0.38.0",
  localPath: "0.0.37",
  nodeLocalDns: "1.26.8",
};

/** By the minor's number. */
export const MINORS: Record<number, KubernetesMinor> = {
  31: {
    endOfLife: "2025-11-11",
    stop: "1.31.14",
    leastContainerd: "1.7.20",
    etcd: "3.5.24-0",
    defaults: { ...CURRENT, crictl: "1.31.1", cilium: "1.18.17" },
  },
  32: {
    endOfLife: "2026-02-28",
    stop: "1.32.13",
    k3sStop: "v1.32.13+k3s1",
    leastContainerd: "1.6.36",
    etcd: "3.5.24-0",
    defaults: { ...CURRENT, crictl: "1.32.0", cilium: "1.19.11" },
  },
  33: {
    endOfLife: "2026-06-28",
    stop: "1.33.13",
    k3sStop: "v1.33.13+k3s1",
    leastContainerd: "1.6.36",
    etcd: "3.5.24-0",
    defaults: { ...CURRENT, crictl: "1.33.0" },
  },
  34: {
    endOfLife: "2026-10-27",
    stop: "1.34.11",
    k3sStop: "v1.34.9+k3s1",
    k3sLeastBefore: "v1.33.7+k3s3",
    leastContainerd: "1.6.39",
    etcd: "3.6.5-0",
    defaults: { ...CURRENT, crictl: "1.34.0" },
  },
  35: {
    endOfLife: "2027-02-28",
    stop: "1.35.12",
    k3sStop: "v1.35.6+k3s1",
    leastContainerd: "1.7.28",
    etcd: "3.6.6-0",
    defaults: { ...CURRENT, crictl: "1.35.0" },
  },
  36: {
    endOfLife: "2027-06-28",
    stop: "1.36.8",
    k3sStop: "v1.36.2+k3s1",
    leastContainerd: "2.2.0",
    etcd: "3.6.8-0",
    defaults: { ...CURRENT, crictl: "1.36.0" },
  },
  37: {
    endOfLife: "2027-10-28",
    stop: "1.37.4",
    leastContainerd: "2.3.0",
    etcd: "3.7.0-0",
    defaults: { ...CURRENT, crictl: "1.37.0", calico: "3.33.0" },
  },
};

/** By a minor of etcd: the image that every member must have reached before the first one moves to it. */
export const ETCD_BEFORE: Record<string, string> = { "3.6": "3.5.26-0", "3.7": "3.6.11-0" };

/** SHA-512 digests by file name. Only those that Kubernetes' or the program's own source code states. */
export const DIGESTS: Record<string, string> = {
  "cni-plugins-linux-amd64-v1.9.1.tgz":
    "3ea8a76852b7ddc62c087a34cccca2cb29822ca24214928cd172b28bf9d1486000ba3eb71a156445af31ff6a92c1dc3e01e702546c6ee016ef13fae06ccfb8fc",
};

/** The word for a program that comes from the host's own distribution, or that is left out. */
export const PACKAGED = "distribution";

/** What a cluster has that was made before clusters recorded their defaults. This never changes. */
export const UNRECORDED: DefaultReleases = {
  containerd: PACKAGED,
  runc: PACKAGED,
  crictl: PACKAGED,
  cniPlugins: "1.9.1",
  calico: "3.32.1",
  cilium: "1.18.4",
  metricsServer: "0.8.1",
  dashboard: "0.38.0",
  localPath: "0.0.32",
  nodeLocalDns: "1.26.8",
};
