import { UserError } from "../../model/errors";

/** The host did not answer, or stopped answering. It may be off, and may come back. */
export class UnreachableError extends UserError {}

/** The host answered but would not let us in. */
export class LoginError extends UserError {}

/** Something else may be answering at the host's address. This is never retried or worked around. */
export class HostKeyError extends UserError {}

export const isOutOfReach = (error: unknown): error is UnreachableError | LoginError =>
  error instanceof UnreachableError || error instanceof LoginError;
