export const MIB = 2 ** 20;
const GIB = 2 ** 30;

const SIZE = /^(\d+(?:\.\d+)?) *([mgt])(i?)b?$/i;

export const isSize = (text: string): boolean => SIZE.test(text) && toBytes(text) > 0 && toBytes(text) < 2 ** 50;

/** Reads `4Gi` or `500 MB`, rounding up to whole MiB. */
export function toBytes(size: string): number {
  const [, amount, unit = "", binary] = SIZE.exec(size) ?? [];
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** ("mgt".indexOf(unit.toLowerCase()) + 2);
  return Math.ceil(bytes / MIB) * MIB;
}

export const formatSize = (bytes: number): string =>
  bytes > 0 && bytes % GIB === 0 ? `${bytes / GIB}Gi` : `${Math.round(bytes / MIB)}Mi`;

/** OpenStack counts volumes in whole GiB. */
export const wholeGib = (size: string): number => Math.ceil(toBytes(size) / GIB);
