import type { OpenShiftSite } from "../config/openshift";
import { mapValues, type Tree } from "../objects";
import { cinderStorageClass } from "../render/cinder-csi";
import { toYaml } from "../render/yaml";
import { OVERLAY_OVERHEAD } from "./plan";

export interface CloudFacts {
  mtu: number;
  authUrl: string;
  cloudCaCertificate?: string;
}

const singleton = (apiVersion: string, kind: string, spec: Tree): Tree => ({
  apiVersion,
  kind,
  metadata: { name: "cluster" },
  spec,
});

function identityProvider({ keystone }: OpenShiftSite, facts: CloudFacts): Record<string, Tree> {
  if (keystone === undefined) return {};
  const { url = facts.authUrl, domain: domainName, caCertificate = facts.cloudCaCertificate } = keystone;
  const metadata = { name: "keystone-ca", namespace: "openshift-config" };
  const settings = { url, domainName, ca: caCertificate && { name: metadata.name } };
  const identityProviders = [{ name: "keystone", mappingMethod: "claim", type: "Keystone", keystone: settings }];
  return {
    ...(caCertificate && {
      "keystone-ca.yaml": { apiVersion: "v1", kind: "ConfigMap", metadata, data: { "ca.crt": caCertificate } },
    }),
    "keystone-oauth.yaml": singleton("config.openshift.io/v1", "OAuth", { identityProviders }),
  };
}

/** For the installer's `manifests` folder, by file name. */
export function manifests(site: OpenShiftSite, facts: CloudFacts): Record<string, string> {
  const { networkType: type } = site;
  // OpenShift takes the pods' MTU, and not the network's.
  const overlay = { mtu: facts.mtu - OVERLAY_OVERHEAD[type] };
  const defaultNetwork = { type, [type === "OVNKubernetes" ? "ovnKubernetesConfig" : "openshiftSDNConfig"]: overlay };
  const registry = { managementState: "Managed", replicas: 2, storage: { swift: {} } };
  const objects = {
    "cluster-network-03-config.yml": singleton("operator.openshift.io/v1", "Network", { defaultNetwork }),
    ...identityProvider(site, facts),
    // OpenShift brings a default class of its own.
    "cinder-storage-class.yaml": cinderStorageClass(site.volumeType, false),
    ...(site.registry === "swift" && {
      "image-registry.yaml": singleton("imageregistry.operator.openshift.io/v1", "Config", registry),
    }),
  };
  return mapValues(objects, toYaml);
}
