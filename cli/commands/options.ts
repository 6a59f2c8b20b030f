// What several commands take.
import { InvalidArgumentError } from "commander";

export const STACK = ["-s, --stack <name>", "the stack (default: the selected one)"] as const;
export const CLUSTER = ["--cluster <name>", "the cluster, if the stack has several"] as const;

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function integerUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a number from 1 to ${most}.`);
  };
}
