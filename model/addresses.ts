import { IPv4 } from "ipaddr.js";

export const isAddress = (text: string): boolean => IPv4.isValidFourPartDecimal(text);

/** Whether other machines can reach a host at it. Sites do give hosts the ranges that are reserved for later. */
export const isHostAddress = (text: string): boolean =>
  isAddress(text) && !["unspecified", "broadcast", "multicast", "loopback"].includes(IPv4.parse(text).range());

const toNumber = (address: string): number => IPv4.parse(address).octets.reduce((sum, octet) => sum * 256 + octet, 0);

export const toAddress = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");

/** A run of IPv4 addresses, with both ends included. */
export class AddressRange {
  constructor(
    readonly first: number,
    readonly last: number,
  ) {}

  /** The network that holds `10.0.0.7/24`, or the run `10.0.0.5-10.0.0.9`. Undefined for any other text. */
  static tryParse(text: string): AddressRange | undefined {
    const [, address = "", prefix, last = ""] = /^([\d.]+)(?:\/(\d|[12]\d|3[0-2])| *- *([\d.]+))$/.exec(text) ?? [];
    if (!isAddress(address)) return undefined;
    const start = toNumber(address);
    if (prefix === undefined) {
      return isAddress(last) && toNumber(last) >= start ? new AddressRange(start, toNumber(last)) : undefined;
    }
    const size = 2 ** (32 - Number(prefix));
    return new AddressRange(start - (start % size), start - (start % size) + size - 1);
  }

  static parse(text: string): AddressRange {
    const range = AddressRange.tryParse(text);
    if (range === undefined) throw new RangeError(`${text} is not an address range`);
    return range;
  }

  get size(): number {
    return this.last - this.first + 1;
  }

  /** Meaningful for a network only. */
  get prefix(): number {
    return 32 - Math.log2(this.size);
  }

  at(offset: number): string {
    return toAddress(this.first + offset);
  }

  has(address: string): boolean {
    return isAddress(address) && this.first <= toNumber(address) && toNumber(address) <= this.last;
  }

  overlaps(other: AddressRange): boolean {
    return this.first <= other.last && other.first <= this.last;
  }

  toString(): string {
    return `${toAddress(this.first)}-${toAddress(this.last)}`;
  }
}
