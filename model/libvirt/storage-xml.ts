import type { DiskFormat } from "./images";
import { toXml } from "./xml";

export const poolXml = (name: string, uuid: string, path: string): string =>
  toXml({ pool: { $type: "dir", name, uuid, target: { path } } });

export interface VolumeSpec {
  name: string;
  format: DiskFormat;
  bytes: number;
  backing?: { path: string; format: string };
}

export function volumeXml({ name, format, bytes, backing }: VolumeSpec): string {
  // Without `compat`, libvirt makes the old qcow2 version, which cannot give discarded blocks back.
  const target = { format: { $type: format }, compat: format === "qcow2" ? "1.1" : undefined };
  const backingStore = backing && { path: backing.path, format: { $type: backing.format } };
  return toXml({ volume: { name, capacity: bytes, allocation: 0, target, backingStore } });
}
