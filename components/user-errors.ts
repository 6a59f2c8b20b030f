import * as pulumi from "@pulumi/pulumi";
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
