import { AddressRange, canonicalAddress, isHostAddress } from "./addresses";
import { type Membership, parseMembership } from "./membership";

export interface Route {
  device: string;
  network: AddressRange;
  mtu: number;
}

export interface HostFacts {
  /** Such as "debian 13". */
  os: string;
  arch: string;
  /** `debian`, `rhel` or `none`. */
  family?: string;
  glibc?: string;
  hasSystemd: boolean;
  hasCgroupV2: boolean;
  hasMemoryCgroup: boolean;
  /** The kernel's release, if it is known to lack that module. */
  kernelWithoutVxlan?: string;
  /** The same for br_netfilter. */
  kernelWithoutNetfilter?: string;
  cpus: number;
  memoryMib: number;
  freeDiskMib: number;
  swap: string[];
  listeningPorts: number[];
  /** The host's clock less this machine's, in seconds. */
  clockOffset: number;
  machineId: string;
  productUuid: string;
  addresses: string[];
  /** Networks that the host is directly on. */
  links: Route[];
  membership: Membership | undefined;
  /** It is a control plane of a cluster that some stack manages. */
  isInService: boolean;
  /** Files that show a Kubernetes node or its data, of any distribution. */
  clusterFiles: string[];
  /** A digest of the CA of the kubeadm cluster that it belongs to. */
  caDigest: string;
  endpointAnswers: boolean;
}

/** Reads `KEY VALUE` lines, in which a key may repeat. */
export function keyedLines(output: string): (key: string) => string[] {
  const lines = output.split("\n");
  return (key) => lines.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length).trim());
}

const LINK = /^\S+ [\dA-F]{8} [\dA-F]{8}\b/i;

/** /proc/net/route is little-endian hexadecimal. */
function parseLink(line: string): Route {
  const [device = "", destination = "", mask = "", mtu] = line.split(" ");
  const address = Buffer.from(destination, "hex").reverse().join(".");
  const prefix = Math.clz32(~Buffer.from(mask, "hex").readUInt32LE());
  return { device, mtu: Number(mtu), network: AddressRange.parse(`${address}/${prefix}`) };
}

const fromHex = (hex: string): string => canonicalAddress(hex.replace(/(.{4})(?!$)/g, "$1:"));

function parseLink6(line: string): Route[] {
  const [device = "", destination = "", prefix = "", mtu] = line.split(" ");
  const network = AddressRange.tryParse(`${fromHex(destination)}/${parseInt(prefix, 16)}`);
  return network === undefined ? [] : [{ device, mtu: Number(mtu), network }];
}

/** `now` is this machine's time, in seconds, when the output arrived. */
export function parseFacts(output: string, now: number): HostFacts {
  const all = keyedLines(output);
  const one = (key: string): string => all(key)[0] ?? "";
  return {
    os: one("os"),
    arch: one("arch"),
    family: all("family")[0],
    glibc: all("glibc")[0],
    hasSystemd: one("systemd") === "yes",
    hasCgroupV2: one("cgroup2") === "yes",
    hasMemoryCgroup: one("memory-cgroup") === "yes",
    kernelWithoutVxlan: all("kernel-without-vxlan")[0],
    kernelWithoutNetfilter: all("kernel-without-netfilter")[0],
    cpus: Number(one("cpus")),
    memoryMib: Math.floor(Number(one("memory-kib")) / 1024),
    freeDiskMib: Math.floor(Number(one("free-kib")) / 1024),
    swap: all("swap"),
    listeningPorts: all("port").map((hex) => parseInt(hex, 16)),
    clockOffset: Number(one("time")) - now,
    machineId: one("machine-id"),
    productUuid: one("product-uuid"),
    addresses: [...all("address"), ...all("address6").map(fromHex).filter(isHostAddress)],
    links: [
      ...all("link")
        .filter((line) => LINK.test(line))
        .map(parseLink),
      ...all("link6").flatMap(parseLink6),
    ],
    membership: parseMembership(one("membership")),
    isInService: one("in-service") === "yes",
    clusterFiles: all("cluster-file"),
    caDigest: one("ca"),
    endpointAnswers: one("endpoint-answers") === "yes",
  };
}
