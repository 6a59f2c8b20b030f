// What `hardening: cis` sets. docs/cis.md has each control.
import { hasOwnEncryption } from "./cluster-spec";
import type { KubernetesConfig } from "./config/kubernetes";
import { PKI_FOLDER } from "./host-paths";
import { merge, type Tree } from "./objects";
import { mergeLists } from "./render/kubeadm";

const CIPHERS = ["ECDSA", "RSA"].flatMap((key) =>
  ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"].map(
    (cipher) => `TLS_ECDHE_${key}_WITH_${cipher}`,
  ),
);

const withFlags = (flags: Record<string, string>): Tree => ({
  extraArgs: Object.entries({ profiling: "false", ...flags }).map(([name, value]) => ({ name, value })),
});

const CLUSTER = {
  apiServer: withFlags({
    "kubelet-certificate-authority": `${PKI_FOLDER}/ca.crt`,
    "service-account-extend-token-expiration": "false",
    "tls-cipher-suites": CIPHERS.join(),
  }),
  controllerManager: withFlags({ "terminated-pod-gc-threshold": "1000" }),
  scheduler: withFlags({}),
};

const KUBELET = { serverTLSBootstrap: true, seccompDefault: true, podPidsLimit: 4096, tlsCipherSuites: CIPHERS };

export function withHardening(kubernetes: KubernetesConfig): KubernetesConfig {
  const { hardening, kubeadm, kubelet, admission = {}, auditLog, encryptSecrets } = kubernetes;
  if (hardening === undefined) return kubernetes;
  const enable = ["DenyServiceExternalIPs", ...(admission.enable ?? [])].filter(
    (name) => !admission.disable?.includes(name),
  );
  return {
    ...kubernetes,
    kubeadm: { ...kubeadm, cluster: merge(CLUSTER, kubeadm.cluster, mergeLists) },
    kubelet: merge(KUBELET, kubelet),
    admission: { podSecurity: { enforce: "baseline", warn: "restricted", exemptNamespaces: [] }, ...admission, enable },
    auditLog: auditLog ?? { maxAgeDays: 30 },
    encryptSecrets: encryptSecrets ?? !hasOwnEncryption(kubernetes),
  };
}
