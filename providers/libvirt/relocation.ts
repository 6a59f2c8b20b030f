import { UserError } from "../../model/errors";

/** A new URI may be another way to the same hypervisor, which shows in the object being there. Nothing is moved. */
export async function requireSameHypervisor(
  what: string,
  before: { uri: string },
  after: { uri: string },
  isThere: () => Promise<unknown>,
): Promise<void> {
  if (before.uri === after.uri || (await isThere())) return;
  throw new UserError(`${what} is not on the hypervisor at the new URI, and cannot be moved. Put the old URI back.`);
}
