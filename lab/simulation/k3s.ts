// What the scripts for k3s do to a simulated host.
import { canonical } from "../../model/objects";
import { NODES } from "./api";
import type { SimulatedCluster } from "./cluster";
import { adminConfig, installationFacts, uninstall, writeSettings } from "./installation";
import { type Act, keyed, type ScriptRun } from "./script";

const SETTINGS = ["/etc/rancher/k3s/config.yaml.d/50-kubestead.yaml", "/etc/rancher/k3s/registries.yaml"];
const PROXY_FILE = "/etc/rancher/k3s/kubestead-proxy.env";
const JOIN_FILE = "/etc/rancher/k3s/config.yaml.d/40-kubestead-join.yaml";
const ETCD = "etcd.k3s.cattle.io";
const TOKEN = "K10simulated::server:0123456789abcdef";

/** k3s takes a server out of etcd when its Node asks for that. */
export function reconcileK3sNode(cluster: SimulatedCluster, name: string): void {
  const annotations = cluster.api.node(name)?.metadata.annotations;
  if (annotations?.[`${ETCD}/remove`] !== "true") return;
  // etcd refuses a removal that would cost its quorum, and k3s asks again later.
  const others = [...cluster.etcd].filter((member) => member !== name);
  if (others.filter((member) => cluster.isVoting(member)).length * 2 <= others.length) return;
  cluster.etcd.delete(name);
  delete annotations[`${ETCD}/node-name`];
}

function provide(run: ScriptRun): void {
  run.host.system.installedVersion = /\)" != v(\S+) \]; then/.exec(run.code)?.[1];
  writeSettings(run, [...SETTINGS, PROXY_FILE]);
}

/** One process holds the kubelet, containerd, the API server and etcd. */
function restart({ cluster, host }: ScriptRun): void {
  const { system } = host;
  const start = (): void => {
    cluster.restart(host, "k3s", { api: true, etcd: true });
    system.runningVersion = system.installedVersion;
    system.running.k3s = canonical(SETTINGS.map((path) => host.read(path)));
    // Which agents it lists as exceptions makes no difference.
    const agents = /,192\.168\.1\.2\d/g;
    system.running.proxy = host.read(PROXY_FILE).replace(agents, "");
  };
  if (system.runningVersion === system.installedVersion) start();
  else cluster.disruptDrained(host, "was upgraded", start);
}

function install(run: ScriptRun): void {
  const { cluster, host, groups, failsHalfWay } = run;
  provide(run);
  if (failsHalfWay) return;
  restart(run);
  const isServer = groups[0] === "server";
  const isFirst = !host.read(JOIN_FILE).includes("token:");
  if (isFirst && cluster.etcd.size > 0 && !cluster.etcd.has(host.name))
    cluster.breakPromise("a second cluster was founded");
  cluster.admit(host, "k3s", isServer ? "control-plane" : "worker");
  const annotations = isServer ? { [`${ETCD}/node-name`]: host.name } : {};
  cluster.api.write(`${NODES}/${host.name}`, { metadata: { annotations } });
}

function change(run: ScriptRun): void {
  provide(run);
  if (!run.failsHalfWay) restart(run);
}

function facts(run: ScriptRun): string {
  const { distribution, installedVersion } = run.host.system;
  return installationFacts(run, distribution === "k3s" ? `v${installedVersion}` : undefined);
}

function readToken({ cluster }: ScriptRun): string {
  cluster.tokens.add(TOKEN);
  return keyed({ token: TOKEN, etcd: true });
}

export const K3S_ACTS: Act[] = [
  [/install\.sh" (server|agent)/, install],
  [/systemctl restart "\$unit"/, change],
  [/k3s-uninstall\.sh/, uninstall],
  [/echo "version \$\(k3s --version/, facts],
  [/^fetched=/m, () => ""],
  [/echo "token /, readToken],
  [/^echo "\$datastore"$/m, () => "etcd"],
  [/cat \S+\/k3s\.yaml/, adminConfig],
  [/^journalctl --unit k3s/m, () => ""],
];
