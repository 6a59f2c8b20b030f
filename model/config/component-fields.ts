// The fields of the kubelet's and kube-proxy's configurations, which those programs would silently pass over or die on.
import type { ConfigPath, Problem } from "../errors";
import { isTree } from "../objects";
import { didYouMean } from "./tidy";

/** The newest minor whose fields are listed. A later one may have more. */
export const FIELDS_MINOR = 37;

interface Kind {
  name: string;
  fits(value: unknown): boolean;
}

const isText = (value: unknown): value is string => typeof value === "string";
const mapOf =
  (fits: Kind["fits"]): Kind["fits"] =>
  (value) =>
    isTree(value) && Object.values(value).every(fits);

const KINDS = {
  boolean: { name: "true or false", fits: (value) => typeof value === "boolean" },
  whole: { name: "a whole number", fits: Number.isInteger },
  number: { name: "a number", fits: (value) => typeof value === "number" },
  text: { name: "text. Put a number in quotes", fits: isText },
  duration: {
    name: "a duration, such as 30s or 5m",
    fits: (value) => isText(value) && /^-?(0|(\d*\.?\d+(ns|us|µs|ms|s|m|h))+)$/.test(value),
  },
  list: { name: "a list", fits: Array.isArray },
  map: { name: "a map", fits: isTree },
  texts: { name: "a map of texts. Put each number in quotes", fits: mapOf(isText) },
  switches: { name: "a map of true or false", fits: mapOf((value) => typeof value === "boolean") },
} satisfies Record<string, Kind>;

/** Names by their kind, and the sections below. */
type Fields = Partial<Record<keyof typeof KINDS, string>> & { sections?: Record<string, Fields> };

export const KUBELET_FIELDS: Fields = {
  boolean: `cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn
    kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings protectKernelDefaults
    registerNode rotateCertificates runOnce seccompDefault serializeImagePulls serverTLSBootstrap singleProcessOOMKill`,
  text: `apiVersion kind address cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
    containerRuntimeEndpoint contentType cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy
    imageServiceEndpoint kubeReservedCgroup kubeletCgroups memoryManagerPolicy memoryReservationPolicy podCIDR podLogsDir providerID
    reservedSystemCPUs resolvConf showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup
    tlsCertFile tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir`,
  duration: `containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency
    runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency
    volumeStatsAggPeriod`,
  whole: `containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort
    imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS maxOpenFiles
    maxParallelImagePulls maxPods nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort
    registryBurst registryPullQPS`,
  number: "memoryThrottlingFactor",
  list: `allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist registerWithTaints
    reservedMemory shutdownGracePeriodByPodPriority tlsCipherSuites tlsCurvePreferences`,
  texts: `cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod
    kubeReserved qosReserved systemReserved topologyManagerPolicyOptions`,
  switches: "featureGates",
  map: "logging staticPodURLHeader tracing",
  sections: {
    authentication: {
      sections: {
        x509: { text: "clientCAFile" },
        webhook: { boolean: "enabled", duration: "cacheTTL" },
        anonymous: { boolean: "enabled" },
      },
    },
    authorization: { text: "mode", sections: { webhook: { duration: "cacheAuthorizedTTL cacheUnauthorizedTTL" } } },
    memorySwap: { text: "swapBehavior" },
    crashLoopBackOff: { duration: "maxContainerRestartPeriod" },
    userNamespaces: { whole: "idsPerPod" },
  },
};

const SYNC = "minSyncPeriod syncPeriod";

export const KUBE_PROXY_FIELDS: Fields = {
  text: `apiVersion kind bindAddress clusterCIDR detectLocalMode healthzBindAddress hostnameOverride metricsBindAddress mode portRange
    showHiddenMetricsForVersion`,
  boolean: "bindAddressHardFail enableProfiling windowsRunAsService",
  whole: "oomScoreAdj",
  duration: "configSyncPeriod",
  list: "nodePortAddresses",
  switches: "featureGates",
  map: "clientConnection logging winkernel",
  sections: {
    iptables: { whole: "masqueradeBit", boolean: "localhostNodePorts masqueradeAll", duration: SYNC },
    nftables: { whole: "masqueradeBit", boolean: "masqueradeAll", duration: SYNC },
    ipvs: {
      text: "scheduler",
      list: "excludeCIDRs",
      boolean: "strictARP",
      duration: `${SYNC} tcpFinTimeout tcpTimeout udpTimeout`,
    },
    conntrack: {
      whole: "maxPerCore min",
      boolean: "tcpBeLiberal",
      duration: "tcpCloseWaitTimeout tcpEstablishedTimeout udpStreamTimeout udpTimeout",
    },
    detectLocal: { text: "bridgeInterface interfaceNamePrefix" },
  },
};

function kindsOf({ sections = {}, ...names }: Fields): Map<string, Kind> {
  const plain = Object.entries(names).flatMap(([kind, words]) =>
    words.split(/\s+/).map((name) => [name, KINDS[kind as keyof typeof KINDS]] as const),
  );
  return new Map<string, Kind>([...plain, ...Object.keys(sections).map((name) => [name, KINDS.map] as const)]);
}

/** `check` cannot read a secret, and Pulumi hands over an empty value as "". */
const isUnreadable = (value: unknown): boolean => (value ?? "") === "" || (isTree(value) && "secure" in value);

export function* fieldProblems(
  fields: Fields,
  settings: unknown,
  path: ConfigPath,
  isListWhole: boolean,
): Generator<Problem> {
  const kinds = kindsOf(fields);
  for (const [name, value] of Object.entries(isTree(settings) && !isUnreadable(settings) ? settings : {})) {
    const kind = kinds.get(name);
    const at = [...path, name];
    if (kind === undefined) {
      if (isListWhole) yield { path: at, message: `unknown field${didYouMean(name, [...kinds.keys()])}` };
    } else if (!isUnreadable(value) && !kind.fits(value)) yield { path: at, message: `must be ${kind.name}` };
    else if (fields.sections?.[name]) yield* fieldProblems(fields.sections[name], value, at, isListWhole);
  }
}
