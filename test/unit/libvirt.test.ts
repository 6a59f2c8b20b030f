import * as fs from "node:fs";
import * as path from "node:path";
import * as pulumi from "@pulumi/pulumi";
import fc from "fast-check";
import { parse } from "yaml";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { Cluster } from "../../components";
import { cloudInitSchema } from "../../model/config/cloud-init";
import { planLayout } from "../../model/layout/layout";
import { consoleTail, hostKeyIn } from "../../model/guest-console";
import { refusedDomainChanges } from "../../model/libvirt/domain-changes";
import { domainXml, hardwareDigest, hasHardware } from "../../model/libvirt/domain-xml";
import { macAddress, markerSuffix, uuidOf } from "../../model/libvirt/identifiers";
import { imageVolumeName } from "../../model/libvirt/images";
import { isoImage } from "../../model/libvirt/iso9660";
import { networkXml } from "../../model/libvirt/network-xml";
import { noCloudFiles } from "../../model/libvirt/nocloud";
import { poolXml, volumeXml } from "../../model/libvirt/storage-xml";
import { jumpCommandFor } from "../../model/libvirt/uri";
import { Xml } from "../../model/libvirt/xml";
import { unpacked } from "../../model/stored-state";
import { reservationUpdates } from "../../operations/machines/libvirt/networks";
import { libvirtNetwork } from "../../providers/libvirt/network";
import { libvirtPool } from "../../providers/libvirt/pool";
import { expectGolden } from "../support/golden";
import { onLibvirt, problemsOf, SEEDED } from "../support/settings";

const UUID = uuidOf("owner", "domain", "name");
const storageNic = (run: string) => ({ bridge: "br1", cidr: "10.20.0.0/24", addresses: `10.20.0.${run}` });
/** The inputs of the ten-VM example's resources, by "KIND NAME". */
const example = {};

beforeAll(async () => {
  const ready = new Promise((resolve) => {
    void pulumi.runtime.setMocks({
      newResource({ type, name, inputs }) {
        example[`${type.replace(/.*:/, "")} ${name}`] = inputs;
        if (type.endsWith(":Readiness")) resolve(undefined);
        return {
          id: name,
          state: {
            ...inputs,
            hostKey: "ssh-ed25519 AAAA",
            privateKey: "private",
            publicKey: "ssh-ed25519 BBBB",
            trust: {},
            kubeconfig: "",
          },
        };
      },
      call: () => ({}),
    });
  });
  const file = fs.readFileSync(path.join(__dirname, "../../examples/libvirt/Pulumi.staging.yaml"), "utf8");
  const settings = parse(file).config["kubestead:cluster"];
  settings.kubernetes.apiTimeoutSeconds = 900;
  new Cluster("c", { settings });
  await ready;
});

test("apiTimeoutSeconds reaches each node's link to the cluster", () => {
  const members = Object.keys(example).filter((name) => name.startsWith("Members "));
  const waits = members.map((name) => {
    const { cluster } = unpacked({ packed: pulumi.runtime.unwrapRpcSecret(example[name].packed) });
    return ClusterLink.to(cluster).retrySeconds;
  });
  expect(new Set(waits)).toEqual(new Set([900]));
});

function render(domain, changes = {}) {
  const hardware = { ...domain.hardware, ...changes };
  const files = hardware.disks.map(({ volume, kind }) => ({
    path: `/pool/${volume}`,
    format: kind === "seed" ? "raw" : "qcow2",
  }));
  return domainXml({
    name: domain.name,
    uuid: UUID,
    hardware,
    files,
    consoleLog: "/log/console.log",
    record: { hardware: hardwareDigest(hardware) },
  });
}

describe("XML", () => {
  test("of the example", () => {
    const { name, spec, reservations } = example["LibvirtNetwork c/default"];
    const { pool, path: folder } = example["LibvirtPool c/default"];
    const { volume, bytes, backing } = example["LibvirtDisk c/worker-7"];
    expectGolden("domain-control.xml", render(example["LibvirtDomain c/control-1"], { vnc: true }));
    expectGolden("domain-worker.xml", render(example["LibvirtDomain c/worker-7"]));
    expectGolden("network-nat.xml", networkXml(name, UUID, spec, reservations));
    expectGolden("pool.xml", poolXml(pool, UUID, folder));
    expectGolden(
      "volume.xml",
      volumeXml({ name: volume, format: "qcow2", bytes, backing: { path: `/pool/${backing}`, format: "qcow2" } }),
    );
  });

  test("of other hardware and networks", () => {
    const nics = [
      { bridge: "br0", mac: macAddress(1) },
      { network: "private", mac: macAddress(2), mtu: 9000 },
    ];
    expectGolden(
      "domain-arm64.xml",
      render(example["LibvirtDomain c/worker-1"], { arch: "arm64", emulation: true, vnc: false, nics }),
    );
    const pciDevices = ["0000:3b:00.0", "0000:3b:00.1"];
    expectGolden("domain-gpu.xml", render(example["LibvirtDomain c/worker-1"], { pciDevices }));
    const routed = {
      mode: "routed" as const,
      cidr: "10.1.0.0/16",
      mtu: 9000,
      domain: "lan",
      dhcpRange: "10.1.1.0-10.1.1.99",
    };
    expectGolden("network-routed.xml", networkXml("lan", UUID, routed, {}));
  });

  test("keeps a user's text as text", () => {
    const pieces = fc.constantFrom("<", ">", "&", '"', "'", "&amp;", "]]>", "é", "a", "/");
    fc.assert(
      fc.property(fc.string({ unit: pieces, minLength: 1 }), (text) => {
        expect(Xml.parse(poolXml("p", UUID, text)).text("target/path")).toBe(text);
        const { hardware } = example["LibvirtDomain c/worker-1"];
        const xml = domainXml({ name: "d", uuid: UUID, hardware, files: [], consoleLog: text, record: {} });
        expect(Xml.parse(xml).text("devices/serial/log/$file")).toBe(text);
      }),
      SEEDED,
    );
  });

  test("shows an edit made by hand", () => {
    const domain = example["LibvirtDomain c/worker-1"];
    expect(hasHardware(Xml.parse(render(domain)), domain.hardware)).toBe(true);
    expect(hasHardware(Xml.parse(render(domain).replace("<vcpu>2", "<vcpu>3")), domain.hardware)).toBe(false);
  });

  test("only changed reservations are updated", () => {
    const { spec, reservations } = example["LibvirtNetwork c/default"];
    const network = Xml.parse(networkXml("n", UUID, spec, reservations));
    const { "staging-worker-2": moved, ...others } = reservations;
    expect(reservationUpdates(network, reservations)).toEqual([]);
    expect(
      reservationUpdates(network, { ...others, new: moved }).map(([verb, section]) => `${verb} ${section}`),
    ).toEqual(["delete ip-dhcp-host", "add-last ip-dhcp-host", "delete dns-host", "add-last dns-host"]);
  });
});

test("derived names stay as released", () => {
  const names = [
    UUID,
    macAddress("staging-worker-1", "10.10.10.21", 0),
    markerSuffix("owner", "owner"),
    imageVolumeName("base", { source: "a.img" }),
  ];
  expectGolden("libvirt-names.txt", `${names.join("\n")}\n`);
});

describe("a seed", () => {
  const userData =
    "#cloud-config\r\npackages: [vim, git]\r\nwrite_files: [{path: /a, content: 'no: $x'}]\r\ntimezone: UTC\r\n";
  const settings = cloudInitSchema.parse({
    password: "hunter2",
    packages: ["git"],
    ntp: ["ntp.example"],
    users: [{ name: "ann" }],
    userData,
  });
  const nics = [
    { mac: "52:54:00:12:34:56", address: "10.0.0.5/24", gateway: "10.0.0.1", dns: ["10.0.0.1"], mtu: 1400 },
    { mac: "52:54:00:12:34:57" },
  ];
  const files = noCloudFiles({ ...settings, hostname: "no", domain: "lan", nics }, "no-1", () => "$6$hash");

  test("merges the user's cloud-config, and holds no password", () => {
    expectGolden(
      "seed.txt",
      Object.entries(files)
        .map(([name, text]) => `--- ${name}\n${text}`)
        .join(""),
    );
    expect(files["user-data"]).not.toContain("hunter2");
  });

  test("has each file where its directory says, whatever the size", () => {
    const large = { ...files, "user-data": "é".repeat(3000) };
    const image = isoImage("cidata", large);
    for (const [name, text] of Object.entries(large)) {
      const record = image.indexOf(`${name.toUpperCase()}.;1`) - 33;
      const start = image.readUInt32LE(record + 2) * 2048;
      expect(image.toString("utf8", start, start + image.readUInt32BE(record + 14))).toBe(text);
    }
  });
});

test("the console gives the first whole host key, and no escape codes", () => {
  const key = (letter: string) => `ssh-ed25519 ${letter.repeat(68)}`;
  expect(hostKeyIn(`kubestead-host-key ${key("A").slice(0, 50)}`)).toBeUndefined();
  expect(hostKeyIn(`login: [ 9.1] kubestead-host-key ${key("A")}\r\nkubestead-host-key ${key("B")}\n`)).toBe(key("A"));
  expect(consoleTail("\x1b[2J\x1b[0;31mKernel panic\x1b[0m\r\n")).toBe("The end of its console:\n    Kernel panic");
});

test("guests are reached as libvirt reaches their hypervisor", () => {
  expect(jumpCommandFor("qemu:///system")).toBeUndefined();
  expect(jumpCommandFor("qemu+ssh://me@big:2222/system?keyfile=/my%20key")?.join("|")).toBe(
    "ssh|-o|BatchMode=yes|-i|/my key|-p|2222|-l|me|--|big",
  );
});

describe("the layout", () => {
  const hypervisors = ["a", "b", "c"].map((name) => ({ name, uri: `qemu+ssh://${name}/system` }));
  const spread = (pools = {}) => planLayout(onLibvirt({ libvirt: { hypervisors, network: { bridge: "br0" } }, pools }));

  test("spreads control planes, and warns when they are not", () => {
    expect(spread().nodes.slice(0, 3)).toMatchObject(hypervisors.map((hypervisor) => ({ hypervisor })));
    expect(spread().warnings).toEqual([]);
    expect(spread({ control: { hypervisors: ["a", "b"] } }).warnings[0].message).toContain(
      "2 of 3 control planes are on a",
    );
  });

  test("moves no other node when one is removed from the middle", () => {
    const summary = ({ nodes }) =>
      nodes.map(({ name, address, mac, hypervisor }) => `${name} ${address} ${mac} ${hypervisor.name}`);
    const fewer = spread({ worker: { count: 5, remove: ["staging-worker-2", 4] } });
    expect(summary(fewer)).toEqual(summary(spread()).filter((line) => !/worker-[24] /.test(line)));
  });

  test.each([
    [{ libvirt: { hypervisors } }, "libvirt.network: needs bridge or existing"],
    [{ libvirt: { storagePool: { path: "pool" } } }, "is not an absolute path"],
    [{ libvirt: { arch: "arm64", firmware: "bios" } }, "arm64 has no BIOS"],
    [{ libvirt: { image: "https://me:pw@example.com/a.img" } }, "without credentials"],
    [
      { libvirt: { cloudInit: { userData: "#!/bin/sh\nreboot" } } },
      "libvirt.cloudInit.userData: must be a cloud-config",
    ],
    [{ libvirt: { cloudInit: { userData: "a: [" } } }, "is not valid YAML"],
    [{ pools: { worker: { remove: ["other-1"] } } }, "pools.worker.remove[0]: other-1 is not a node of this pool"],
    [{ pools: { worker: { hypervisors: ["z"] } } }, '"z" is not one of default'],
    [{ pools: { worker: { pciDevices: { 9: ["0000:3b:00.0"] } } } }, "pciDevices.9: is not a node of this pool"],
    [{ pools: { worker: { pciDevices: { 1: ["3b:00.0"] } } } }, "is not a PCI address"],
    [
      { pools: { worker: { pciDevices: { 1: ["0000:3B:00.0"], "staging-worker-2": ["0000:3b:00.0"] } } } },
      "staging-worker-1 and staging-worker-2 would both have 0000:3b:00.0",
    ],
    [{ pools: { worker: { nics: [storageNic("11-10.20.0.13")] } } }, "has no address for node 7"],
    [{ pools: { worker: { nics: [storageNic("250-10.20.1.9")] } } }, "does not fit in 10.20.0.0/24"],
    [
      { pools: { control: { nics: [storageNic("11-10.20.0.13")] }, worker: { nics: [storageNic("13-10.20.0.30")] } } },
      "staging-control-3 and staging-worker-1 would both have 10.20.0.13 on br1",
    ],
  ])("refuses %j", (changes, message) =>
    expect(problemsOf(onLibvirt(changes))).toEqual([expect.stringContaining(message)]),
  );
});

test("a control plane may restart or be rebuilt only while others carry the cluster", () => {
  const domain = example["LibvirtDomain c/control-1"];
  const node = pulumi.runtime.unwrapRpcSecret(domain.node);
  const among = (count: number, { rebuild = 0, ...guard }: Record<string, unknown> = {}, hardware = {}) => ({
    ...domain,
    hardware: { ...domain.hardware, disks: [{ volume: `${rebuild}.qcow2` }], ...hardware },
    guard: { ...domain.guard, ...guard, rebuild },
    node: {
      ...node,
      controlPlanes: Object.fromEntries(Object.entries(node.controlPlanes).slice(0, count)),
    },
  });
  expect(refusedDomainChanges(among(3), among(3, {}, { cpus: 4 }))).toEqual([]);
  expect(refusedDomainChanges(among(2), among(2, { rebuild: 1 }))).toEqual([]);
  expect(refusedDomainChanges(among(1), among(3, {}, { cpus: 4 }))).toEqual([
    expect.stringContaining("would stop the API"),
  ]);
  expect(refusedDomainChanges(among(1), among(3, { rebuild: 1 }))).toEqual([
    expect.stringContaining("would erase the cluster"),
  ]);
  expect(refusedDomainChanges(among(3, { rebuild: 2 }), among(3))).toEqual([
    expect.stringContaining("may only be raised"),
  ]);
  expect(refusedDomainChanges(among(3), among(3, { hypervisor: "b" }))).toEqual([
    expect.stringContaining("would move from default to b"),
  ]);
});

test("a renamed cluster is named as the cause, whether its pool or its network is checked first", () => {
  const place = { uri: "qemu:///system", owner: "owner" };
  const network = { ...place, name: "old", spec: { cidr: "10.0.0.0/24", mtu: 1500 }, reservations: {} };
  const pool = { ...place, pool: "old" };
  const cause = [expect.stringMatching(/cannot be renamed.*, nor can the cluster/)];

  expect(libvirtPool.refusals(pool, { ...pool, pool: "new" })).toEqual(cause);
  expect(libvirtNetwork.refusals(network, { ...network, name: "new" })).toEqual(cause);
  expect(libvirtNetwork.refusals(network, { ...network, spec: { ...network.spec, mtu: 1400 } })).toEqual([
    expect.stringContaining("cannot change its mode, addresses, MTU or domain"),
  ]);
  expect(libvirtNetwork.refusals(network, network)).toEqual([]);
});
