import { createHash } from "node:crypto";
import { minorOf } from "../versions";
import type { CloudControllerConfig } from "../config/openstack";
import type { KubernetesObject } from "../kubernetes-objects";
import { cinderCsi, cinderImages, cinderStorageClass } from "./cinder-csi";
import { accountWith, READ, workload } from "./rbac";

const NAME = "openstack-cloud-controller";
const FOLDER = "/etc/cloud";

export interface CloudConnection {
  authUrl: string;
  region?: string;
  caCertificate?: string;
  credentialId: string;
  credentialSecret: string;
  subnetId: string;
  externalNetworkId?: string;
  loadBalancerProvider?: string;
  /** With them on, the controller does not start on a cloud without Octavia. */
  hasLoadBalancers?: boolean;
  /** Cinder's zone for all claims, where that is not their node's. */
  volumeZone?: string;
}

const releaseOf = ({ version }: CloudControllerConfig, kubernetes: string): string =>
  version ?? `1.${minorOf(kubernetes)}.0`;
const controllerImage = (release: string): string =>
  `registry.k8s.io/provider-os/openstack-cloud-controller-manager:v${release}`;

export function cloudProviderImages(settings: CloudControllerConfig, kubernetes: string): string[] {
  const release = releaseOf(settings, kubernetes);
  return [controllerImage(release), ...(settings.cinder ? cinderImages(release) : [])];
}

function cloudConf(cloud: CloudConnection): string {
  const balancing = {
    "subnet-id": cloud.subnetId,
    "floating-network-id": cloud.externalNetworkId,
    "lb-provider": cloud.loadBalancerProvider,
    "lb-method": cloud.loadBalancerProvider === "ovn" ? "SOURCE_IP_PORT" : undefined,
  };
  const sections = {
    Global: {
      "auth-url": cloud.authUrl,
      region: cloud.region,
      "ca-file": cloud.caCertificate && `${FOLDER}/ca.crt`,
      "application-credential-id": cloud.credentialId,
      "application-credential-secret": cloud.credentialSecret,
    },
    LoadBalancer: cloud.hasLoadBalancers === false ? { enabled: false } : balancing,
    ...(cloud.volumeZone && { BlockStorage: { "ignore-volume-az": true } }),
  };
  const lines = Object.entries(sections).flatMap(([name, values]) => [
    `[${name}]`,
    ...Object.entries(values).flatMap(([key, value]) =>
      value === undefined || value === "" ? [] : `${key} = ${JSON.stringify(value)}`,
    ),
  ]);
  return `${lines.join("\n")}\n`;
}

/** OpenStack's cloud controller and, if wanted, Cinder CSI. The first object is a Secret. */
export function cloudProviderObjects(
  cluster: { name: string; version: string },
  settings: CloudControllerConfig,
  cloud: CloudConnection,
): KubernetesObject[] {
  const release = releaseOf(settings, cluster.version);
  const stringData = { "cloud.conf": cloudConf(cloud), "ca.crt": cloud.caCertificate };
  const access = {
    volume: { name: "cloud", secret: { secretName: "cloud-config" } },
    mount: { name: "cloud", mountPath: FOLDER, readOnly: true },
    flag: `--cloud-config=${FOLDER}/cloud.conf`,
    annotations: { "kubestead/cloud-config": createHash("sha256").update(JSON.stringify(stringData)).digest("hex") },
  };
  const flags = ["--cloud-provider=openstack", `--cluster-name=${cluster.name}`, "--bind-address=127.0.0.1"];
  const pod = {
    // It runs before any node is initialized, and so before cluster DNS does.
    hostNetwork: true,
    dnsPolicy: "Default",
    tolerations: [{ operator: "Exists" }],
    serviceAccountName: NAME,
    priorityClassName: "system-node-critical",
    nodeSelector: { "node-role.kubernetes.io/control-plane": "" },
    securityContext: { runAsUser: 1001 },
    containers: [
      {
        name: "manager",
        image: controllerImage(release),
        volumeMounts: [access.mount],
        command: ["/bin/openstack-cloud-controller-manager", access.flag, ...flags],
        resources: { requests: { cpu: "100m" } },
      },
    ],
    volumes: [access.volume],
  };
  return [
    { apiVersion: "v1", kind: "Secret", metadata: { name: "cloud-config", namespace: "kube-system" }, stringData },
    ...accountWith(NAME, {
      "core: nodes": `${READ} patch update delete`,
      "core: services": `${READ} patch update`,
      "core: nodes/status services/status": "patch update",
      "core: configmaps secrets": READ,
      "core: events": "create patch update",
      "coordination.k8s.io: leases": "get create update",
      "authentication.k8s.io: tokenreviews": "create",
      "authorization.k8s.io: subjectaccessreviews": "create",
    }),
    workload("DaemonSet", NAME, pod, access.annotations),
    ...(settings.cinder
      ? [...cinderCsi(cluster.name, release, access), cinderStorageClass(settings.volumeType, true, cloud.volumeZone)]
      : []),
  ];
}
