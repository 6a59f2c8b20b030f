// What a rotation of the CAs does to a simulated host. A CA is its revision, and a certificate is that of its CA.
import { HOST_PATHS, PKI_FOLDER } from "../../model/host-paths";
import type { SimulatedCluster } from "./cluster";
import type { SimulatedHost } from "./host";
import { type Act, keyed, type ScriptRun } from "./script";

const NEXT = HOST_PATHS.nextAuthorities;
export const TRUSTED_CA = `${PKI_FOLDER}/ca.crt`;
const CONTROL_PLANE_CERTIFICATE = `${PKI_FOLDER}/apiserver.crt`;
const KUBELET_CERTIFICATE = `${PKI_FOLDER}/kubelet.crt`;

/** A host that has joined since a rotation has its certificates from the CA that it was given. */
const issuerOf = (host: SimulatedHost, path: string): string => host.read(path) || host.read(TRUSTED_CA);

function trust(cluster: SimulatedCluster, host: SimulatedHost, ca: string): void {
  const members = [...cluster.hosts.values()].filter((each) => cluster.isMember(each));
  for (const peer of members) {
    const shown = [
      ...(peer.system.role === "control-plane" ? [CONTROL_PLANE_CERTIFICATE] : []),
      ...(host.system.role === "control-plane" ? [KUBELET_CERTIFICATE] : []),
    ];
    if (shown.some((path) => issuerOf(peer, path) !== ca)) cluster.breakPromise(`${host.name} shut out ${peer.name}`);
  }
  host.write([[TRUSTED_CA, ca]]);
}

const state = ({ host }: ScriptRun): string =>
  keyed({ current: host.read(TRUSTED_CA) || undefined, next: host.read(`${NEXT}/revision`) || undefined }) +
  ["renewed", "trusted"].map((done) => keyed({ done: host.has(`${NEXT}/${done}`) && done })).join("");

function stage({ host, code, files, failsHalfWay }: ScriptRun): void {
  if (failsHalfWay || host.has(`${NEXT}/revision`)) return;
  const made = /^echo (\d+) >/m.exec(code)?.[1];
  const given = made ? ["revision", "ca.crt", "etcd/ca.crt"].map((name) => [`${NEXT}/${name}`, made] as const) : files;
  host.write([...given].map(([path, text]) => [path.replace(".partial", ""), text]));
}

function reach({ cluster, host, groups: [milestone], failsHalfWay }: ScriptRun): void {
  const ca = host.read(`${NEXT}/ca.crt`);
  if (ca === "") throw new Error("it has no new CAs");
  if (milestone === "trusted") trust(cluster, host, ca);
  else host.write([[CONTROL_PLANE_CERTIFICATE, ca]]);
  if (failsHalfWay) return;
  cluster.restart(host, "kube-apiserver", { api: true, etcd: milestone === "trusted" });
  host.write([[`${NEXT}/${milestone ?? ""}`, ""]]);
}

function issue({ host }: ScriptRun): string {
  const certificate = btoa(`kubelet of ${host.read(`${NEXT}/ca.crt`)}`);
  return keyed({ client: certificate, server: certificate });
}

function renewKubelet({ cluster, host, code, files, failsHalfWay }: ScriptRun): void {
  if (failsHalfWay) return;
  const [, ca = ""] = /kubelet of (\d+)/.exec(code + [...files.values()].join()) ?? [];
  host.write([[KUBELET_CERTIFICATE, ca]]);
  if (files.has(TRUSTED_CA)) trust(cluster, host, ca);
  cluster.restart(host, "kubelet");
}

export const AUTHORITY_ACTS: Act[] = [
  [/for milestone in/, state],
  [/^install -d -m 700 \S+next-authorities/m, stage],
  [/^touch \S+next-authorities\/(\w+)$/m, reach],
  [/^issue client$/m, issue],
  [/<\(echo (\d+)\)/, ({ host, groups }) => (issuerOf(host, KUBELET_CERTIFICATE) === groups[0] ? "" : "stale")],
  [/^touch \S+kubelet-lacks-authority/m, renewKubelet],
  [/\|\| mv \S+next-authorities /, ({ host, failsHalfWay }) => void (failsHalfWay || host.remove(NEXT))],
];
