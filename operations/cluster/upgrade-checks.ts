// Asks a running cluster what an upgrade would break. It changes nothing that runs.
import { ApiServer } from "../../clients/kubernetes/api-server";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { UserError } from "../../model/errors";
import type { KnownMachine } from "../../model/machine";
import type { NodeSettings } from "../../model/node-settings";
import { removedApis } from "../../model/upgrade-checks";
import { minorOf } from "../../model/versions";
import { forAll } from "../concurrency";
import { distributionOf } from "../distributions";
import type { Upgrade } from "../distributions/distribution";

export const HOW_TO_GO_ON = "Correct these, or name the check in skipUpgradeChecks to go on regardless.";

/** Each API server counts only the requests that it has served itself. */
async function metricsOf({ access }: ClusterLink, machine: KnownMachine): Promise<string> {
  const server = await ApiServer.open(machine, access);
  const { status, body } = await server.send({ method: "GET", path: "/metrics" });
  if (status === 200 && body.includes("apiserver_")) return body;
  throw new UserError(`${machine.name}: its API server did not say which APIs are in use (${status}).`);
}

/** Each starts with the name of its check. */
export async function upgradeObstacles(link: ClusterLink, settings: NodeSettings, upgrade: Upgrade): Promise<string[]> {
  const target = settings.spec.version;
  if (minorOf(upgrade.from) >= minorOf(target)) return [];
  const asked = upgrade.skipped.includes("apis") ? [] : upgrade.controlPlanes;
  const apis = await forAll(asked, async (machine) => removedApis(await metricsOf(link, machine), target));
  const others = await distributionOf(link.access).upgradeObstacles(link, settings, upgrade);
  return [...new Set([...apis.flat().map((problem) => `apis: ${problem}`), ...others])];
}
