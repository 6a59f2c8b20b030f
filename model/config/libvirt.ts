import { z } from "zod";
import { cidr, filePath, mtu, shaped } from "./fields";

const network = z.strictObject({
  cidr: cidr.describe("The VMs' network."),
  mtu: mtu.default(1500).describe("Its MTU."),
});

export const libvirtSchema = z.strictObject({
  uri: shaped(/^[a-z+\d]+:\/\/\S*$/, "a libvirt URI")
    .default("qemu:///system")
    .describe("The hypervisor."),
  image: filePath.describe("A cloud image: a path or an HTTP(S) URL."),
  network: network.describe("The network that the VMs join."),
});

export type LibvirtConfig = z.output<typeof libvirtSchema>;
