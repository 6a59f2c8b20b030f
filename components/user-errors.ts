import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { parse } from "../model/config/parse";
import { ConfigError, type ConfigPath } from "../model/errors";

/** Has Pulumi show a mistake in the settings as its message alone, with paths that start at `root`. */
export function reportingMistakes<Result>(root: ConfigPath, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new pulumi.RunError(
      new ConfigError(error.problems.map(({ path, message }) => ({ path: [...root, ...path], message }))).message,
    );
  }
}

/** An error to fail an output with. Its message is fixed, because Pulumi's SDK lengthens it at each use of the output. */
export const failureOfOutput = (message: string): Error =>
  Object.defineProperty(new pulumi.RunError(message), "message", { get: () => message, set: () => undefined });

/** A component's arguments, checked and with their defaults. */
export const validated = <Schema extends z.ZodType>(name: string, schema: Schema, args: unknown): z.output<Schema> =>
  reportingMistakes([name], () => parse(schema, args));
