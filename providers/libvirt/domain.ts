import { Virsh } from "../../clients/libvirt/virsh";
import { UserError } from "../../model/errors";
import {
  dataDisksOf,
  domainEdit,
  type GuardedDomain,
  HARDWARE_DRIFT,
  refusedDomainChanges,
  systemDiskOf,
} from "../../model/libvirt/domain-changes";
import { hasHardware, recordIn } from "../../model/libvirt/domain-xml";
import { uuidOf } from "../../model/libvirt/identifiers";
import { isDisruptive, planMachine, serialOf } from "../../model/plan/machines";
import { NO_PLAN, type Plan } from "../../model/plan/plan";
import { domainId, volumeId } from "../../model/vm-inventory";
import { BootError, growRootFileSystem } from "../../operations/machines/guest";
import { converge, needsRestart, recoverHostKey, type WantedDomain } from "../../operations/machines/libvirt/converge";
import {
  bootVolumeOf,
  type DomainAccess,
  factsOfDomain,
  removeDomain,
  requirePciDevices,
  requireVirtualization,
  stateOf,
} from "../../operations/machines/libvirt/domains";
import { rebuildTakenBack, restartVm, unplannedRestart, type VmNode } from "../../operations/machines/restart";
import type { Drift, Provider } from "../provider";
import { noteDeclared, requireConsent } from "../vm-inventory";
import { keep, unlessKept } from "./kept";
import { requireSameHypervisor } from "./relocation";

export interface DomainInputs extends WantedDomain, GuardedDomain {
  uri: string;
  owner: string;
  /** The size of its first disk. When that grows, so does the guest's root file system. */
  systemDiskBytes?: number;
  allowUndrained?: boolean;
  /** `hardware.vnc` is the user's, and not a default. */
  isVncWritten?: boolean;
  node?: VmNode;
}

export interface Added {
  uuid: string;
  hostKey?: string;
  /** The system disks that it has had before this one. */
  formerDisks?: string[];
}

type State = DomainInputs & Added & Drift;

const bootVolume = (domain: DomainInputs): string => systemDiskOf(domain)?.volume ?? "";

const accessTo = (domain: DomainInputs, uuid: string): DomainAccess => ({
  uri: domain.uri,
  name: domain.name,
  uuid,
  pool: systemDiskOf(domain)?.pool ?? "",
});

async function requireNoOldSystem(domain: DomainAccess, before: State, after: DomainInputs): Promise<void> {
  if (after.node === undefined) return;
  const wanted = bootVolume(after);
  const defined = (await bootVolumeOf(domain)) ?? wanted;
  const isTakenBack = wanted === bootVolume(before) ? defined !== wanted : before.formerDisks?.includes(wanted);
  if (isTakenBack) throw rebuildTakenBack(after.name, after.guard ? `pools.${after.guard.pool}.rebuild` : "systemDisk");
}

/** Returns the guest's host key. */
async function change(
  domain: DomainAccess,
  before: State,
  after: DomainInputs,
  plan: Plan,
): Promise<string | undefined> {
  const { name, hardware, guest, node, guard, allowUndrained } = after;
  const edit = domainEdit(before, after);
  await requireNoOldSystem(domain, before, after);
  if (!isDisruptive(edit)) {
    if (await needsRestart(domain, hardware)) throw unplannedRestart(name);
    return converge(domain, after);
  }
  await requireVirtualization(domain, hardware);
  await requirePciDevices(domain, hardware);
  if (guest !== undefined) await recoverHostKey(domain);
  const rebuilds = edit.rebuiltBy.length > 0;
  const isPending = async (): Promise<boolean> =>
    // One that is off needs no restart, but must still leave etcd before it loses its disk.
    (rebuilds && (await bootVolumeOf(domain)) !== bootVolume(after)) || needsRestart(domain, hardware);
  return restartVm(
    {
      name,
      guest,
      node,
      rebuilds,
      isInPool: guard !== undefined,
      allowUndrained,
      facts: () => factsOfDomain(domain),
      isPending,
      converge: () => converge(domain, after),
    },
    plan,
  );
}

/** A VM keeps the display that it was given by default, since taking that away would restart it. */
function withDisplay(before: DomainInputs | undefined, inputs: DomainInputs): Promise<DomainInputs> {
  const { hardware } = inputs;
  if (hardware.vnc !== undefined) return Promise.resolve({ ...inputs, isVncWritten: true });
  const vnc = before !== undefined && !before.isVncWritten && before.hardware.vnc === true;
  return Promise.resolve({ ...inputs, hardware: { ...hardware, vnc } });
}

export const libvirtDomain: Provider<DomainInputs, Added> = {
  examine: withDisplay,
  declared(inputs, before) {
    keep(inputs, domainId(inputs.name));
    noteDeclared(domainId(inputs.name), before === undefined);
  },
  refusals: refusedDomainChanges,
  plan: (state, inputs) => (state ? planMachine(domainEdit(state, inputs), state.node, inputs.node) : NO_PLAN),
  compared: ({ uri, hardware, autostart, guest, systemDiskBytes, node }) => ({
    uri,
    hardware,
    autostart,
    ssh: guest?.ssh,
    systemDiskBytes,
    serial: serialOf(node),
  }),
  id: ({ owner, name }) => uuidOf(owner, "domain", name),

  async create(inputs, uuid) {
    const domain = accessTo(inputs, uuid);
    const found = await Virsh.at(inputs.uri).findOurs("domain", inputs.name, uuid);
    const isEstablished = found !== undefined && recordIn(found).established !== undefined;
    if (isEstablished && !hasHardware(found, inputs.hardware))
      throw new UserError(
        `${inputs.name} is there already, with other hardware. If its component was renamed or moved, give that \`aliases\`. Otherwise run once with the hardware that it has.`,
      );
    await requireVirtualization(domain, inputs.hardware);
    await requirePciDevices(domain, inputs.hardware);
    try {
      return { uuid, hostKey: await converge(domain, inputs) };
    } catch (error) {
      if (isEstablished) throw error;
      await removeDomain(domain).catch(() => undefined);
      if (!(error instanceof BootError) || inputs.guard === undefined) throw error;
      throw new UserError(
        `${error.message}\nIts disks keep their image and cloud-init settings. After you change those, raise pools.${inputs.guard.pool}.rebuild.`,
      );
    }
  },

  async update(before, after, uuid, plan) {
    const { name, guest } = after;
    await requireSameHypervisor(`The domain ${name}`, before, after, () =>
      Virsh.at(after.uri).findOurs("domain", name, uuid),
    );
    const hostKey = await change(accessTo(after, uuid), before, after, plan);
    if (guest !== undefined && before.systemDiskBytes !== after.systemDiskBytes)
      await growRootFileSystem(name, guest, hostKey);

    const isRebuilt = bootVolume(before) !== bootVolume(after);
    const formerDisks = isRebuilt ? [...(before.formerDisks ?? []), bootVolume(before)] : before.formerDisks;
    return { uuid, hostKey, formerDisks };
  },

  async read(state) {
    const { uri, name, uuid, hardware, autostart } = state;
    const virsh = Virsh.at(uri);
    const live = await virsh.findOurs("domain", name, uuid);
    if (live === undefined) return "gone";
    const stored = (await virsh.find("domain", name, "--inactive")) ?? live;
    // First, since it is the one drift for which the plan must name a restart.
    if (!hasHardware(live, hardware) || !hasHardware(stored, hardware)) return { drift: HARDWARE_DRIFT };

    const power = await stateOf(accessTo(state, uuid));
    if (power !== "running") return { drift: `it is ${power}` };
    const startsWithHost = (await virsh.names("domain", "--autostart")).includes(name);
    return { drift: startsWithHost === autostart ? undefined : "its autostart was changed" };
  },

  delete(state) {
    const { name: vm, guard } = state;
    return unlessKept(state, domainId(vm), () => {
      requireConsent(
        dataDisksOf(state).map((disk) => ({ id: volumeId(disk), vm, disk: disk.serial ?? "", pool: guard?.pool })),
      );
      return removeDomain(accessTo(state, state.uuid));
    });
  },
};
