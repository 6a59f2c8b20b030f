import { AddressRange, cidrsIn, familiesIn } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import type { Problem } from "../errors";
import type { KubernetesObject } from "../kubernetes-objects";
import { valueAt } from "../objects";

const apiVersion = "metallb.io/v1beta1";
const metadata = { name: "kubestead", namespace: "metallb-system" };

/** One pool, announced by ARP. */
export const addressPool = (addresses: string[]): KubernetesObject[] => [
  {
    apiVersion,
    kind: "IPAddressPool",
    metadata,
    spec: { addresses: addresses.map((each) => each.replaceAll(" ", "")) },
  },
  { apiVersion, kind: "L2Advertisement", metadata, spec: { ipAddressPools: [metadata.name] } },
];

/** `taken` has the addresses that are in use, by what has each. */
export function* metalLbProblems(
  { addons, kubernetes, k3s, openstack }: Partial<ClusterConfig>,
  taken: Record<string, string | undefined>,
): Generator<Problem> {
  if (addons?.metalLb === undefined) return;
  const path = ["addons", "metalLb"];
  if (openstack)
    yield { path, message: "cannot work on OpenStack, whose ports drop its packets. Use the cloud controller" };
  if (k3s && ![k3s.server?.disable].flat().includes("servicelb"))
    yield { path, message: "k3s brings its own, unless k3s.server.disable lists servicelb" };
  if (kubernetes?.kubeProxy?.mode === "ipvs" && valueAt(kubernetes.kubeProxy, ["ipvs", "strictARP"]) !== true)
    yield { path, message: "needs kubernetes.kubeProxy.ipvs.strictARP under IPVS" };
  for (const [index, text] of addons.metalLb.addresses.entries()) {
    const range = AddressRange.parse(text);
    const at = [...path, "addresses", index];
    for (const [holder, address = ""] of Object.entries(taken))
      if (range.has(address)) yield { path: at, message: `has ${address}, the address of ${holder}` };
    if (kubernetes && !familiesIn(kubernetes.serviceCidr).includes(range.family))
      yield { path: at, message: `is ${range.family}, which kubernetes.serviceCidr has not` };
    for (const key of ["podCidr", "serviceCidr"] as const)
      if (kubernetes && cidrsIn(kubernetes[key]).some((cidr) => range.overlaps(AddressRange.parse(cidr))))
        yield { path: at, message: `overlaps kubernetes.${key}` };
  }
}
