// Where volumes go. Some clouds have a Cinder zone for each of Nova's and attach none across, and others have one for all.
export interface Zones {
  compute: string[];
  volume: string[];
}

export interface ListedZone {
  zoneName: string;
  zoneState: { available: boolean };
}

/** The first is the one to fall back on, so a disabled zone comes last. It stays listed, since it may only be in maintenance. */
export function zoneNames(listed: ListedZone[]): string[] {
  const named = (available: boolean): string[] =>
    listed.flatMap(({ zoneName, zoneState }) => (zoneState.available === available ? zoneName : [])).sort();
  return [...named(true), ...named(false)];
}

/** Undefined leaves it to Cinder. */
export const volumeZoneFor = (zone: string | undefined, { volume }: Zones): string | undefined =>
  volume.find((each) => each === zone);

/** For claims, which by default ask for a volume in their node's zone. Undefined where Cinder has those zones. */
export const sharedVolumeZone = ({ compute, volume }: Zones): string | undefined =>
  compute.every((zone) => volume.includes(zone)) ? undefined : volume[0];
