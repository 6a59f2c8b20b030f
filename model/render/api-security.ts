// Encryption at rest, the audit log, OIDC and admission, as kubeadm settings and files.
import type { ClusterSpec } from "../cluster-spec";
import type { AdmissionConfig } from "../config/api-access";
import { PKI_FOLDER } from "../host-paths";
import { mapValues, shortDigest, type Tree } from "../objects";
import { FLANNEL_NAMESPACE } from "./flannel";
import { toYaml } from "./yaml";

/** Among the certificates, with which it is mounted, shared between control planes and backed up. */
export const ENCRYPTION_FILE = "encryption.yaml";
const POLICIES = "/etc/kubernetes/audit";
const LOGS = "/var/log/kubernetes";
const ACCESS = "/etc/kubernetes/access";
/** Their pods need the host. */
const SYSTEM_NAMESPACES = ["kube-system", FLANNEL_NAMESPACE, "longhorn-system", "metallb-system"];

const DEFAULT_POLICY = {
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", resources: [{ group: "coordination.k8s.io" }, { group: "", resources: ["events"] }] },
    { level: "Metadata", resources: [{ group: "", resources: ["secrets"] }] },
    { level: "None", verbs: ["get", "list", "watch"] },
    { level: "Metadata" },
  ],
};

function admissionText({ podSecurity, configuration }: AdmissionConfig = {}): string | undefined {
  const PodSecurity = podSecurity && {
    apiVersion: "pod-security.admission.config.k8s.io/v1",
    kind: "PodSecurityConfiguration",
    defaults: { enforce: podSecurity.enforce, warn: podSecurity.warn, audit: podSecurity.warn },
    exemptions: { namespaces: [...new Set([...SYSTEM_NAMESPACES, ...podSecurity.exemptNamespaces])] },
  };
  const plugins = Object.entries({ PodSecurity, ...configuration }).flatMap(([name, each]) =>
    each === undefined ? [] : { name, configuration: each },
  );
  if (plugins.length === 0) return undefined;
  return toYaml({ apiVersion: "apiserver.config.k8s.io/v1", kind: "AdmissionConfiguration", plugins });
}

/** By the flag that names each. It is named after its content, so that new content is a new manifest and restarts the API server. */
function filesByFlag({ auditLog, oidc, admission }: ClusterSpec): Record<string, { path: string; text: string }> {
  const policy = { apiVersion: "audit.k8s.io/v1", kind: "Policy", ...(auditLog?.policy ?? DEFAULT_POLICY) };
  const plugins = admissionText(admission);
  const issuerCa = oidc?.caCertificate;
  return {
    ...(auditLog && {
      "audit-policy-file": { path: `${POLICIES}/policy-${shortDigest(policy)}.yaml`, text: toYaml(policy) },
    }),
    ...(plugins && {
      "admission-control-config-file": { path: `${ACCESS}/admission-${shortDigest(plugins)}.yaml`, text: plugins },
    }),
    ...(issuerCa && { "oidc-ca-file": { path: `${ACCESS}/oidc-${shortDigest(issuerCa)}.crt`, text: issuerCa } }),
  };
}

/** By path. */
export const apiServerFiles = (spec: ClusterSpec): Record<string, string> =>
  Object.fromEntries(Object.values(filesByFlag(spec)).map(({ path, text }) => [path, text]));

/** It goes on serving while it says that it is not ready, so that any balancer has left it before it stops. */
const GRACEFUL_SHUTDOWN = { "shutdown-delay-duration": "5s", "shutdown-watch-termination-grace-period": "3s" };

function accessFlags({ oidc, admission: { enable = [], disable = [] } = {} }: ClusterSpec): Record<string, string> {
  return {
    ...(oidc && {
      "oidc-issuer-url": oidc.issuerUrl,
      "oidc-client-id": oidc.clientId,
      "oidc-username-claim": oidc.usernameClaim,
      "oidc-username-prefix": oidc.prefix,
      "oidc-groups-claim": oidc.groupsClaim,
      "oidc-groups-prefix": oidc.prefix,
      "oidc-signing-algs": "RS256,ES256",
    }),
    ...(enable.length > 0 && { "enable-admission-plugins": [...new Set(["NodeRestriction", ...enable])].join() }),
    ...(disable.length > 0 && { "disable-admission-plugins": disable.join() }),
  };
}

export function apiServerSettings(spec: ClusterSpec): Tree | undefined {
  const { publicAddress, encryptSecrets, auditLog } = spec;
  const paths = mapValues(filesByFlag(spec), ({ path }) => path);
  const flags = {
    ...(encryptSecrets && { "encryption-provider-config": `${PKI_FOLDER}/${ENCRYPTION_FILE}` }),
    ...paths,
    ...(auditLog && {
      "audit-log-path": `${LOGS}/audit.log`,
      "audit-log-maxage": `${auditLog.maxAgeDays}`,
      "audit-log-maxsize": "100",
      "audit-log-maxbackup": "10",
    }),
    ...accessFlags(spec),
    ...(!spec.stopsAtOnce && GRACEFUL_SHUTDOWN),
  };
  const mount = (name: string, path: string, readOnly: boolean): Tree => ({
    name,
    hostPath: path,
    mountPath: path,
    readOnly,
    pathType: "DirectoryOrCreate",
  });
  const extraArgs = Object.entries(flags).map(([name, value]) => ({ name, value }));
  const outsideNames = [publicAddress, spec.endpoint.localProxy?.outside?.host].filter((name) => name !== undefined);
  const extraVolumes = [
    ...(auditLog ? [mount("audit-policy", POLICIES, true), mount("audit-log", LOGS, false)] : []),
    ...(Object.values(paths).some((path) => path.startsWith(ACCESS)) ? [mount("access", ACCESS, true)] : []),
  ];
  const settings = {
    ...(outsideNames.length > 0 && { certSANs: outsideNames }),
    ...(extraArgs.length > 0 && { extraArgs }),
    ...(extraVolumes.length > 0 && { extraVolumes }),
  };
  return Object.keys(settings).length > 0 ? settings : undefined;
}

export interface EncryptionKey {
  name: string;
  secret: string;
}

/** The first key of the first provider writes. While some API servers lack the keys, the others may only read with them. */
export function encryptionConfig(keys: EncryptionKey[], writes: boolean): string {
  const providers = [{ secretbox: { keys } }, { identity: {} }];
  const resources = [{ resources: ["secrets"], providers: writes ? providers : providers.toReversed() }];
  return `${JSON.stringify({ apiVersion: "apiserver.config.k8s.io/v1", kind: "EncryptionConfiguration", resources })}\n`;
}

export const encryptionKeysIn = (config: string): EncryptionKey[] =>
  [...config.matchAll(/\{"name":"(\w+)","secret":"([^"]+)"\}/g)].map(([, name = "", secret = ""]) => ({
    name,
    secret,
  }));
