// A cluster's etcd hosts, and how they stand.
import type { EtcdHosts, EtcdHostState } from "../../model/etcd-hosts";
import type { HostSettings } from "../../model/host-settings";
import type { ClusterAccess, KnownMachine } from "../../model/machine";
import { settingsOfNode } from "../../model/node-tuning";
import { forAll } from "../concurrency";
import * as member from "./member";

export interface EtcdSite extends EtcdHosts {
  cluster: ClusterAccess;
}

export type InspectedHost = { machine: KnownMachine; state: EtcdHostState };

export const timeoutOf = ({ cluster }: EtcdSite): number => cluster.apiTimeoutSeconds ?? 120;

export const settingsFor = ({ settings }: EtcdSite, { name }: KnownMachine): HostSettings => ({
  ...settingsOfNode(settings, { name, controlPlane: false }),
  localProxy: undefined,
});

export async function inspectHosts(
  machines: KnownMachine[],
): Promise<{ seen: InspectedHost[]; unreachable: Map<string, string> }> {
  const unreachable = new Map<string, string>();
  const seen = await forAll(machines, async (machine) => {
    const state = await member.etcdHostStateIfReachable(machine);
    if (!(state instanceof Error)) return [{ machine, state }];
    unreachable.set(machine.name, state.message);
    return [];
  });
  return { seen: seen.flat(), unreachable };
}
