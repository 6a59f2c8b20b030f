import { ConsoleLog } from "../../../clients/libvirt/console-log";
import { StoragePool } from "../../../clients/libvirt/storage-pool";
import { ignoreRefusal, Virsh, VirshError } from "../../../clients/libvirt/virsh";
import { report, waitFor } from "../../../clients/progress";
import { UserError } from "../../../model/errors";
import {
  type DomainRecord,
  domainXml,
  type Hardware,
  hardwareDigest,
  machineType,
  RECORD_NAMESPACE,
  recordAttributes,
  recordIn,
} from "../../../model/libvirt/domain-xml";
import { toXml, Xml } from "../../../model/libvirt/xml";
import type { VmFacts } from "../guest";

const SHUTDOWN_SECONDS = 300;

export interface DomainReference {
  uri: string;
  name: string;
}

export interface DomainAccess extends DomainReference {
  uuid: string;
  /** That of its first disk. */
  pool: string;
}

export const consoleOf = ({ uri, name, pool }: DomainAccess): ConsoleLog => new ConsoleLog(Virsh.at(uri), name, pool);

/** "running", "shut off", "paused" and so on. */
export const stateOf = ({ uri, uuid }: DomainAccess): Promise<string> => Virsh.at(uri).run(["domstate", uuid]);

export async function factsOfDomain({ uri, name }: DomainReference): Promise<VmFacts> {
  const virsh = Virsh.at(uri);
  const found = await virsh.find("domain", name);
  if (found === undefined) return { notRunning: `${virsh.name} has no such domain, though its disks may be there` };
  const state = await virsh.run(["domstate", name]);
  const command = state === "paused" ? "resume" : "start";
  return {
    hostKey: recordIn(found).hostKey,
    notRunning: state === "running" ? undefined : `it is ${state}. Start it with \`virsh ${command} ${name}\``,
    isOff: state === "shut off",
  };
}

/** The volume that the domain is defined to boot from. */
export async function bootVolumeOf({ uri, name, uuid }: DomainAccess): Promise<string | undefined> {
  const found = await Virsh.at(uri).findOurs("domain", name, uuid);
  return found?.all("devices/disk")[0]?.text("source/$file")?.replace(/.*\//, "");
}

export async function requireVirtualization(
  { uri, name }: DomainReference,
  hardware: Pick<Hardware, "arch" | "emulation">,
): Promise<void> {
  const virsh = Virsh.at(uri);
  const { arch, machine } = machineType(hardware);
  const type = hardware.emulation ? "qemu" : "kvm";
  if (
    await virsh.run(["domcapabilities", "--virttype", type, "--arch", arch, "--machine", machine]).catch(ignoreRefusal)
  )
    return;
  const advice = hardware.emulation
    ? `Install qemu-system-${arch} there.`
    : "Turn on virtualization in its firmware and check /dev/kvm, or set libvirt.emulation: true (`emulation` on a Domain) to run in software, slowly.";
  throw new UserError(
    `${name}: ${virsh.name} cannot run ${hardware.arch} guests${hardware.emulation ? "" : " with KVM"}. ${advice}`,
  );
}

/** Before a VM is drained and shut down for a start that would fail. */
export async function requirePciDevices({ uri, name }: DomainReference, { pciDevices = [] }: Hardware): Promise<void> {
  const virsh = Virsh.at(uri);
  for (const address of pciDevices) {
    const found = await virsh.run(["nodedev-dumpxml", `pci_${address.replace(/\W/g, "_")}`]).catch(ignoreRefusal);
    if (!found)
      throw new UserError(`${name}: ${virsh.name} has no PCI device ${address}. \`lspci -D\` there lists them.`);
    if (Xml.parse(found).text("capability/iommuGroup/$number") === undefined)
      throw new UserError(
        `${name}: ${virsh.name} cannot pass ${address} through. Turn on the IOMMU in its firmware and on its kernel command line.`,
      );
  }
}

export async function defineDomain(domain: DomainAccess, hardware: Hardware, record: DomainRecord): Promise<void> {
  const { uri, name, uuid } = domain;
  const files = await Promise.all(
    hardware.disks.map(({ pool, volume }) => StoragePool.at({ uri, pool }).describe(volume)),
  );
  const consoleLog = consoleOf(domain).pathBeside(files[0]?.path ?? "");
  const xml = domainXml({
    name,
    uuid,
    hardware,
    files,
    consoleLog,
    record: { ...record, hardware: hardwareDigest(hardware) },
  });
  await Virsh.at(uri).withXml(["define"], xml);
}

export async function writeRecord({ uri, uuid }: DomainAccess, record: DomainRecord): Promise<void> {
  const xml = toXml({ vm: recordAttributes(record) });
  await Virsh.at(uri).run([
    "metadata",
    uuid,
    RECORD_NAMESPACE,
    "--key",
    "kubestead",
    "--set",
    xml,
    "--live",
    "--config",
  ]);
}

function adviceOn(failure: string): string {
  const bridge = /(?:interface MTU on|bridge) '?([\w.-]+)'?.*No such device/.exec(failure)?.[1];
  if (bridge !== undefined) return ` The hypervisor has no bridge named ${bridge}.`;
  if (/Permission denied/.test(failure))
    return " QEMU's user must be able to enter every folder above the pool, which rules out most home folders.";
  return "";
}

export async function startDomain(domain: DomainAccess): Promise<void> {
  const state = await stateOf(domain);
  if (state === "running") return;
  report(domain.name, "starting");
  const virsh = Virsh.at(domain.uri);
  try {
    if (state === "crashed") await virsh.run(["destroy", domain.uuid]);
    await virsh.run([{ paused: "resume", pmsuspended: "dompmwakeup" }[state] ?? "start", domain.uuid]);
  } catch (error) {
    if (!(error instanceof VirshError)) throw error;
    throw new UserError(`${domain.name} did not start: ${error.message}.${adviceOn(error.message)}`);
  }
}

/** Never pulls the plug on a disk that is to be kept. */
export async function shutDownDomain(domain: DomainAccess): Promise<void> {
  report(domain.name, "shutting down");
  let attempts = 0;
  await waitFor(domain.name, "it to shut down", SHUTDOWN_SECONDS, async () => {
    const state = await stateOf(domain);
    if (state === "shut off") return undefined;
    // Again now and then: a guest that is still booting misses the power button.
    if (attempts++ % 20 === 0) await Virsh.at(domain.uri).run(["shutdown", domain.uuid]).catch(ignoreRefusal);
    return `it is ${state}. Stop it yourself with \`virsh destroy ${domain.name}\`, and run again.`;
  });
}

/** Its disks are other resources, and stay. */
export async function removeDomain(domain: DomainAccess): Promise<void> {
  const virsh = Virsh.at(domain.uri);
  const found = await virsh.find("domain", domain.name);
  if (found !== undefined && found.text("uuid") !== domain.uuid) return;
  if (found !== undefined) {
    if ((await stateOf(domain)) !== "shut off")
      await virsh.run(["destroy", domain.uuid, "--graceful"]).catch(() => virsh.run(["destroy", domain.uuid]));
    await virsh.run(["undefine", domain.uuid, "--nvram", "--managed-save", "--snapshots-metadata"]);
  }
  await consoleOf(domain).delete();
}
