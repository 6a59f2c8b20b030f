import { fromByteArray, IPv4, IPv6, parse } from "ipaddr.js";

export type Family = "IPv4" | "IPv6";

const BITS: Record<Family, number> = { IPv4: 32, IPv6: 128 };

export const isIpv4 = (text: string): boolean => IPv4.isValidFourPartDecimal(text);

/** A zone means something on one host only, and an embedded IPv4 address has two readings. */
export const isIpv6 = (text: string): boolean => /^[\da-f:]+$/i.test(text) && IPv6.isValid(text);

export const isAddress = (text: string): boolean => isIpv4(text) || isIpv6(text);

/** Of an address, a network or a run of addresses. */
export const familyOf = (text: string): Family => (text.includes(":") ? "IPv6" : "IPv4");

/** IPv6 has many spellings for one address. This is the one that Linux and Kubernetes print. Other text stays as it is. */
export const canonicalAddress = (text: string): string => (isIpv6(text) ? IPv6.parse(text).toRFC5952String() : text);

export const uncompressed = (address: string): string => parse(address).toNormalizedString();

export const isLinkLocal = (address: string): boolean => isIpv6(address) && parse(address).range() === "linkLocal";

/** Whether other machines can reach a host at it. Sites do give hosts the ranges that are reserved for later. */
export function isHostAddress(text: string): boolean {
  const unusable = ["unspecified", "broadcast", "multicast", "loopback", "ipv4Mapped"];
  return isAddress(text) && !unusable.includes(parse(text).range()) && !isLinkLocal(text);
}

export const bytesOf = (address: string): number[] => parse(address).toByteArray();

/** The network that has only this address. */
export const singleHost = (address: string): string => `${address}/${BITS[familyOf(address)]}`;

export const anywhere = (family: Family): string => (family === "IPv4" ? "0.0.0.0/0" : "::/0");

export const bracketed = (host: string): string => (isIpv6(host) ? `[${host}]` : host);
export const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");
export const hostAndPort = (host: string, port: number | string): string => `${bracketed(host)}:${port}`;
export const hostOfUrl = (url: string): string => unbracketed(new URL(url).hostname);

/** Kubernetes writes the networks of a dual stack with a comma between them, the primary one first. */
export const cidrsIn = (text: string): string[] => text.split(",");
export const familiesIn = (cidrs: string): Family[] => cidrsIn(cidrs).map(familyOf);
export const cidrOfFamily = (cidrs: string, family: Family): string | undefined =>
  cidrsIn(cidrs).find((cidr) => familyOf(cidr) === family);

export interface Addressed {
  /** The one that the other nodes use. */
  address: string;
  /** In a dual stack, its address in the other family. */
  secondAddress?: string;
}

export const addressesOf = ({ address, secondAddress }: Partial<Addressed>): string[] =>
  [address, secondAddress].filter((each) => each !== undefined);

const toNumber = (address: string): bigint => BigInt(`0x${Buffer.from(bytesOf(address)).toString("hex")}`);

function toAddress(family: Family, value: bigint): string {
  const hex = BigInt.asUintN(BITS[family], value)
    .toString(16)
    .padStart(BITS[family] / 4, "0");
  return canonicalAddress(fromByteArray([...Buffer.from(hex, "hex")]).toString());
}

/** A run of addresses of one family, with both ends included. */
export class AddressRange {
  private constructor(
    readonly family: Family,
    private readonly first: bigint,
    private readonly last: bigint,
  ) {}

  /** The network that holds `10.0.0.7/24`, or the run `10.0.0.5-10.0.0.9`. Undefined for any other text. */
  static tryParse(text: string): AddressRange | undefined {
    const [, address = "", prefix, end = ""] = /^([^\s/-]+)(?:\/(0|[1-9]\d{0,2})| *- *([^\s/-]+))$/.exec(text) ?? [];
    if (!isAddress(address)) return undefined;
    const family = familyOf(address);
    const start = toNumber(address);
    if (prefix === undefined) {
      const isRun = isAddress(end) && familyOf(end) === family && toNumber(end) >= start;
      return isRun ? new AddressRange(family, start, toNumber(end)) : undefined;
    }
    if (Number(prefix) > BITS[family]) return undefined;
    const size = 1n << BigInt(BITS[family] - Number(prefix));
    const first = start - (start % size);
    return new AddressRange(family, first, first + size - 1n);
  }

  static parse(text: string): AddressRange {
    const range = AddressRange.tryParse(text);
    if (range === undefined) throw new RangeError(`${text} is not an address range`);
    return range;
  }

  /** Exact for a network, and for any run below 2 ** 53. */
  get size(): number {
    return Number(this.last - this.first + 1n);
  }

  /** Meaningful for a network only, as is `prefix`. */
  get hostBits(): number {
    return Math.round(Math.log2(this.size));
  }

  get prefix(): number {
    return BITS[this.family] - this.hostBits;
  }

  /** A negative offset counts from the end, as in an array. */
  at(offset: number): string {
    return toAddress(this.family, this.valueAt(offset));
  }

  offsetOf(address: string): number {
    return Number(toNumber(address) - this.first);
  }

  /** From one offset to another, both included. It may reach beyond this range. */
  part(from: number, to: number): AddressRange {
    return new AddressRange(this.family, this.valueAt(from), this.valueAt(to));
  }

  has(address: string): boolean {
    if (!isAddress(address) || familyOf(address) !== this.family) return false;
    return this.first <= toNumber(address) && toNumber(address) <= this.last;
  }

  /** Whether it has all of `other`, and that has neither of its ends, which no host may have. */
  surrounds(other: AddressRange): boolean {
    return this.family === other.family && this.first < other.first && other.last < this.last;
  }

  overlaps(other: AddressRange): boolean {
    return this.family === other.family && this.first <= other.last && other.first <= this.last;
  }

  toString(): string {
    return `${this.at(0)}-${this.at(-1)}`;
  }

  private valueAt(offset: number): bigint {
    return offset < 0 ? this.last + 1n + BigInt(offset) : this.first + BigInt(offset);
  }
}

/** The address that a Service gets at this offset, which is in the cluster's primary family. */
export const serviceAddress = (serviceCidr: string, offset: number): string | undefined =>
  AddressRange.tryParse(cidrsIn(serviceCidr)[0] ?? "")?.at(offset);
