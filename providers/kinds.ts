import { bundleCheck } from "./bundle-check";
import { clusterInit } from "./cluster-init";
import { owner, sshKey } from "./generated";
import { hostPreparation } from "./host-preparation";
import { libvirtDomain } from "./libvirt/domain";
import { libvirtNetwork } from "./libvirt/network";
import { libvirtPool } from "./libvirt/pool";
import { libvirtDisk, libvirtImage, libvirtSeed } from "./libvirt/volumes";
import { member } from "./member";
import { mirror, mirrorCredentials } from "./mirror";
import { podNetwork } from "./pod-network";
import { preflightCheck } from "./preflight";
import { readiness } from "./readiness";
import { registrySeed } from "./registry-seed";

/** The names are part of each resource's type and of its stored stub. Never rename one. */
export const PROVIDERS = {
  Preflight: preflightCheck,
  HostPreparation: hostPreparation,
  ClusterInit: clusterInit,
  Member: member,
  PodNetwork: podNetwork,
  Readiness: readiness,
  Owner: owner,
  SshKey: sshKey,
  LibvirtPool: libvirtPool,
  LibvirtImage: libvirtImage,
  LibvirtDisk: libvirtDisk,
  LibvirtSeed: libvirtSeed,
  LibvirtNetwork: libvirtNetwork,
  LibvirtDomain: libvirtDomain,
  BundleCheck: bundleCheck,
  MirrorCredentials: mirrorCredentials,
  Mirror: mirror,
  RegistrySeed: registrySeed,
};
