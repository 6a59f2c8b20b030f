import { UserError } from "../../model/errors";
import { fingerprint } from "../../model/ssh/host-keys";

/** The host did not answer, or stopped answering. It may be off, and may come back. */
export class UnreachableError extends UserError {}

/** The host answered but would not let us in. */
export class LoginError extends UserError {}

/** Something else may be answering at the host's address. This is never retried or worked around. */
export class HostKeyError extends UserError {}

export const changedKey = (target: string, expected: string, presented?: string): HostKeyError =>
  new HostKeyError(
    `the host key of ${target} has changed: expected ${fingerprint(expected)}, got ${presented ? fingerprint(presented) : "another"}. ` +
      "Nothing was sent to it. If you know why, check the key on the host's console and pin it as hostKey under its ssh settings.",
  );

export const isOutOfReach = (error: unknown): error is UnreachableError | LoginError =>
  error instanceof UnreachableError || error instanceof LoginError;
