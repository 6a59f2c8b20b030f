import * as fs from "node:fs";
import * as path from "node:path";
import { cloudImage } from "../../../lab/build/cloud-image";
import { type Hypervisor, installLibvirt } from "../../../lab/hypervisor/hypervisor";
import { lab } from "./stack";

export const local = lab.hypervisor("local");
export const remote = lab.hypervisor("remote");

export async function startHypervisors(...hypervisors: Hypervisor[]) {
  await installLibvirt();
  const [images] = await Promise.all([cloudImage(), ...hypervisors.map((each) => each.start())]);
  lab.upstream.publish({ images: path.dirname(images.qcow2) });
  return images;
}

export const removeHypervisors = () => Promise.all([local.remove(), remote.remove()]);

/** Every domain, network and pool that it has, and every file in its images folder. */
export async function contentsOf(hypervisor: Hypervisor) {
  const lists = await Promise.all(
    ["list", "net-list", "pool-list"].map((list) => hypervisor.virsh(list, "--all", "--name")),
  );
  const files = fs.readdirSync(hypervisor.imagesFolder, { recursive: true }).map(String);
  return [...lists.flatMap((list) => list.split(/\s+/)).filter(Boolean), ...files].sort();
}

export const EMULATED = { emulation: true, diskCache: "unsafe" };
