// A remote hypervisor, two hypervisors, and the components in a program of their own.  The stacks share hosts.
import * as fs from "node:fs";
import { run } from "../../../lab/processes";
import { contentsOf, EMULATED, local, remote, removeHypervisors, startHypervisors } from "../support/libvirt";
import { copyExample, lab, Stack } from "../support/stack";

const SMALL = { cpus: 1, memory: "512Mi", disk: "3Gi" };
const stacks: Stack[] = [];
let images: { qcow2: string; box: string };

async function open(name: string, folder?: string) {
  stacks.push(await Stack.open(name, folder));
  return stacks.at(-1)!;
}

const domainsOn = async (hypervisor: typeof local, prefix: string) =>
  (await hypervisor.virsh("list", "--all", "--name"))
    .split("\n")
    .filter((name) => name.startsWith(prefix))
    .sort();

beforeAll(async () => {
  images = await startHypervisors(local, remote);
  await local.virsh("pool-define-as", "default", "dir", "--target", "/var/lib/libvirt/images");
});

afterAll(removeHypervisors);

test("a VM from a .box is made over qemu+ssh://, and reached through the hypervisor", async () => {
  const stack = await open("far");
  const libvirt = { ...EMULATED, uri: remote.uri, image: images.box, network: { cidr: "10.78.3.0/24" } };
  stack.write({ name: "far", libvirt, pools: { worker: SMALL } });
  await stack.up();

  expect(await domainsOn(remote, "far")).toEqual(["far-worker-1"]);
  await expect(run(lab.network.inside(["ip", "route", "get", "10.78.3.21"]))).rejects.toThrow("unreachable");
  expect(await stack.ssh("far-worker-1", "echo ${SSH_CLIENT%% *}")).toBe("10.78.3.1");
});

test("VMs are spread over two hypervisors on one bridge, and a named one can be removed", async () => {
  const stack = await open("wide");
  const hypervisors = [
    { name: "here", uri: local.uri },
    { name: "there", uri: remote.uri },
  ];
  const libvirt = {
    ...EMULATED,
    hypervisors,
    image: images.qcow2,
    network: { cidr: "10.77.0.0/24", mtu: 1400, bridge: "cluster" },
  };
  const write = (pool) =>
    stack.write({
      name: "wide",
      libvirt,
      pools: { control: { ...SMALL, role: "control-plane", addresses: "10.77.0.61-10.77.0.69", ...pool } },
    });
  write({ count: 2 });
  await stack.up();
  expect([await domainsOn(local, "wide"), await domainsOn(remote, "wide")]).toEqual([
    ["wide-control-1"],
    ["wide-control-2"],
  ]);
  expect(await stack.ssh("wide-control-1", "head -c 7 </dev/tcp/10.77.0.62/22")).toBe("SSH-2.0");

  write({ count: 3 });
  expect((await stack.preview()).filter((step) => !step.startsWith("create") || !step.endsWith("control-3"))).toEqual(
    [],
  );
  write({ count: 1, remove: ["wide-control-1"] });
  await stack.up();
  expect([await domainsOn(local, "wide"), await domainsOn(remote, "wide")]).toEqual([[], ["wide-control-2"]]);
});

test("the components work alone: UEFI, an existing pool, DHCP, two NICs and two disks", async () => {
  const stack = await open("alone", await copyExample("libvirt-components"));
  const publicKey = fs.readFileSync(`${lab.keyFile}.pub`, "utf8");
  const config = {
    uri: local.uri,
    image: images.qcow2,
    bridge: "cluster",
    mtu: "1400",
    emulation: "true",
    publicKey,
    publicAddress: "10.77.0.50/24",
  };
  stack.writeConfig(
    Object.fromEntries(Object.entries(config).map(([key, value]) => [`libvirt-components:${key}`, value])),
  );
  await stack.up();

  const facts =
    "cat /etc/motd; ls -d /sys/firmware/efi /dev/disk/by-id/virtio-uploads; cut -d ' ' -f 1,2 /etc/ssh/ssh_host_ed25519_key.pub";
  const answer = await run(lab.ssh("me@10.77.0.50", facts));
  expect(answer).toBe(
    `Made by kubestead\n/dev/disk/by-id/virtio-uploads\n/sys/firmware/efi\n${(await stack.outputs()).hostKey}\n`,
  );
});

test("destroying one stack leaves another on the same host, and the existing pool always stays", async () => {
  await stacks[0].destroy();
  expect(await remote.virsh("list", "--name")).toBe("wide-control-2");
  for (const stack of stacks.slice(1)) await stack.destroy();
  expect([await contentsOf(local), await contentsOf(remote)]).toEqual([["default"], []]);
});
