// One entry of `hosts.nodes` can stand for many hosts, as `w[001:500]` does in an Ansible inventory.
import { AddressRange, canonicalAddress, isAddress } from "./addresses";
import { LIMITS } from "./config/limits";
import { UserError } from "./errors";

const RANGE = /^([^[\]]*)\[(\d{1,9}):(\d{1,9})\]([^[\]]*)$/;

/** Whether a name is meant as a range, even a mistyped one. */
const isNameRange = (text: string): boolean => /\[[^\]]*\d/.test(text) && !isAddress(text.slice(1, -1));

/** How many hosts a name stands for, without listing them. */
export function countIn(name: unknown): number {
  const [, , first = "1", last = "1"] = typeof name === "string" ? (RANGE.exec(name.trim()) ?? []) : [];
  return Math.max(Number(last) - Number(first) + 1, 1);
}

function refuseTooLong(count: number): void {
  if (count > LIMITS.nodes) throw new UserError(`stands for more hosts than the limit of ${LIMITS.nodes}`);
}

/** The first number's leading zeros give the width of all. Text that is no range stands for itself. */
export function expandNames(text: string): string[] {
  if (!isNameRange(text)) return [text];
  const [, before, first = "", last = "", after = ""] = RANGE.exec(text) ?? [];
  if (before === undefined) throw new UserError("is not a range: write one pair of numbers, as in w[001:500]");
  const count = Number(last) - Number(first) + 1;
  if (count < 1) throw new UserError("ends before it starts");
  if (/^0\d/.test(first) && first.length !== last.length)
    throw new UserError("has leading zeros, so both numbers need as many digits");
  refuseTooLong(count);
  const numberAt = (index: number): string => String(Number(first) + index).padStart(first.length, "0");
  return Array.from({ length: count }, (_item, index) => before + numberAt(index) + after);
}

/** Takes `10.0.1.[1:200]`, and the run `10.0.1.1-10.0.2.244`. */
export function expandAddresses(text: string): string[] {
  if (isNameRange(text) || !text.includes("-")) return expandNames(text).map(canonicalAddress);
  const run = AddressRange.tryParse(text);
  if (run === undefined) throw new UserError("is not a run of addresses, such as 10.0.1.1-10.0.2.244");
  refuseTooLong(run.size);
  return Array.from({ length: run.size }, (_item, index) => run.at(index));
}
