// As much of `virsh` as kubestead uses. A domain's guest is the simulated host of its name.
import { Xml } from "../../model/libvirt/xml";
import type { SimulatedCluster } from "./cluster";
import type { SimulatedHost } from "./host";

interface Defined {
  name: string;
  uuid: string;
  xml: string;
  /** The definition that it was started with. Absent while it is stopped. */
  liveXml?: string;
  /** Of a domain: the system disk that it last booted from. */
  bootDisk?: string;
}

interface Volume {
  format: string;
  bytes: number;
  backingPath?: string;
}

/** The files on the machine that runs virsh. */
export interface LocalFiles {
  get(path: string): string | undefined;
  set(path: string, text: string): unknown;
}

const LOG_POOL = "kubestead-logs";
const NO_EFFECT = /^(pool-(refresh|autostart|delete)|net-(autostart|update)|autostart|vol-upload)$/;

const disksIn = (xml: string): string[] => [...xml.matchAll(/<source file="([^"]+)"/g)].map(([, path = ""]) => path);

export class SimulatedHypervisor {
  readonly domains = new Map<string, Defined>();
  /** By path, which is /POOL/NAME. */
  readonly volumes = new Map<string, Volume>();
  private readonly pools = new Map<string, Defined>();
  private readonly networks = new Map<string, Defined>();

  constructor(private readonly cluster: SimulatedCluster) {
    for (const name of ["default", "storage"]) this.define(this.networks, `<network><name>${name}</name></network>`);
  }

  /** Returns what virsh prints. It throws what libvirt refuses. */
  run([command = "", ...args]: string[], files: LocalFiles): string {
    if (NO_EFFECT.test(command)) return "";
    if (command.startsWith("vol-")) return this.runOnVolume(command, args, files);
    if (command === "domcapabilities") return "<domainCapabilities/>";
    if (command === "nodedev-dumpxml") return '<device><capability><iommuGroup number="1"/></capability></device>';
    if (command === "domstats") return [...this.domains.values()].map((domain) => this.statsOf(domain)).join("");
    if (command === "blockresize") return this.resize(args[1], args[2]);
    const [, prefix = "", verb = ""] = /^(pool-|net-|)(.*)$/.exec(command) ?? [];
    const objects = { "pool-": this.pools, "net-": this.networks }[prefix] ?? this.domains;
    return this.runOnObject(objects, verb, args, files);
  }

  /** As a power cut does. */
  stop(name: string): void {
    const domain = this.find(this.domains, name);
    domain.liveXml = undefined;
    this.cluster.crash(this.guestOf(domain), true);
  }

  private runOnObject(objects: Map<string, Defined>, verb: string, args: string[], files: LocalFiles): string {
    const [first = ""] = args;
    if (verb === "list") {
      const listed = [...objects.values()].filter(({ liveXml }) => !args.includes("--inactive") || !liveXml);
      return listed.map(({ name }) => name).join("\n");
    }
    if (verb === "define") return this.define(objects, files.get(first) ?? "");
    if (first === LOG_POOL) return "";

    const found = this.find(objects, first);
    const isDomain = objects === this.domains;
    if (verb === "dumpxml") return this.xmlOf(found, args.includes("--inactive"));
    if (verb === "domstate") return found.liveXml ? "running" : "shut off";
    if (verb === "metadata") return this.setMetadata(found, args[args.indexOf("--set") + 1] ?? "");
    if (verb === "undefine") objects.delete(found.name);
    else if (verb === "start") {
      if (found.liveXml) throw new Error(`${found.name} is already active`);
      found.liveXml = found.xml;
      if (isDomain) this.boot(found);
    } else if (verb === "shutdown" || verb === "destroy") {
      if (!found.liveXml) throw new Error(`${found.name} is not running`);
      found.liveXml = undefined;
      if (isDomain) this.cluster.switchOff(this.guestOf(found));
    } else this.cluster.brokenPromises.add(`No simulation of virsh ${verb}`);
    return "";
  }

  private runOnVolume(command: string, args: string[], files: LocalFiles): string {
    const [pool = "", name = "", value = ""] = args.filter((arg) => arg !== "--pool");
    const path = `/${pool}/${name}`;
    if (command === "vol-list") {
      const paths = [...this.volumes.keys()].filter((each) => each.startsWith(`/${pool}/`));
      return paths.map((each) => ` ${each.slice(pool.length + 2)}  ${each}`).join("\n");
    }
    if (command === "vol-create") return this.createVolume(pool, Xml.parse(files.get(name) ?? ""));
    if (name.endsWith("-console.log")) {
      const guest = this.cluster.hosts.get(name.replace("-console.log", ""));
      if (command === "vol-download")
        files.set(value, guest && this.cluster.isUp(guest) ? `kubestead-host-key ${guest.hostKey}\n` : "");
      return "";
    }
    const volume = this.volumes.get(path);
    if (volume === undefined) throw new Error(`no storage vol with matching path '${path}'`);
    if (command === "vol-resize") return this.resize(path, value);
    if (command === "vol-delete") return this.deleteVolume(path);
    const backing = volume.backingPath ? `<backingStore><path>${volume.backingPath}</path></backingStore>` : "";
    const target = `<target><path>${path}</path><format type="${volume.format}"/></target>`;
    return `<volume><capacity>${volume.bytes}</capacity>${target}${backing}</volume>`;
  }

  private find(objects: Map<string, Defined>, key: string): Defined {
    const found = objects.get(key) ?? [...objects.values()].find(({ uuid }) => uuid === key);
    if (found === undefined) throw new Error(`failed to get '${key}'`);
    return found;
  }

  private define(objects: Map<string, Defined>, xml: string): string {
    const parsed = Xml.parse(xml);
    const name = parsed.text("name") ?? "";
    objects.set(name, { ...objects.get(name), name, uuid: parsed.text("uuid") ?? "", xml });
    return "";
  }

  private xmlOf({ xml, liveXml }: Defined, inactive: boolean): string {
    if (liveXml === undefined || inactive) return xml;
    return liveXml
      .replace("<domain ", '<domain id="1" ')
      .replace("</pool>", `<available>${2 ** 40}</available></pool>`);
  }

  private setMetadata(domain: Defined, element: string): string {
    const replace = (xml: string): string =>
      xml.replace(/<metadata>[^]*<\/metadata>/, () => `<metadata>${element}</metadata>`);
    domain.xml = replace(domain.xml);
    domain.liveXml &&= replace(domain.liveXml);
    return "";
  }

  private statsOf({ name, xml, liveXml }: Defined): string {
    const disks = disksIn(liveXml ?? xml).map((path, index) => `  block.${index}.path=${path}\n`);
    return `Domain: '${name}'\n  state.state=${liveXml ? 1 : 5}\n${disks.join("")}`;
  }

  private guestOf({ name }: Defined): SimulatedHost {
    return this.cluster.add(name, "");
  }

  private boot(domain: Defined): void {
    const [systemDisk] = disksIn(domain.xml);
    if (domain.bootDisk !== systemDisk) this.cluster.wipe(this.guestOf(domain));
    domain.bootDisk = systemDisk;
    this.cluster.boot(this.guestOf(domain));
  }

  private createVolume(pool: string, xml: Xml): string {
    const path = `/${pool}/${xml.text("name")}`;
    if (this.volumes.has(path)) throw new Error(`storage volume '${path}' exists already`);
    this.volumes.set(path, {
      format: xml.text("target/format/$type") ?? "raw",
      bytes: Number(xml.text("capacity")),
      backingPath: xml.text("backingStore/path"),
    });
    return "";
  }

  private deleteVolume(path: string): string {
    const user = [...this.domains.values()].find(({ xml, liveXml }) => disksIn(liveXml ?? xml).includes(path));
    if (user !== undefined) this.cluster.breakPromise(`${path} was deleted while ${user.name} used it`);
    this.volumes.delete(path);
    return "";
  }

  private resize(path = "", size = ""): string {
    Object.assign(this.volumes.get(path) ?? {}, { bytes: parseInt(size) });
    return "";
  }
}
