// Hosts that act out kubestead's scripts and API requests. They record what they suffer, and which promises are
// broken. They know nothing of plans.
import type { ApiRequest, ApiResponse } from "../../clients/kubernetes/api-server";
import { kubeconfigFor } from "../../model/kubeconfig";
import type { KubernetesObject, Pod } from "../../model/kubernetes-objects";
import { valueAt } from "../../model/objects";
import type { Loss } from "../../model/plan/plan";
import { ADOPTION_ACTS } from "./adoption";
import { type Answer, NODES, SimulatedApi } from "./api";
import { AUTHORITY_ACTS } from "./authorities";
import { blankSystem, type Distribution, SimulatedHost } from "./host";
import { K3S_ACTS, reconcileK3sNode } from "./k3s";
import { KUBE_PROXY, KUBEADM_ACTS } from "./kubeadm";
import { POD_ACTS, runningKubelet } from "./kubelet";
import { type Longhorn, LONGHORN_API } from "./longhorn";
import { MICROK8S_ACTS } from "./microk8s";
import { readScript } from "./script";
import { SYSTEM_ACTS } from "./system";
import { Workloads } from "./workloads";

const ACTS = [
  ...AUTHORITY_ACTS,
  ...POD_ACTS,
  ...ADOPTION_ACTS,
  ...KUBEADM_ACTS,
  ...K3S_ACTS,
  ...MICROK8S_ACTS,
  ...SYSTEM_ACTS,
];
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const SERVER = { server: "https://127.0.0.1:6443", "certificate-authority-data": "AUTHORITY" };
const KUBECONFIG = kubeconfigFor("simulated", SERVER, "admin", { token: "simulated" });
const BOOT_MS = 5000;
const RESTART_MS = 1500;
/** No check can see a failure that comes just after it. */
const UNFORESEEN_MS = 1000;

const CONTROL_PLANE_LABELS: Record<Distribution, string> = {
  kubeadm: "node-role.kubernetes.io/control-plane",
  k3s: "node-role.kubernetes.io/control-plane",
  microk8s: "node.kubernetes.io/microk8s-controlplane",
};

export interface Suffering {
  node: string;
  loss: Loss;
  what: string;
}

/** What a restart takes away besides the program itself. */
export interface Reach {
  api?: boolean;
  etcd?: boolean;
}

export class SimulatedCluster {
  readonly api = new SimulatedApi();
  readonly workloads = new Workloads();
  readonly hosts = new Map<string, SimulatedHost>();
  /** The members of its datastore, whichever that is. */
  readonly etcd = new Set<string>();
  readonly tokens = new Set<string>();
  longhorn?: Longhorn;
  metrics = "apiserver_request_total 1\n";
  /** By flag: the first minor that lacks it. */
  droppedFlags: Record<string, number> = {};
  hasEncryptedSecrets = false;

  suffered: Suffering[] = [];
  readonly brokenPromises = new Set<string>();
  apiWasAway = false;
  mostNodesOut = 0;
  maxUnavailable = 1;
  /** While it is destroyed, nothing is promised. */
  isEnding = false;

  /** Without a `clock`, time is real. */
  constructor(
    readonly authority: string,
    private readonly clock?: { now: number },
  ) {}

  get now(): number {
    return this.clock?.now ?? Date.now();
  }

  add(name: string, address: string): SimulatedHost {
    const host = this.hosts.get(name) ?? new SimulatedHost(name, address);
    this.hosts.set(name, host);
    return host;
  }

  kubeconfigOf({ system }: SimulatedHost): string {
    return KUBECONFIG.replace("AUTHORITY", btoa(system.authority ?? ""));
  }

  /** Returns what the script prints. It throws if the script fails. */
  run(host: SimulatedHost, script: string, failsHalfWay = false): string {
    const { code, files } = readScript(script);
    for (const [pattern, act] of ACTS) {
      const groups = pattern.exec(code)?.slice(1);
      if (groups === undefined) continue;
      const output = act({ cluster: this, host, code, files, groups, failsHalfWay }) ?? "";
      if (failsHalfWay) throw new Error("No space left on device");
      return output;
    }
    // Recorded, since the caller may take a failure in its stride.
    this.brokenPromises.add(`No simulation of this script:\n${code}`);
    throw new Error(`No simulation of this script:\n${code}`);
  }

  answer(host: SimulatedHost, request: ApiRequest): ApiResponse {
    if (!this.servesApi(host)) return { status: 503, body: "[-]etcd failed" };
    if (request.path === "/metrics") return { status: 200, body: this.metrics };
    const answer = this.route(request);
    if (typeof answer !== "number") return { status: 200, body: JSON.stringify(answer) };
    const message = answer === 429 ? "Cannot evict pod as it would violate the pod's disruption budget." : `${answer}`;
    return { status: answer, body: JSON.stringify({ kind: "Status", message }) };
  }

  isUp(host: SimulatedHost): boolean {
    return this.now >= host.downUntil;
  }

  isMember({ system }: SimulatedHost): boolean {
    return system.role !== undefined && system.authority === this.authority;
  }

  isReady(host: SimulatedHost): boolean {
    return this.isUp(host) && this.isMember(host);
  }

  isVoting(name: string): boolean {
    const host = this.hosts.get(name);
    if (host === undefined || !this.etcd.has(name)) return false;
    return host.system.role === "control-plane" && this.isReady(host) && this.now >= host.etcdAwayUntil;
  }

  hasQuorum(): boolean {
    return [...this.etcd].filter((name) => this.isVoting(name)).length * 2 > this.etcd.size;
  }

  servesApi(host: SimulatedHost): boolean {
    return this.isVoting(host.name) && this.now >= host.apiAwayUntil && this.hasQuorum();
  }

  /** Makes the host a node. */
  admit(host: SimulatedHost, distribution: Distribution, role: "control-plane" | "worker"): void {
    const { name, system } = host;
    if (this.isBanned(name)) throw new Error(`an admission policy refuses the Node ${name}`);
    Object.assign(system, { distribution, role, authority: this.authority, runningVersion: system.installedVersion });
    host.isAwaited = false;
    if (role === "control-plane") this.etcd.add(name);
    const labels = role === "control-plane" ? { [CONTROL_PLANE_LABELS[distribution]]: "" } : {};
    if (this.api.node(name) === undefined) this.workloads.drained.delete(name);
    this.api.write(`${NODES}/${name}`, { metadata: { name, labels }, spec: {} });
  }

  /** Restarts one of Kubernetes' programs, if it has been given other settings than it runs with. */
  reload(host: SimulatedHost, program: string, settings: string, reach?: Reach): boolean {
    const isChanged = host.system.running[program] !== settings;
    if (isChanged) this.restart(host, program, reach);
    host.system.running[program] = settings;
    return isChanged;
  }

  restart(host: SimulatedHost, program: string, { api, etcd }: Reach = {}): void {
    if (!this.isMember(host)) return;
    this.disrupt(host, "services", `${program} restarted`, () => {
      host.scriptRunsUntil = host.servicesAwayUntil = this.now + RESTART_MS;
      // An API server is ready only some time after the script that restarts it has ended.
      if (api && host.system.role === "control-plane")
        host.apiAwayUntil = host.servicesAwayUntil = this.now + 2 * RESTART_MS;
      if (etcd) host.etcdAwayUntil = this.now + RESTART_MS;
    });
  }

  /** For a change that no pod on the node may be running for. */
  disruptDrained(host: SimulatedHost, what: string, change: () => void): void {
    const node = this.api.node(host.name);
    const isDrained = node?.spec.unschedulable && this.workloads.drained.has(host.name);
    if (node === undefined || !this.isMember(host)) return change();
    if (!isDrained && this.isUp(host)) this.breakPromise(`${host.name} ${what} without a drain`);
    this.disrupt(host, "pods", what, change);
  }

  /** Stops Kubernetes on the host for good. */
  expel(host: SimulatedHost, what: string): void {
    this.disruptDrained(host, what, () => {
      Object.assign(host.system, { role: undefined, authority: undefined });
    });
  }

  reboot(host: SimulatedHost): void {
    this.disruptDrained(host, "was rebooted", () => this.boot(host));
  }

  switchOff(host: SimulatedHost): void {
    this.disruptDrained(host, "was shut down", () => {
      host.crashedAt = undefined;
      host.downUntil = Infinity;
    });
  }

  boot(host: SimulatedHost): void {
    host.boots += 1;
    host.crashedAt = undefined;
    host.downUntil = this.now + BOOT_MS;
    host.system.needsReboot = false;
    host.system.runningVersion = host.system.installedVersion;
  }

  /** It goes down by itself, and comes back unless it `staysOff`. */
  crash(host: SimulatedHost, staysOff = false): void {
    if (!this.isUp(host)) return;
    this.boot(host);
    host.crashedAt = this.now;
    if (staysOff) host.downUntil = Infinity;
  }

  /** A kubelet that still has its credentials registers its Node again. */
  switchOn(host: SimulatedHost): void {
    const { distribution, role } = host.system;
    this.boot(host);
    if (distribution && role && this.isMember(host) && !this.isBanned(host.name)) this.admit(host, distribution, role);
  }

  /** Gives a host that is off a new system disk. */
  wipe(host: SimulatedHost): void {
    const wasNode = host.system.distribution !== undefined;
    host.system = blankSystem();
    host.disks += 1;
    if (!wasNode) return;
    host.isAwaited = true;
    this.suffered.push({ node: host.name, loss: "disk", what: "was wiped" });
    const holdsData = (name: string): boolean => this.hosts.get(name)?.system.role === "control-plane";
    if (![...this.etcd].some(holdsData)) this.breakPromise("the last copy of etcd's data was wiped");
  }

  deleteNode(name: string): void {
    const host = this.hosts.get(name);
    if (this.api.node(name) === undefined) return;
    if (host !== undefined && !host.isAwaited) this.suffered.push({ node: name, loss: "membership", what: "left" });
    this.api.objects.delete(`${NODES}/${name}`);
  }

  breakPromise(promise: string): void {
    if (!this.isEnding) this.brokenPromises.add(promise);
  }

  /** The nodes that kubestead has out of service now, in any way. */
  nodesOut(): SimulatedHost[] {
    return [...this.hosts.values()].filter((host) => {
      const node = this.api.node(host.name);
      if (host.isAwaited) return true;
      if (node === undefined) return false;
      const isDown = !this.isUp(host) && host.crashedAt === undefined;
      return Boolean(node.spec.unschedulable) || isDown || !this.isMember(host) || this.now < host.servicesAwayUntil;
    });
  }

  /** The policies' expressions are not evaluated: one that is bound and names the node refuses it. */
  private isBanned(name: string): boolean {
    const bindings = this.api.list<KubernetesObject>(`${ADMISSION}/validatingadmissionpolicybindings`);
    return bindings.some((binding) => {
      const policyName = String(valueAt(binding, ["spec", "policyName"]));
      const policy = this.api.objects.get(`${ADMISSION}/validatingadmissionpolicies/${policyName}`);
      return JSON.stringify(valueAt(policy, ["spec"]) ?? {}).includes(name);
    });
  }

  private disrupt(host: SimulatedHost, loss: Loss, what: string, change: () => void): void {
    const hadQuorum = this.hasQuorum();
    const lostBefore = this.longhorn?.lostVolumes() ?? [];
    change();
    this.suffered.push({ node: host.name, loss, what });
    this.countNodesOut();

    if (![...this.hosts.values()].some((each) => this.servesApi(each))) this.apiWasAway = true;
    if (hadQuorum && !this.hasQuorum() && this.etcd.size > 2 && !this.hasJustCrashed())
      this.breakPromise("etcd lost its quorum");
    this.watchVolumes(lostBefore);
  }

  private hasJustCrashed(): boolean {
    return [...this.hosts.values()].some(({ crashedAt = -Infinity }) => this.now - crashedAt < UNFORESEEN_MS);
  }

  private watchVolumes(lostBefore: string[]): void {
    if (this.hasJustCrashed()) return;
    for (const volume of this.longhorn?.lostVolumes() ?? [])
      if (!lostBefore.includes(volume)) this.breakPromise(`every replica of ${volume} was down`);
  }

  private countNodesOut(): void {
    const out = this.nodesOut();
    const names = out.map(({ name }) => name).join(", ");
    this.mostNodesOut = Math.max(this.mostNodesOut, out.length);
    if (out.length > this.maxUnavailable) this.breakPromise(`more than maxUnavailable nodes were out: ${names}`);
    if (out.filter(({ system }) => system.role === "control-plane").length > 1)
      this.breakPromise(`two control planes were out: ${names}`);
  }

  private route(request: ApiRequest): Answer {
    const { pathname, searchParams } = new URL(request.path, "https://api");
    if (pathname === "/readyz") return {};
    const kubelet = this.hosts.get(/^\/api\/v1\/nodes\/(.*)\/proxy\/configz$/.exec(pathname)?.[1] ?? "");
    if (kubelet !== undefined) return { kubeletconfig: runningKubelet(kubelet).config };
    if (pathname.startsWith(NODES)) return this.answerForNodes(request, pathname);
    if (pathname.startsWith(LONGHORN_API)) return this.longhorn?.answer(request, pathname) ?? 404;
    if (pathname.endsWith("/eviction")) return this.evict(pathname.split("/").at(-2) ?? "");
    if (pathname === "/api/v1/pods") return { items: this.podsOn(searchParams.get("fieldSelector")?.split("=")[1]) };
    if (pathname === KUBE_PROXY && request.method === "PATCH") return this.patchKubeProxy(request.body);
    if (pathname.includes("/pods/") && request.method === "PATCH") {
      const status = { podIP: "10.244.0.2", conditions: [{ type: "Ready", status: "True" }] };
      this.api.write(pathname, { status });
    }
    return this.api.answer(request, pathname);
  }

  private podsOn(name = ""): Pod[] {
    return this.api.node(name) === undefined ? [] : this.workloads.podsOn(name);
  }

  private evict(pod: string): Answer {
    const lostBefore = this.longhorn?.lostVolumes() ?? [];
    const node = this.workloads.evict(pod);
    if (typeof node === "number") return node;
    this.suffered.push({ node, loss: "pods", what: "was drained" });
    if (!this.api.node(node)?.spec.unschedulable) this.breakPromise(`${node} was drained without a cordon`);
    this.watchVolumes(lostBefore);
    return {};
  }

  private answerForNodes(request: ApiRequest, pathname: string): Answer {
    const name = pathname.slice(NODES.length + 1);
    const host = this.hosts.get(name);
    for (const each of host ? [host] : this.hosts.values()) {
      this.reportStatus(each);
      reconcileK3sNode(this, each.name);
    }
    if (request.method === "DELETE") {
      this.deleteNode(name);
      return {};
    }
    const answer = this.api.answer(request, pathname);
    if (request.method === "GET") return answer;
    if (valueAt(request.body, ["spec", "unschedulable"]) === true) this.countNodesOut();
    if (!this.api.node(name)?.spec.unschedulable) this.workloads.drained.delete(name);
    reconcileK3sNode(this, name);
    return answer;
  }

  private reportStatus(host: SimulatedHost): void {
    const node = this.api.node(host.name);
    if (node === undefined) return;
    const isReady = this.isReady(host);
    const nodeInfo = {
      machineID: host.machineId,
      bootID: host.bootId,
      kubeletVersion: `v${host.system.runningVersion}`,
      containerRuntimeVersion: host.system.containerdVersion && `containerd://${host.system.containerdVersion}`,
    };
    node.status = {
      nodeInfo: isReady ? nodeInfo : node.status?.nodeInfo,
      addresses: [{ address: host.address }],
      conditions: [{ type: "Ready", status: isReady ? "True" : "False" }],
    };
  }

  /** A new template makes Kubernetes itself replace the pod on every node. */
  private patchKubeProxy(patch: unknown): Answer {
    const template = (): string => JSON.stringify(valueAt(this.api.objects.get(KUBE_PROXY), ["spec", "template"]));
    const before = template();
    const patched = this.api.write(KUBE_PROXY, patch);
    if (template() === before) return patched;
    for (const { metadata } of this.api.nodes)
      this.suffered.push({ node: metadata.name, loss: "services", what: "kube-proxy restarted" });
    return patched;
  }
}
