// Kubespray's variables, as the settings of a new kubeadm cluster.
import { AddressRange } from "../../addresses";
import { type Flags, flagsIn } from "../../adoption/survey";
import { filtered } from "../../adoption/trees";
import { OWN_KUBELET_FLAGS } from "../../config/tuning";
import { isTree, mapValues, type Tree } from "../../objects";
import { withoutSecrets } from "../../redact";
import { asArguments } from "../live/control-plane";
import type { NodeDraft } from "../pools";
import type { Decide } from "../stack-text";
import type { Variables } from "./variables";

const NEWEST = "1.37.3";
const DEFAULT_PODS = "10.233.64.0/18";

/** Where Kubespray keeps its own files, and values of its sample that make no difference here. */
const WITHOUT_EFFECT = [
  /^(bin|local_release|credentials|kubeadm_patches|kube_(config|script|manifest|cert|token)|default_kubelet_config)_dir$/,
  /^(kube_owner|kube_cert_group|retry_stagger|kubeadm_certificate_key|kube_apiserver_ip|skydns_server(_secondary)?)$/,
  /^(loadbalancer_apiserver_healthcheck_port|nodelocaldns_(second_)?health_port|nodelocaldns_secondary_skew_seconds)$/,
];
const USUAL: Record<string, unknown> = {
  container_manager: "containerd",
  etcd_deployment_type: "host",
  etcd_data_dir: "/var/lib/etcd",
  dns_mode: "coredns",
  k8s_image_pull_policy: "IfNotPresent",
  kube_api_anonymous_auth: true,
  event_ttl_duration: "1h0m0s",
};
/** Settings that count only while their switch is on. */
const PARTS: [RegExp, (variables: Variables) => boolean][] = [
  [/^docker_/, (all) => all.peek("container_manager") === "docker"],
  [/_ipv6$/, (all) => all.peek("ipv6_stack") === "true"],
  [/^kube_ovn_/, (all) => all.peek("kube_network_plugin") === "kube-ovn"],
  [/^(macvlan_|enable_nat_default_gateway)/, (all) => all.peek("kube_network_plugin") === "macvlan"],
  [/^calico_/, (all) => (all.peek("kube_network_plugin") ?? "calico") === "calico"],
  [/^coredns_k8s_external/, (all) => all.peek("enable_coredns_k8s_external") === "true"],
  ...["metallb", "kube_vip", "ntp"].map((part): (typeof PARTS)[number] => [
    new RegExp(`^${part}_(?!enabled)`),
    (all) => all.peek(`${part}_enabled`) === "true",
  ]),
];

export const isHarmlessInKubespray = (variables: Variables, name: string, value: unknown): boolean =>
  WITHOUT_EFFECT.some((pattern) => pattern.test(name)) ||
  USUAL[name] === value ||
  PARTS.some(([pattern, isOn]) => pattern.test(name) && !isOn(variables));

const present = (tree: Tree): Tree =>
  filtered(tree, (value) => value !== undefined && JSON.stringify(value) !== "[]" && JSON.stringify(value) !== "{}");
const textsOf = (list: unknown[] | undefined): string[] => (list ?? []).map(String);
const joined = (list: unknown[] | undefined): string | undefined => textsOf(list).join() || undefined;

function gatesOf(variables: Variables, own: string): Record<string, boolean> {
  const ofPart = textsOf(variables.list(own));
  const ofAll = textsOf(variables.list("kube_feature_gates"));
  return Object.fromEntries(
    (ofPart.length > 0 ? ofPart : ofAll)
      .map((gate) => gate.split("="))
      .map(([name = "", isOn = ""]) => [name.trim(), /true/i.test(isOn)]),
  );
}

function endpointOf(variables: Variables): Tree {
  const balancer = variables.map("loadbalancer_apiserver");
  const name = variables.text("apiserver_loadbalancer_domain_name");
  const virtualIp = variables.flag("kube_vip_enabled") ? variables.text("kube_vip_address") : undefined;
  const hasLocalProxy = variables.flag("loadbalancer_apiserver_localhost");
  // A new cluster's proxy has a port of its own.
  variables.number("loadbalancer_apiserver_port");
  if (virtualIp !== undefined) return { virtualIp };
  if (balancer === undefined) return { localProxy: {} };
  return { host: name ?? balancer.address, port: balancer.port, localProxy: hasLocalProxy ? {} : undefined };
}

function extraArgs(variables: Variables, component: string, named: Record<string, string | undefined> = {}): Tree {
  const gates = Object.entries(gatesOf(variables, `kube_${component}_feature_gates`)).map(
    ([name, isOn]) => `${name}=${isOn}`,
  );
  const flags = {
    ...named,
    "feature-gates": joined(gates),
    "tls-min-version": variables.text("tls_min_version"),
    "tls-cipher-suites": joined(variables.list("tls_cipher_suites")),
    ...mapValues(variables.map(`kube_kubeadm_${component}_extra_args`) ?? {}, String),
  };
  return { extraArgs: asArguments(present(flags) as Flags) };
}

function apiServerOf(variables: Variables): Tree {
  const oidc = variables.flag("kube_oidc_auth")
    ? ["client_id", "username_claim", "username_prefix", "groups_claim", "groups_prefix"]
    : [];
  const flags = {
    "enable-admission-plugins": joined(variables.list("kube_apiserver_enable_admission_plugins")),
    "disable-admission-plugins": joined(variables.list("kube_apiserver_disable_admission_plugins")),
    "service-node-port-range": variables.text("kube_apiserver_node_port_range"),
    "oidc-issuer-url": oidc.length > 0 ? variables.text("kube_oidc_url") : undefined,
    ...Object.fromEntries(oidc.map((key) => [`oidc-${key.replace("_", "-")}`, variables.text(`kube_oidc_${key}`)])),
  };
  const { address } = variables.map("loadbalancer_apiserver") ?? {};
  const certSANs = [
    ...textsOf(variables.list("supplementary_addresses_in_ssl_keys")),
    ...(typeof address === "string" ? [address] : []),
  ];
  return { ...extraArgs(variables, "apiserver", flags), certSANs };
}

/** A share for each node, or Kubernetes could not give the last ones any. */
function podRangeOf(variables: Variables, nodes: number, decide: Decide): Tree {
  const given = variables.text("kube_pods_subnet");
  const prefix = variables.number("kube_network_node_prefix") ?? 24;
  const podCidr = given ?? DEFAULT_PODS;
  const missingBits = Math.ceil(Math.log2(nodes)) - (prefix - (AddressRange.tryParse(podCidr)?.prefix ?? 0));
  if (missingBits <= 0) return { podCidr, nodeCidrPrefix: prefix === 24 ? undefined : prefix };
  decide(
    ["kubernetes", "podCidr"],
    `${podCidr} has no /${prefix} for each of ${nodes} nodes, so this differs from the inventory.`,
  );
  if (given !== undefined) return { podCidr, nodeCidrPrefix: prefix + missingBits };
  return { podCidr: `10.128.0.0/${18 - missingBits}`, nodeCidrPrefix: prefix };
}

function mirrorsOf(variables: Variables, decide: Decide): Tree {
  const mirrors = (variables.list("containerd_registries_mirrors") ?? [])
    .filter(isTree)
    .map(({ prefix, mirrors: hosts }) => {
      const [first, ...others] = [hosts].flat().filter(isTree);
      if (others.length > 0 || first?.skip_verify || first?.header || first?.ca)
        decide(["sources"], `only the address of the first mirror of ${String(prefix)} was carried over.`);
      return [String(prefix), first?.host] as const;
    });
  return Object.fromEntries(mirrors.filter(([, url]) => typeof url === "string" && withoutSecrets(url) === url));
}

function sourcesOf(variables: Variables, decide: Decide): Tree {
  const proxy = variables.peek("https_proxy") ?? variables.peek("http_proxy");
  const url =
    proxy !== undefined && withoutSecrets(proxy) === proxy ? variables.text("https_proxy", "http_proxy") : undefined;
  return {
    registries: mirrorsOf(variables, decide),
    proxy: url && { url, noProxy: variables.text("additional_no_proxy")?.split(",") },
    ntp: variables.flag("ntp_enabled")
      ? textsOf(variables.list("ntp_servers")).map((line) => line.split(" ")[0])
      : undefined,
    dns: variables.list("upstream_dns_servers"),
  };
}

const release = (variables: Variables, name: string): string | undefined => variables.text(name)?.replace(/^v/, "");

/** Where the inventory is silent, Kubespray's own defaults are taken. */
export function kubespraySettings(variables: Variables, nodes: number, decide: Decide): Tree {
  decide(
    ["kubernetes"],
    "this builds a new cluster. For one that runs, import with --live: that sets adopt, cni: none and its own endpoint.",
  );
  const written = variables.text("kube_version");
  const version = /^v?1\.(3[1-9]|[4-9]\d)\.\d+$/.test(written ?? "") ? written : undefined;
  if (version === undefined)
    decide(["kubernetes", "version"], `the version.${written ? ` The inventory has ${written}.` : ""}`);
  const plugin = variables.text("kube_network_plugin") ?? "calico";
  const cni = ["calico", "cilium", "flannel"].includes(plugin) ? plugin : "none";
  if (cni === "none" && !["cni", "none"].includes(plugin))
    decide(["kubernetes", "cni"], `kubestead does not install ${plugin}. Add it under addons, or choose another.`);
  const mode = variables.text("kube_proxy_mode") ?? "ipvs";
  const hasLocalDns = variables.flag("enable_nodelocaldns") ?? true;
  const localDns = variables.text("nodelocaldns_ip") ?? "169.254.25.10";
  const bindPort = variables.number("kube_apiserver_port") ?? 6443;
  const clusterName = variables.text("cluster_name");
  const cluster = {
    imageRepository: variables.text("kube_image_repo"),
    apiServer: apiServerOf(variables),
    controllerManager: extraArgs(variables, "controller"),
    scheduler: extraArgs(variables, "scheduler"),
    proxy: { disabled: variables.flag("kube_proxy_remove") || undefined },
  };
  const kubernetes = present({
    version: version ?? NEWEST,
    cni,
    [cni]: cni === "calico" || cni === "cilium" ? { version: release(variables, `${cni}_version`) } : undefined,
    ...podRangeOf(variables, nodes, decide),
    serviceCidr: variables.text("kube_service_addresses") ?? "10.233.0.0/18",
    dnsDomain: variables.text("dns_domain") ?? clusterName,
    encryptSecrets: variables.flag("kube_encrypt_secret_data") || undefined,
    swap: variables.flag("kubelet_fail_swap_on") === false ? "keep" : "disable",
    cniPluginsVersion: release(variables, "cni_version"),
    containerd: { version: release(variables, "containerd_version"), runcVersion: release(variables, "runc_version") },
    kubeadm: { cluster, init: { localAPIEndpoint: { bindPort: bindPort === 6443 ? undefined : bindPort } } },
    kubeProxy: {
      mode,
      ipvs: { strictARP: variables.flag("kube_proxy_strict_arp") || undefined },
      featureGates: gatesOf(variables, "kube_proxy_feature_gates"),
    },
    kubelet: { clusterDNS: hasLocalDns && mode === "ipvs" ? [localDns] : undefined },
  });
  const addons = {
    metricsServer: variables.flag("metrics_server_enabled")
      ? { kubeletInsecureTls: variables.flag("metrics_server_kubelet_insecure_tls") ?? true }
      : undefined,
    localPath: variables.flag("local_path_provisioner_enabled")
      ? { isDefault: variables.flag("local_path_provisioner_is_default_storageclass") ?? true }
      : undefined,
    nodeLocalDns: hasLocalDns ? { address: localDns } : undefined,
  };
  const auditLog = variables.flag("kubernetes_audit")
    ? { maxAgeDays: variables.number("audit_log_maxage") }
    : undefined;
  return {
    kubernetes: { ...kubernetes, endpoint: endpointOf(variables), auditLog },
    ...present({ sources: sourcesOf(variables, decide), addons }),
  };
}

/** What Kubespray lets each host have for itself. */
export function kubesprayNode(variables: Variables): Pick<NodeDraft, "tuning" | "labels" | "taints"> {
  const reserved = (scope: string): Tree => ({
    cpu: variables.text(`${scope}_cpu_reserved`),
    memory: variables.text(`${scope}_memory_reserved`),
    "ephemeral-storage": variables.text(`${scope}_ephemeral_storage_reserved`),
    pid: variables.text(`${scope}_pid_reserved`),
  });
  const kubelet = {
    maxPods: variables.number("kubelet_max_pods"),
    podPidsLimit: variables.number("kubelet_pod_pids_limit"),
    kubeReserved: reserved("kube"),
    systemReserved: reserved("system"),
    evictionHard: variables.map("eviction_hard"),
    cpuManagerPolicy: variables.text("kubelet_cpu_manager_policy"),
    serverTLSBootstrap: variables.flag("kubelet_rotate_server_certificates") || undefined,
    featureGates: gatesOf(variables, "kubelet_feature_gates"),
    ...variables.map("kubelet_config_extra_args"),
  };
  const flags = { v: variables.text("kube_log_level"), ...flagsIn(textsOf(variables.list("kubelet_custom_flags"))) };
  const sysctls = (variables.list("additional_sysctl") ?? [])
    .filter(isTree)
    .map(({ name, value }) => [String(name), String(value)] as const);
  const taints = textsOf(variables.list("node_taints")).map((taint) => {
    const [, key, value, effect] = /^([^=:]*)(?:=([^:]*))?:?(.*)$/s.exec(taint) ?? [];
    return { key, value: value || undefined, effect };
  });
  return {
    tuning: present({
      kubelet,
      kubeletFlags: filtered(flags, (_value, [flag = ""]) => !OWN_KUBELET_FLAGS.includes(flag)),
      sysctls: Object.fromEntries(sysctls),
    }),
    labels: mapValues(variables.map("node_labels") ?? {}, (value) => (value === null ? "" : `${value as string}`)),
    taints,
  };
}
