// One stack of VMs without Kubernetes, edited step by step. Each test starts from where the last one ended.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { GATEWAY } from "../../../lab/network";
import { until } from "../../../lab/processes";
import { contentsOf, EMULATED, local, removeHypervisors, startHypervisors } from "../support/libvirt";
import { Stack, storedState } from "../support/stack";

const VM = "edit-worker-1";
const PASSWORD = "c0nsole only";
let stack: Stack;
let images: { qcow2: string; box: string };
let settings;

const edit = (pool = {}) => stack.write({ ...settings, pools: { worker: Object.assign(settings.pools.worker, pool) } });
const baseImages = async () => (await contentsOf(local)).filter((name) => name.endsWith(".img"));
const bootId = () => stack.ssh(VM, "cat /proc/sys/kernel/random/boot_id");

beforeAll(async () => {
  images = await startHypervisors(local);
  stack = await Stack.open("edits");
  settings = {
    name: "edit",
    libvirt: {
      ...EMULATED,
      uri: local.uri,
      image: `http://${GATEWAY}/images/debian.qcow2`,
      imageChecksum: `sha512:${createHash("sha512").update(fs.readFileSync(images.qcow2)).digest("hex")}`,
      network: { cidr: "10.78.2.0/24", mtu: 1400, domain: "edit.internal" },
      cloudInit: {
        password: await stack.encrypt(PASSWORD),
        userData: "#cloud-config\nruncmd:\n  - echo first >/etc/greeting\n",
      },
    },
    pools: { worker: { cpus: 1, memory: "768Mi", disk: "4Gi", dataDisks: { data: "1Gi" } } },
  };
  edit();
});

afterAll(removeHypervisors);

test("a run killed while the VM boots is finished by the next, and the guest is as described", async () => {
  await stack.killUp(/edit-worker-1: starting/, () =>
    until("it to run", 60, async () => (await local.virsh("list", "--name")) === VM),
  );
  await stack.up();

  const { kubeconfig, ansibleInventory } = await stack.outputs();
  expect(kubeconfig).toBeUndefined();
  expect(ansibleInventory).toContain(`[kube_node]\n${VM}\n`);
  const facts = `hostname -f; cat /sys/class/net/eth0/mtu /etc/greeting; sudo blockdev --getsize64 /dev/disk/by-id/virtio-data
    sudo passwd --status kube | cut -d ' ' -f 2; systemctl is-active qemu-guest-agent; sudo grep -rlE 'PRIVATE KEY|${PASSWORD}' /var/lib/cloud; true`;
  expect((await stack.ssh(VM, facts)).split("\n")).toEqual([
    `${VM}.edit.internal`,
    "1400",
    "first",
    `${2 ** 30}`,
    "P",
    "active",
  ]);
  expect((storedState() + stack.log).match(new RegExp(`PRIVATE KEY|${PASSWORD}`))).toBeNull();
  await stack.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes");
  await stack.pulumi("preview", "--expect-no-changes");
});

test("a disk grows in place, file system included, with no restart", async () => {
  await stack.ssh(VM, "echo precious >keep; echo kept | sudo dd of=/dev/disk/by-id/virtio-data status=none; sync");
  const before = await bootId();
  edit({ disk: "8Gi", dataDisks: { data: "2Gi" } });
  await stack.up();
  expect(Number(await stack.ssh(VM, "df --output=size -BM / | tr -dc 0-9"))).toBeGreaterThan(7500);
  expect(await stack.ssh(VM, "sudo blockdev --getsize64 /dev/disk/by-id/virtio-data")).toBe(`${2 ** 31}`);
  expect(await bootId()).toBe(before);
});

test("more memory restarts the VM, and a file survives that and the growth", async () => {
  edit({ memory: "1280Mi" });
  expect(await stack.pulumi("preview")).toContain(`${VM} will be restarted, and keep its disks`);
  await stack.up();
  expect(Number(await stack.ssh(VM, "awk '/MemTotal/ {print $2}' /proc/meminfo"))).toBeGreaterThan(1_100_000);
  expect(await stack.ssh(VM, "cat keep")).toBe("precious");
});

test.each([
  [{}, { disk: "6Gi" }, "cannot shrink from 8Gi to 6Gi"],
  [{}, { dataDisks: {} }, 'its disk "data" and all its data would be deleted'],
  [{}, { count: 0 }, `This would delete the data disk ${VM}.data`],
  [{}, { addresses: "10.78.2.100-10.78.2.110" }, "its address would change"],
  [{ name: "renamed" }, {}, "cannot be renamed"],
])("an edit that would lose data is refused at preview (%#)", async (top, pool, message) => {
  stack.write({ ...settings, ...top, pools: { worker: { ...settings.pools.worker, ...pool } } });
  expect(await stack.failing("preview")).toContain(message);
});

test("a new image and user-data leave the VM alone, preview says so, and the old image stays", async () => {
  const before = await bootId();
  Object.assign(settings.libvirt, { image: images.box, imageChecksum: undefined });
  settings.libvirt.cloudInit.userData = { runcmd: ["echo second >/etc/greeting"] };
  edit();
  expect(await stack.preview()).toEqual(["update LibvirtImage default/image"]);
  await stack.up();

  const preview = await stack.pulumi("preview", "--expect-no-changes");
  expect(preview).toContain(`${VM}.qcow2 keeps its old image`);
  expect(preview).toContain(`${VM} keeps its old cloud-init settings`);
  expect(await bootId()).toBe(before);
  expect(await baseImages()).toHaveLength(2);
});

test("a rebuild takes the new image, a .box, and keeps the data disk; the old image then goes", async () => {
  edit({ rebuild: 1 });
  expect(await stack.pulumi("preview")).toContain(`${VM} will be rebuilt`);
  await stack.up();
  expect(await stack.ssh(VM, "ls; cat /etc/greeting; sudo head -c 4 /dev/disk/by-id/virtio-data")).toBe("second\nkept");
  expect(await baseImages()).toHaveLength(1);
});

test("an unreachable hypervisor is an error, and nothing is taken for deleted", async () => {
  await stack.ssh(VM, "echo precious >keep; sync");
  await local.virsh("autostart", "--disable", VM);
  await local.powerOff();
  expect(await stack.failing("refresh", "--yes", "--skip-preview")).toContain("Cannot reach the hypervisor");
  await stack.pulumi("preview", "--expect-no-changes");
  await local.start();
});

test("up --refresh starts a stopped VM", async () => {
  expect(await local.virsh("domstate", VM)).toBe("shut off");
  await stack.up("--refresh");
  expect(await stack.ssh(VM, "cat keep")).toBe("precious");
});

test("a VM deleted behind Pulumi's back comes back, with its disks gone too", async () => {
  await local.virsh("destroy", VM);
  await local.virsh("undefine", VM, "--remove-all-storage");
  await stack.up("--refresh");
  expect(await stack.ssh(VM, "ls; hostname")).toBe(VM);
});

test("destroy leaves no domain, volume, network or pool", async () => {
  await stack.destroy();
  expect(await contentsOf(local)).toEqual([]);
});
