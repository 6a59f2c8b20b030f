import * as pulumi from "@pulumi/pulumi";
import { exportedState } from "../clients/pulumi";
import type { StoredStack } from "../model/openstack/leftovers";

let atStart: StoredStack | undefined;

/** A program is told nothing of its state, so Pulumi's command is asked. It throws a `UserError` if that fails. */
export function stateAtStart(): StoredStack {
  // Under Pulumi's mocks there is no engine, and no state.
  if (process.env.PULUMI_NODEJS_MONITOR === undefined) return {};
  return (atStart ??= exportedState(`${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`));
}
