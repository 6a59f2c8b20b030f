import { decode } from "dns-packet";
import type { KubernetesApi } from "../../clients/kubernetes/api";
import { report, waitFor } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { canonicalAddress, familiesIn, type Family, familyOf, serviceAddress } from "../../model/addresses";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import { VXLAN_PORTS } from "../../model/mtu";
import { dnsScript, pingScript } from "../../model/scripts/probes";
import { forAll } from "../concurrency";
import { addressQuery, type Probe, withProbes } from "./probe-pods";

export interface PodNetworkExpectation {
  podMtu: number;
  networkMtu: number;
  cni: keyof typeof VXLAN_PORTS;
  serviceCidr: string;
  dnsDomain: string;
  seconds: number;
}

async function pathObstacle(
  from: Probe,
  to: Probe,
  family: Family,
  { podMtu, networkMtu, cni }: PodNetworkExpectation,
): Promise<string | undefined> {
  const target = to.ips.find((ip) => familyOf(ip) === family);
  if (target === undefined) return `a pod on ${to.machine.name} has no ${family} address.`;
  const found = keyedLines(
    await Host.of(from.machine).run("probing the pod network", pingScript(from.ip, target, podMtu)),
  );
  const path = `from ${from.machine.name} to ${to.machine.name}${family === "IPv6" ? " in IPv6" : ""}`;
  // Cilium leaves the interface at the network's MTU, and puts the pods' on the route.
  if (cni !== "cilium" && found("mtu")[0] !== `${podMtu}`)
    return `pods have an MTU of ${found("mtu")[0] ?? "?"}, and should have ${podMtu}.`;
  if (found("small").length === 0)
    return `no packet gets ${path}. Check that UDP port ${VXLAN_PORTS[cni]} is open between the hosts.`;
  if (found("full").length > 0) return undefined;
  return `small packets get ${path}, but ones of ${podMtu} bytes are lost. The network between them carries less than the stack's mtu of ${networkMtu}.`;
}

async function dnsObstacle(
  from: Probe,
  server: string,
  { serviceCidr, dnsDomain }: PodNetworkExpectation,
): Promise<string | undefined> {
  const name = `kubernetes.default.svc.${dnsDomain}`;
  const query = addressQuery(name, familyOf(server));
  const answer = await Host.of(from.machine).run("probing DNS", dnsScript(from.ip, server, query));
  if (answer === "")
    return `${server} does not answer. See \`kubectl -n kube-system describe pods -l k8s-app=kube-dns\`.`;
  const wanted = serviceAddress(serviceCidr, 1);
  const { answers = [] } = decode(Buffer.from(answer, "base64"));
  return answers.some(
    (record) => (record.type === "A" || record.type === "AAAA") && canonicalAddress(record.data) === wanted,
  )
    ? undefined
    : `${name} does not resolve to ${wanted}.`;
}

/** From a pod on each machine: a full-size packet that may not be fragmented to the next one's, and a DNS query. */
export async function probePodNetwork(
  api: KubernetesApi,
  machines: KnownMachine[],
  expected: PodNetworkExpectation,
): Promise<void> {
  const dns = await api.find<{ spec: { clusterIP: string } }>("/api/v1/namespaces/kube-system/services/kube-dns");
  // A single node gets two pods, so that there is still a path to try.
  const places = (machines.length === 1 ? [...machines, ...machines] : machines).map((machine) => ({
    name: machine.name,
    machine,
  }));
  await withProbes(api, places, expected.seconds, async (probes) => {
    const ring = probes.map((from, index) => ({ from, to: probes[(index + 1) % probes.length] ?? from }));
    await forAll(ring, async ({ from, to }) => {
      const { name } = from.machine;
      for (const family of familiesIn(expected.serviceCidr))
        await waitFor(name, "the pod network", Math.min(expected.seconds, 120), () =>
          pathObstacle(from, to, family, expected),
        );
      if (dns !== undefined)
        await waitFor(name, "DNS", expected.seconds, () => dnsObstacle(from, dns.spec.clusterIP, expected));
    });
    report("pod network", `carries packets of ${expected.podMtu} bytes${dns === undefined ? "" : ", and DNS answers"}`);
  });
}
