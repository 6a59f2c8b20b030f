// Where volumes go. Some clouds have a Cinder zone for each of Nova's and attach none across, and others have one for all.
export interface Zones {
  compute: string[];
  volume: string[];
}

/** Undefined leaves it to Cinder. */
export const volumeZoneFor = (zone: string | undefined, { volume }: Zones): string | undefined =>
  volume.find((each) => each === zone);

/** For claims, which by default ask for a volume in their node's zone. Undefined where Cinder has those zones. */
export const sharedVolumeZone = ({ compute, volume }: Zones): string | undefined =>
  compute.every((zone) => volume.includes(zone)) ? undefined : volume[0];
