import { Magnum } from "../../clients/openstack/magnum";
import { Session } from "../../clients/openstack/session";
import { type Driver, driverOf } from "../../model/magnum/drivers";
import type { CloudSelector } from "../../model/openstack/credentials";
import { planUpgrade } from "../../model/plan/magnum";
import { NO_PLAN } from "../../model/plan/plan";
import { upgradeCluster, type UpgradeRequest } from "../../operations/magnum/upgrade";
import type { Provider } from "../provider";

export interface TemplateInputs {
  cloud: CloudSelector;
  template: string;
}

async function lookUp({ cloud, template }: TemplateInputs): Promise<{ floatingIps: boolean }> {
  return { floatingIps: (await new Magnum(await Session.of(cloud), "").template(template)).floating_ip_enabled };
}

/** Some releases of the OpenStack provider turn a template's floating IPs off, unless the cluster repeats the setting. */
export const magnumTemplate: Provider<TemplateInputs, { floatingIps: boolean }> = {
  compared: ({ template }) => template,
  id: () => "template",
  create: lookUp,
  update: (_before, after) => lookUp(after),
};

export interface UpgradeInputs extends UpgradeRequest {
  /** The one that gives `template`. */
  setting: string;
  /** The stack made the cluster, from the template that this resource is first given. */
  ownsCluster: boolean;
}

async function upgradeIf(isDue: boolean, inputs: UpgradeInputs): Promise<{ driver: Driver }> {
  if (isDue) await upgradeCluster(inputs);
  return { driver: driverOf(await new Magnum(await Session.of(inputs.cloud), inputs.clusterId).cluster()) };
}

/** Upgrades a cluster when it is given another template. It has no `delete`. */
export const magnumUpgrade: Provider<UpgradeInputs, { driver: Driver }> = {
  plan(state, { setting, template, ownsCluster }) {
    if (state === undefined) return ownsCluster ? NO_PLAN : planUpgrade(setting, undefined, false);
    return state.template === template ? NO_PLAN : planUpgrade(setting, state.driver, true);
  },
  compared: ({ template }) => template,
  id: () => "upgrade",
  create: (inputs) => upgradeIf(!inputs.ownsCluster, inputs),
  update: (_before, after) => upgradeIf(true, after),
};
