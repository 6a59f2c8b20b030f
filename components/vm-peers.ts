// What a VM may be told of its cluster's control planes without waiting for anything that it did not wait for already.
import * as pulumi from "@pulumi/pulumi";
import type { Peer } from "../operations/machines/peers";
import { type MachineArgs, type SshArgs, withSecretsHidden } from "./machine";
import type { DeepInput } from "./managed";
import type { VmDescription } from "./upkeep";

export type Knowable = (value: unknown) => boolean;

/** The VM that is told. */
export interface Viewer {
  isKnowable: Knowable;
  privateKey: SshArgs["privateKey"];
  vmWithKey(hostKey: unknown): VmDescription | undefined;
}

const isDeferred = (value: unknown): boolean => pulumi.Output.isInstance(value) || value instanceof Promise;

export function valuesIn(ssh: SshArgs | undefined): unknown[] {
  if (ssh === undefined) return [];
  const { bastion, ...login } = ssh;
  return [...Object.values(login), ...valuesIn(bastion)];
}

/** An Output that has its value before the event loop turns, as a secret from the config does, comes from no resource. */
export async function knowableValues(values: unknown[]): Promise<Knowable> {
  const settled = new Set<unknown>();
  for (const value of new Set(values.filter(isDeferred)))
    pulumi.output(value as pulumi.Input<string>).apply(() => void settled.add(value));
  await new Promise((resolve) => setImmediate(resolve));
  const early = new Set(settled);
  return (value) => !isDeferred(value) || early.has(value);
}

/** Undefined if something is not knowable that cannot be found out at run time either. */
function loginOf(ssh: SshArgs, isVm: boolean, viewer: Viewer): Partial<SshArgs> | undefined {
  const { host, hostKey, privateKey, bastion, ...others } = ssh;
  if (!Object.values(others).every(viewer.isKnowable)) return undefined;
  const login = {
    ...others,
    host: viewer.isKnowable(host) ? host : undefined,
    // A VM's backend has its key of today, where a pinned one may be from before a rebuild.
    hostKey: !isVm && viewer.isKnowable(hostKey) ? hostKey : undefined,
    // Offering its own key gives nothing away, and a cluster's machines often share one.
    privateKey: viewer.isKnowable(privateKey) ? privateKey : viewer.privateKey,
  };
  return withSecretsHidden(login as SshArgs);
}

export function peerOf(
  name: string,
  { address, ssh }: { address?: MachineArgs["address"]; ssh: SshArgs },
  vm: VmDescription | undefined,
  viewer: Viewer,
): DeepInput<Peer> {
  const { bastion } = ssh;
  const login = loginOf(ssh, vm !== undefined, viewer);
  const place = { name, address: viewer.isKnowable(address) ? address : vm?.addresses[0], vm: vm?.reference };
  if (bastion === undefined || login === undefined) return { ...place, ssh: login };
  if (valuesIn(bastion).every(viewer.isKnowable))
    return { ...place, ssh: { ...login, bastion: withSecretsHidden(bastion) } };

  const jump = viewer.vmWithKey(bastion.hostKey);
  if (jump === undefined) return place;
  return { ...place, ssh: login, through: peerOf(jump.name, { ssh: bastion }, jump, viewer) };
}
