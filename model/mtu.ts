import { familiesIn, type Family } from "./addresses";

export const CNIS = ["flannel", "calico", "cilium", "none"] as const;
export type Cni = (typeof CNIS)[number];

export interface Overlay {
  cni: Cni;
  podCidr: string;
}

/** What VXLAN adds to a packet, by the family that it travels in. */
export const VXLAN_OVERHEAD: Record<Family, number> = { IPv4: 50, IPv6: 70 };

/** Cilium has one tunnel, in the primary family. The others have one for each, and pods have only one MTU. */
export function overheadOf({ cni, podCidr }: Overlay): number {
  const tunnels = cni === "cilium" ? familiesIn(podCidr).slice(0, 1) : familiesIn(podCidr);
  return Math.max(...tunnels.map((family) => VXLAN_OVERHEAD[family]));
}

/** The UDP port on which each carries pods' packets between hosts. */
export const VXLAN_PORTS = { flannel: 8472, calico: 4789, cilium: 8472 };

/** Below this, Linux turns IPv6 off on an interface, and QUIC stops working. */
export const MIN_POD_MTU = 1280;

export interface MtuChain {
  /** Null when it is the cloud's, and read at `up`. */
  network: number | null;
  /** Null then too, and when kubestead installs no pod network. */
  pod: number | null;
}

export function mtuChain(network: number | null, overlay?: Overlay): MtuChain {
  const isKnown = overlay !== undefined && overlay.cni !== "none" && network !== null;
  return { network, pod: isKnown ? network - overheadOf(overlay) : null };
}

/** The ping payload that fills a packet, after the headers of IP and ICMP. */
export const fullPingSize = (mtu: number, family: Family): number => mtu - (family === "IPv4" ? 28 : 48);

export function whyTooLow(mtu: number, overlay: Overlay): string | undefined {
  if (overlay.cni === "none") return undefined;
  const overhead = overheadOf(overlay);
  if (mtu - overhead >= MIN_POD_MTU) return undefined;
  const cause = `an MTU of ${mtu} is too low for ${overlay.cni}, which takes ${overhead} bytes and must leave pods ${MIN_POD_MTU}`;
  return `${cause}. The least is ${MIN_POD_MTU + overhead}`;
}
