// Whether a new pod works on one node, whatever its pod network and DNS are.
import { decode } from "dns-packet";
import { type KubernetesApi, nodePath } from "../../clients/kubernetes/api";
import { report, waitFor, warn } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { familyOf } from "../../model/addresses";
import { messageOf, UserError } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import { isReady, type Node } from "../../model/kubernetes-objects";
import { dnsScript, podResolverScript } from "../../model/scripts/probes";
import { type KnownNode, TakenBackError, type Trial } from "../disruption/disruption";
import { addressQuery, type Probe, withProbes } from "./probe-pods";

const MIN_SECONDS = 30;

async function dnsObstacle({ machine, ip }: Probe): Promise<string | undefined> {
  const host = Host.of(machine);
  const resolver = keyedLines(await host.run("reading a pod's resolver", podResolverScript(ip)));
  const [server] = resolver("nameserver");
  const domain = resolver("search")[0]
    ?.split(" ")
    .find((each) => each.startsWith("svc."));
  if (server === undefined || domain === undefined) return "a new pod is given no DNS server of the cluster";
  const name = `kubernetes.default.${domain}`;
  const answer = await host.run("probing DNS", dnsScript(ip, server, addressQuery(name, familyOf(server))));
  if (answer === "") return `a new pod's DNS server, ${server}, does not answer`;
  return decode(Buffer.from(answer, "base64")).answers?.length ? undefined : `${server} does not know ${name}`;
}

/** Throws unless a new pod starts on the node, and finds a name through the DNS server that it is given. */
export async function probeNode(
  api: KubernetesApi,
  node: Omit<KnownNode, "controlPlane">,
  seconds: number,
): Promise<void> {
  const dns = await api.list("/api/v1/namespaces/kube-system/services", { labelSelector: "k8s-app=kube-dns" });
  await withProbes(api, [node], seconds, async ([probe]) => {
    if (probe !== undefined && dns.length > 0) await waitFor(node.name, "DNS", seconds, () => dnsObstacle(probe));
  });
}

/** A change is tried on this node before any other gets it. `takeBack` undoes it there. */
export function trialOn(
  api: KubernetesApi,
  node: KnownNode,
  timeoutSeconds: number,
  takeBack?: () => Promise<void>,
): Omit<Trial, "kind"> {
  let didWork = false;
  return {
    async begin() {
      if (!isReady(await api.find<Node>(nodePath(node.name)))) return false;
      // What does not work now says nothing of the change, which may be its repair.
      didWork = await probeNode(api, node, MIN_SECONDS).then(
        () => true,
        (error: unknown) => {
          warn(node.name, `the change goes on untried, since a new pod fails even before it: ${messageOf(error)}`);
          return false;
        },
      );
      return true;
    },
    async judge() {
      if (!didWork) return;
      try {
        await probeNode(api, node, Math.max(MIN_SECONDS, timeoutSeconds / 5));
        report(node.name, "runs a new pod well after the change");
      } catch (error) {
        const verdict = `${node.name}: a new pod worked before the change, and does not after it. ${messageOf(error)}.`;
        if (takeBack === undefined) throw new UserError(`${verdict} This change cannot be taken back.`);
        await takeBack().catch((failure: unknown) => {
          throw new UserError(`${verdict} Taking it back failed too: ${messageOf(failure)}`);
        });
        throw new TakenBackError(`${verdict} It has its old settings again.`);
      }
    },
  };
}
