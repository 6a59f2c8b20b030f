import { createHash } from "node:crypto";
import { AddressRange } from "../addresses";
import type { Problem } from "../errors";

export const GATEWAY_OFFSET = 1;
export const VIRTUAL_IP_OFFSET = 10;

const WELL_KNOWN_OFFSETS = new Map([
  ["control", 11],
  ["worker", 21],
]);
const SLOTS = 23;
/** The pools of an IPv6 network are laid out as in a /16, so that their addresses stay short. */
const IPV6_SPAN = 2 ** 16;

/** Follows from the name and the network alone. Changing this would renumber running clusters. */
function defaultOffset(pool: string, networkSize: number): number {
  const slot = createHash("sha256").update(pool).digest().readUInt32BE() % SLOTS;
  return WELL_KNOWN_OFFSETS.get(pool) ?? Math.floor(networkSize / 4 + (slot * networkSize) / 32);
}

export interface AddressRequest {
  pool: string;
  count: number;
  addresses?: string;
}

/** Gives each pool the range whose nth address belongs to its nth node. `reserved` maps an address to its use. */
export function planPoolAddresses(
  cidr: string,
  requests: AddressRequest[],
  reserved: Record<string, string>,
  problems: Problem[],
): Map<string, AddressRange> {
  const network = AddressRange.parse(cidr);
  const span = network.family === "IPv6" ? Math.min(network.size, IPV6_SPAN) : network.size;
  const ranges = new Map<string, AddressRange>();
  for (const { pool, count, addresses } of requests.filter((request) => request.count > 0)) {
    const start = defaultOffset(pool, span);
    const range = addresses === undefined ? network.part(start, start + count - 1) : AddressRange.parse(addresses);
    const refuse = (message: string): void =>
      void problems.push({ path: ["pools", pool, addresses === undefined ? "count" : "addresses"], message });
    const advice = addresses === undefined ? `Set pools.${pool}.addresses to a free range` : "Choose a free range";
    const taken = Object.entries(reserved).find(([address]) => range.has(address));
    const clash = [...ranges].find(([, other]) => other.overlaps(range));

    if (range.size < count) refuse(`${String(range)} has ${range.size} addresses, too few for ${count} nodes`);
    else if (!network.surrounds(range)) {
      refuse(
        `the pool's addresses, ${String(range)}, do not fit in the network ${cidr}. ${advice}, or use a larger network`,
      );
    } else if (taken !== undefined) refuse(`${String(range)} includes ${taken[0]}, which is ${taken[1]}. ${advice}`);
    else if (clash !== undefined)
      refuse(`${String(range)} overlaps pool "${clash[0]}" (${String(clash[1])}). ${advice}`);
    ranges.set(pool, range);
  }
  return ranges;
}

/** In a dual stack, a VM has the same place in both networks. Undefined if the second has no such place. */
export function secondAddressOf(address: string, cidr: string, secondCidr: string): string | undefined {
  const offset = AddressRange.parse(cidr).offsetOf(address);
  const second = AddressRange.parse(secondCidr);
  return Number.isSafeInteger(offset) && offset < second.size - 1 ? second.at(offset) : undefined;
}
