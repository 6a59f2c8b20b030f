export { macAddress } from "../../model/libvirt/identifiers";
export { CloudInitDisk, type CloudInitDiskArgs, type GuestNic } from "./cloud-init-disk";
export { Domain, type DomainArgs } from "./domain";
export { Network, type NetworkArgs } from "./network";
export { Pool, type PoolArgs } from "./pool";
export { type DiskVolumeArgs, type ImageVolumeArgs, Volume, type VolumeArgs } from "./volume";
