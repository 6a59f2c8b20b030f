import * as fs from "node:fs";
import * as path from "node:path";
import { labSource } from "../paths";
import { run } from "../processes";
import { cached, contents } from "./cache";
import { BARE, mmdebstrap, SLIM } from "./debian";

/** What a distribution's cloud image has on top of a bare system. Nothing of Kubernetes or containerd. */
const CLOUD = [
  ...["linux-image-cloud-amd64", "grub-pc-bin", "grub-efi-amd64-bin", "grub2-common", "udev", "e2fsprogs", "fdisk"],
  ...[
    "cloud-init",
    "cloud-guest-utils",
    "netplan.io",
    "systemd-resolved",
    "qemu-guest-agent",
    "ca-certificates",
    "curl",
    "iproute2",
    "procps",
  ],
];

/** Returns a Debian 13 qcow2 that boots by BIOS or UEFI, and the same disk as a Vagrant box. */
export async function cloudImage(): Promise<{ qcow2: string; box: string }> {
  const system = await cached("cloud-system", [BARE, CLOUD, SLIM], (out) =>
    mmdebstrap([
      "--variant=apt",
      `--include=${[...BARE, ...CLOUD].join(",")}`,
      ...SLIM,
      "trixie",
      path.join(out, "rootfs"),
    ]),
  );
  const script = labSource("build", "cloud-image.sh");
  const folder = await cached("cloud-image", [system, contents(script)], async (out) => {
    await run(["unshare", "--mount", script, path.join(system, "rootfs"), out]);
    fs.writeFileSync(
      path.join(out, "metadata.json"),
      JSON.stringify({ provider: "libvirt", format: "qcow2", virtual_size: 2 }),
    );
    const box = ["--transform=s/debian.qcow2/box.img/", "--use-compress-program=gzip -1", "-cf", "debian.box"];
    await run(["tar", ...box, "metadata.json", "debian.qcow2"], { cwd: out });
  });
  return { qcow2: path.join(folder, "debian.qcow2"), box: path.join(folder, "debian.box") };
}
