// What goes wrong before a VM runs. None of these boots a guest to the end.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { GATEWAY } from "../../../lab/network";
import { CHECKOUT } from "../../../lab/paths";
import { run } from "../../../lab/processes";
import { merge } from "../../../model/objects";
import { contentsOf, EMULATED, local, removeHypervisors, startHypervisors } from "../support/libvirt";
import { Stack } from "../support/stack";

let stack: Stack;
let blank: string;

function write(libvirt = {}, pool = {}) {
  const base = { ...EMULATED, uri: local.uri, image: "blank.img", network: { cidr: "10.78.1.0/24" } };
  stack.write({
    name: "no",
    libvirt: merge(base, libvirt),
    pools: { worker: { cpus: 1, memory: "256Mi", disk: "1Gi", ...pool } },
  });
}

const define = async (command: string, xml: string) => {
  fs.writeFileSync(path.join(stack.folder, "foreign.xml"), xml);
  await local.virsh(command, path.join(stack.folder, "foreign.xml"));
};

beforeAll(async () => {
  await startHypervisors(local);
  stack = await Stack.open("refusals");
  blank = path.join(stack.folder, "blank.img");
  fs.writeFileSync(blank, Buffer.alloc(2 ** 20));
});

afterAll(removeHypervisors);

test("the ten-VM example previews in full, with no hypervisor and no image", async () => {
  const example = parse(fs.readFileSync(path.join(CHECKOUT, "examples/libvirt/Pulumi.staging.yaml"), "utf8"));
  example.config["kubestead:cluster"].libvirt.uri = `qemu+unix:///system?socket=${stack.folder}/no-such-socket`;
  stack.writeConfig(example.config);
  const steps = await stack.preview();
  for (const kind of ["LibvirtDisk", "LibvirtSeed", "LibvirtDomain"]) {
    expect(steps.filter((step) => step.startsWith(`create ${kind} `))).toHaveLength(10);
  }
  expect(steps).toHaveLength(52);
});

test("the rendered XML, the example's included, passes libvirt's own schemas", async () => {
  const golden = path.join(CHECKOUT, "test/golden");
  const files = fs.readdirSync(golden).filter((name) => name.endsWith(".xml"));
  expect(files.length).toBeGreaterThan(5);
  for (const name of files) await run(["virt-xml-validate", path.join(golden, name)]);
});

describe("each of these is explained, and destroy then leaves nothing", () => {
  afterEach(async () => {
    expect(await local.virsh("list", "--all", "--name")).toBe("");
    await stack.destroy();
    expect(await contentsOf(local)).toEqual([]);
  });

  test.each([
    ["a wrong checksum", { imageChecksum: "0".repeat(64) }, /its checksum is \w{64}, but should be 0{64}/],
    ["a cut download", { image: `http://${GATEWAY}/cut` }, /it broke off after \d+ of 1048576 bytes/],
    ["a full pool", { storagePool: { path: "/mnt/pool" } }, /The pool no on \S+ is too full/],
  ])("%s", async (_name, libvirt, message) => {
    write(libvirt);
    expect(await stack.failingUp()).toMatch(message);
    expect(await local.virsh("vol-list", "no")).not.toContain("no-image");
  });

  test.each([
    ["no KVM", { emulation: false }, "set libvirt.emulation: true"],
    ["a missing bridge", { network: { bridge: "br9" } }, "has no bridge named br9"],
    ["a disk that does not boot", { bootTimeoutSeconds: 3 }, "Its console is empty"],
  ])("%s", async (_name, libvirt, message) => {
    write(libvirt);
    expect(await stack.failingUp()).toContain(message);
  });

  test("a PCI device that the hypervisor lacks", async () => {
    write({}, { pciDevices: { 1: ["0000:fe:1f.7"] } });
    expect(await stack.failingUp()).toContain("has no PCI device 0000:fe:1f.7");
  });
});

test("a domain, volume or network that this stack did not make is refused and left alone", async () => {
  await local.virsh("pool-define-as", "default", "dir", "--target", "/var/lib/libvirt/images");
  await local.virsh("pool-start", "default");
  await local.virsh("vol-create-as", "default", "no-worker-1.qcow2", "1M");
  await define("net-define", "<network><name>no</name></network>");
  await define(
    "define",
    "<domain type='qemu'><name>no-worker-2</name><memory>65536</memory><os><type arch='x86_64'>hvm</type></os></domain>",
  );
  const before = await contentsOf(local);

  write({ storagePool: { existing: "default" } }, { count: 2 });
  const first = await stack.failingUp("--continue-on-error");
  expect(first).toContain("has a network named no that this stack did not make");
  expect(first).toContain("has a volume named no-worker-1.qcow2 that this stack did not make");
  write({ storagePool: { existing: "default" }, network: { bridge: "cluster" } }, { remove: [1] });
  expect(await stack.failingUp()).toContain("has a domain named no-worker-2 that this stack did not make");

  await stack.destroy();
  expect(await contentsOf(local)).toEqual(before);
});
