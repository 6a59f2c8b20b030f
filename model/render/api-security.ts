// Encryption at rest and the audit log, as kubeadm settings and files.
import type { ClusterSpec } from "../cluster-spec";
import { PKI_FOLDER } from "../host-paths";
import { shortDigest, type Tree } from "../objects";
import { toYaml } from "./yaml";

/** Among the certificates, with which it is mounted, shared between control planes and backed up. */
export const ENCRYPTION_FILE = "encryption.yaml";
const [POLICIES, LOGS] = ["/etc/kubernetes/audit", "/var/log/kubernetes"];

const DEFAULT_POLICY = {
  omitStages: ["RequestReceived"],
  rules: [
    { level: "None", resources: [{ group: "coordination.k8s.io" }, { group: "", resources: ["events"] }] },
    { level: "Metadata", resources: [{ group: "", resources: ["secrets"] }] },
    { level: "None", verbs: ["get", "list", "watch"] },
    { level: "Metadata" },
  ],
};

/** Named after its content, so that a new policy is a new manifest and restarts the API server. */
export function auditFiles({ auditLog }: ClusterSpec): Record<string, string> {
  const policy = { apiVersion: "audit.k8s.io/v1", kind: "Policy", ...(auditLog?.policy ?? DEFAULT_POLICY) };
  return auditLog ? { [`${POLICIES}/policy-${shortDigest(policy)}.yaml`]: toYaml(policy) } : {};
}

export function apiServerSettings(spec: ClusterSpec): Tree | undefined {
  const { publicAddress, encryptSecrets, auditLog } = spec;
  const flags = {
    ...(encryptSecrets && { "encryption-provider-config": `${PKI_FOLDER}/${ENCRYPTION_FILE}` }),
    ...(auditLog && {
      "audit-policy-file": Object.keys(auditFiles(spec))[0],
      "audit-log-path": `${LOGS}/audit.log`,
      ...{ "audit-log-maxage": `${auditLog.maxAgeDays}`, "audit-log-maxsize": "100", "audit-log-maxbackup": "10" },
    }),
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
  const settings = {
    ...(outsideNames.length > 0 && { certSANs: outsideNames }),
    ...(extraArgs.length > 0 && { extraArgs }),
    ...(auditLog && { extraVolumes: [mount("audit-policy", POLICIES, true), mount("audit-log", LOGS, false)] }),
  };
  return Object.keys(settings).length > 0 ? settings : undefined;
}

/** The first provider writes. While some API servers lack the key, the others may only read with it. */
export function encryptionConfig(key: string, writes: boolean): string {
  const providers = [{ secretbox: { keys: [{ name: "key1", secret: key }] } }, { identity: {} }];
  const resources = [{ resources: ["secrets"], providers: writes ? providers : providers.toReversed() }];
  return `${JSON.stringify({ apiVersion: "apiserver.config.k8s.io/v1", kind: "EncryptionConfiguration", resources })}\n`;
}

export const encryptionKeyIn = (config: string): string | undefined => /"secret":"([^"]+)"/.exec(config)?.[1];
