// The add-ons that are small enough to render here, so that they need no download.
import type { AddonsConfig } from "../config/addons";
import type { KubernetesObject } from "../kubernetes-objects";
import type { Releases } from "../releases/record";
import { accountWith, READ, workload } from "../render/rbac";
import { toYaml } from "../render/yaml";
import { isOlderRelease } from "../versions";
import { type ClusterDns, nodeLocalDns } from "./node-local-dns";

type Settings<Key extends keyof AddonsConfig> = NonNullable<AddonsConfig[Key]> & { version: string | undefined };

const namespace = "kube-system";
const RBAC = "rbac.authorization.k8s.io";
export const HELPER_IMAGE = "docker.io/library/busybox:1.37";
const securityContext = {
  allowPrivilegeEscalation: false,
  runAsNonRoot: true,
  runAsUser: 1000,
  capabilities: { drop: ["ALL"] },
};

const ADDON_IMAGES = {
  metricsServer: "registry.k8s.io/metrics-server/metrics-server",
  dashboard: "ghcr.io/headlamp-k8s/headlamp",
  localPath: "docker.io/rancher/local-path-provisioner",
  nodeLocalDns: "registry.k8s.io/dns/k8s-dns-node-cache",
};

type BuiltIn = keyof typeof ADDON_IMAGES;
export const BUILT_IN_ADDONS = Object.keys(ADDON_IMAGES) as BuiltIn[];

/** The name of its image, up to the release. */
export const imagePrefix = (name: BuiltIn): string => `${ADDON_IMAGES[name]}:${name === "nodeLocalDns" ? "" : "v"}`;
const imageOf = (name: BuiltIn, release = ""): string => imagePrefix(name) + release;

const service = (name: string, port: number, targetPort: number): KubernetesObject => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name, namespace },
  spec: { selector: { "app.kubernetes.io/name": name }, ports: [{ port, targetPort }] },
});

function metricsServer(
  { version, kubeletInsecureTls }: Settings<"metricsServer">,
  authorityRevision?: number,
): KubernetesObject[] {
  const name = "metrics-server";
  const binding = (kind: string, role: string, metadata: KubernetesObject["metadata"]): KubernetesObject => ({
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup: RBAC, kind, name: role },
    subjects: [{ kind: "ServiceAccount", name, namespace }],
  });
  const container = {
    name,
    image: imageOf("metricsServer", version),
    securityContext,
    // /dev/shm, because an emptyDir would keep the node from being drained.
    args: [
      "--cert-dir=/dev/shm",
      "--secure-port=10250",
      "--kubelet-preferred-address-types=InternalIP",
      "--metric-resolution=15s",
      ...(kubeletInsecureTls ? ["--kubelet-insecure-tls"] : []),
    ],
    readinessProbe: { httpGet: { path: "/readyz", port: 10250, scheme: "HTTPS" }, periodSeconds: 5 },
    resources: { requests: { cpu: "100m", memory: "200Mi" } },
  };
  const pod = { serviceAccountName: name, priorityClassName: "system-cluster-critical", containers: [container] };
  // It reads the kubelets' CA only as it starts, so new CAs must give it a new pod.
  const annotations = authorityRevision ? { "kubestead/authority-revision": `${authorityRevision}` } : undefined;
  const labels = { [`${RBAC}/aggregate-to-view`]: "true" };
  return [
    ...accountWith(name, { "core: nodes/metrics": "get", "core: pods nodes": READ }),
    binding("ClusterRole", "system:auth-delegator", { name: `${name}-delegator` }),
    binding("Role", "extension-apiserver-authentication-reader", { name, namespace }),
    {
      apiVersion: `${RBAC}/v1`,
      kind: "ClusterRole",
      metadata: { name: "metrics-reader", labels },
      rules: [{ apiGroups: ["metrics.k8s.io"], resources: ["pods", "nodes"], verbs: READ.split(" ") }],
    },
    workload("Deployment", name, pod, annotations),
    service(name, 443, 10250),
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: "v1beta1.metrics.k8s.io" },
      // It signs its own certificate at each start.
      spec: {
        group: "metrics.k8s.io",
        version: "v1beta1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        insecureSkipTLSVerify: true,
        service: { name, namespace },
      },
    },
  ];
}

/** It has no rights of its own: each user logs in with a token. */
function dashboard({ version }: Settings<"dashboard">): KubernetesObject[] {
  const name = "headlamp";
  const container = {
    name,
    image: imageOf("dashboard", version),
    args: ["-in-cluster"],
    securityContext: { ...securityContext, runAsUser: 100 },
  };
  return [workload("Deployment", name, { containers: [container] }), service(name, 80, 4466)];
}

function localPath({ version, folder, isDefault }: Settings<"localPath">): KubernetesObject[] {
  const name = "local-path";
  const helper = {
    tolerations: [{ key: "node.kubernetes.io/disk-pressure", operator: "Exists" }],
    containers: [{ name: "helper", image: HELPER_IMAGE }],
  };
  const data = {
    "config.json": JSON.stringify({ nodePathMap: [{ node: "DEFAULT_PATH_FOR_NON_LISTED_NODES", paths: [folder] }] }),
    "helperPod.yaml": toYaml({ apiVersion: "v1", kind: "Pod", metadata: { name: "helper-pod" }, spec: helper }),
    setup: '#!/bin/sh\nmkdir -m 0777 -p "${VOL_DIR:?}"\n',
    teardown: '#!/bin/sh\nrm -rf "${VOL_DIR:?}"\n',
  };
  const container = {
    name,
    image: imageOf("localPath", version),
    env: [{ name: "POD_NAMESPACE", value: namespace }],
    command: ["local-path-provisioner", "start", "--config=/etc/config/config.json", `--service-account-name=${name}`],
    volumeMounts: [{ name: "config", mountPath: "/etc/config" }],
  };
  const edit = `${READ} create patch update delete`;
  return [
    ...accountWith(name, {
      "core: nodes configmaps pods/log": READ,
      "core: persistentvolumeclaims": isOlderRelease(version ?? "", "0.0.33") ? READ : `${READ} update`,
      "core: persistentvolumes pods": edit,
      "core: events": "create patch",
      "storage.k8s.io: storageclasses": READ,
    }),
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "local-path-config", namespace }, data },
    workload("Deployment", name, {
      serviceAccountName: name,
      containers: [container],
      volumes: [{ name: "config", configMap: { name: "local-path-config" } }],
    }),
    {
      apiVersion: "storage.k8s.io/v1",
      kind: "StorageClass",
      provisioner: "rancher.io/local-path",
      volumeBindingMode: "WaitForFirstConsumer",
      metadata: { name, annotations: { "storageclass.kubernetes.io/is-default-class": `${isDefault}` } },
    },
  ];
}

export const builtInAddons = (
  addons: AddonsConfig,
  releases: Releases,
  { dns, authorityRevision }: { dns?: ClusterDns; authorityRevision?: number } = {},
): Record<string, KubernetesObject[]> => ({
  ...(addons.metricsServer && {
    "metrics-server": metricsServer({ ...addons.metricsServer, version: releases.metricsServer }, authorityRevision),
  }),
  ...(addons.dashboard && { dashboard: dashboard({ version: releases.dashboard }) }),
  ...(addons.localPath && { "local-path": localPath({ ...addons.localPath, version: releases.localPath }) }),
  ...(addons.nodeLocalDns &&
    dns && {
      "node-local-dns": nodeLocalDns(imageOf("nodeLocalDns", releases.nodeLocalDns), addons.nodeLocalDns.address, dns),
    }),
});

export const builtInImages = (releases: Releases): string[] =>
  BUILT_IN_ADDONS.flatMap((name) => (releases[name] === undefined ? [] : imageOf(name, releases[name])));
