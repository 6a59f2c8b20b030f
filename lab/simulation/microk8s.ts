// What the scripts for MicroK8s do to a simulated host.
import type { SimulatedHost } from "./host";
import { adminConfig, installationFacts, uninstall, writeSettings } from "./installation";
import { type Act, keyed, type ScriptRun } from "./script";

const MIRRORS = "/var/snap/microk8s/current/args/certs.d";
const CHANNEL = "/snap/microk8s/channel";

/** Every new installation is a cluster of one. */
function standAlone({ name, system }: SimulatedHost): void {
  Object.assign(system, { distribution: "microk8s", role: "control-plane", authority: `the CA of ${name}` });
}

/** containerd reads the mirrors' files at each pull, so only a new channel or login restarts anything. */
function provide(run: ScriptRun): void {
  const { cluster, host, groups, failsHalfWay } = run;
  const { system } = host;
  const [channel = ""] = groups;
  if (failsHalfWay) return;
  writeSettings(run, [MIRRORS]);
  const settings = run.code.match(/^ours=[^]*?\nif /gm)?.join();
  // Which nodes it lists as exceptions makes no difference to a pull.
  if (settings !== undefined) cluster.reload(host, "containerd", settings.replace(/,192\.168\.1\.\d+/g, ""));
  if (host.read(CHANNEL) === channel) return;
  host.write([[CHANNEL, channel]]);
  system.installedVersion = channel.replace(/\/.*/, ".1");
  cluster.disruptDrained(host, "was upgraded", () => {
    cluster.restart(host, "MicroK8s", { api: true, etcd: true });
    system.runningVersion = system.installedVersion;
  });
  if (system.distribution !== undefined) return;
  if (cluster.etcd.size === 0) cluster.admit(host, "microk8s", "control-plane");
  else standAlone(host);
}

const isAlone = ({ cluster, host }: ScriptRun): boolean =>
  host.has(CHANNEL) && (!cluster.isMember(host) || cluster.api.nodes.length === 1);

function facts(run: ScriptRun): string {
  const { cluster, host } = run;
  const nodes = cluster.isMember(host) ? cluster.api.nodes.length : 1;
  const counts = host.system.role === "control-plane" ? keyed({ nodes, workloads: nodes - 1 }) : "";
  return installationFacts(run, host.read(CHANNEL) || undefined) + counts + keyed({ alone: isAlone(run) });
}

const standing = (run: ScriptRun): string =>
  keyed({ standing: run.host.has(CHANNEL) && (isAlone(run) ? "alone" : "clustered") });

function addNode({ cluster, host }: ScriptRun): string {
  const token = `${cluster.tokens.size}`.padStart(32, "f");
  cluster.tokens.add(token);
  return JSON.stringify({ token: `${token}/check`, urls: [`${host.address}:25000/${token}/check`] });
}

function join({ cluster, host, code, failsHalfWay }: ScriptRun): void {
  if (!failsHalfWay) cluster.admit(host, "microk8s", code.includes("--worker") ? "worker" : "control-plane");
}

function leave({ cluster, host }: ScriptRun): void {
  cluster.etcd.delete(host.name);
  cluster.expel(host, "left MicroK8s");
  standAlone(host);
}

function removeNode({ cluster, groups }: ScriptRun): void {
  const host = [...cluster.hosts.values()].find(({ name, address }) => [name, address].includes(groups[0] ?? ""));
  if (host === undefined) return;
  cluster.etcd.delete(host.name);
  cluster.deleteNode(host.name);
}

function status({ cluster }: ScriptRun): string {
  const voters = [...cluster.etcd]
    .slice(0, cluster.etcd.size < 3 ? 1 : undefined)
    .map((name) => `${cluster.hosts.get(name)?.address}:19001`);
  return `microk8s is running\n  datastore master nodes: ${voters.join(" ")}`;
}

export const MICROK8S_ACTS: Act[] = [
  [/snap install microk8s --classic --channel (\S+)/, provide],
  [/snap remove --purge microk8s/, uninstall],
  [/echo "version \$\(snap list/, facts],
  [/echo "standing /, standing],
  [/^(?![^]*upgrade --simulate)[^]*snap refresh --(un)?hold/, () => ""],
  [/^microk8s status$/m, status],
  [/microk8s add-node/, addNode],
  [/microk8s join/, join],
  [/microk8s leave/, leave],
  [/microk8s remove-node (\S+)/, removeNode],
  [/cat \S+\/client\.config/, adminConfig],
];
