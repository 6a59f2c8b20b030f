// The operating systems that kubestead knows by name.
export type FamilyName = "debian" | "rhel";

/** The names are part of a bundle's paths. */
const CODENAMES = {
  "debian-12": "bookworm",
  "debian-13": "trixie",
  "ubuntu-22.04": "jammy",
  "ubuntu-24.04": "noble",
  "ubuntu-26.04": "resolute",
};
type DebianSystem = keyof typeof CODENAMES;

const RHEL_SYSTEMS = ["rhel-9", "rhel-10", "rocky-9", "rocky-10", "almalinux-9", "almalinux-10"] as const;

export const SYSTEMS = [...(Object.keys(CODENAMES) as DebianSystem[]), ...RHEL_SYSTEMS];

/** Of a system or a platform, such as `rocky-9` or `rocky-9/amd64`. */
export const osFamilyOf = (name: string): FamilyName =>
  RHEL_SYSTEMS.some((system) => system === name.replace(/\/.*/, "")) ? "rhel" : "debian";

export const codenameOf = (system: string): string => CODENAMES[system as DebianSystem];

const partsOf = (system: string): { id: string; release: number } => ({
  id: system.replace(/-[^-]*$/, ""),
  release: parseFloat(system.replace(/.*-/, "")),
});

export const majorOf = (system: string): number => Math.floor(partsOf(system).release);

/** The oldest known release of the same system, if this one is older still. */
export function outdatedBy(system: string): string | undefined {
  const { id, release } = partsOf(system);
  const oldest = SYSTEMS.find((each) => partsOf(each).id === id);
  return oldest !== undefined && release < partsOf(oldest).release ? oldest : undefined;
}

export const isKnownSystem = (system: string): boolean => SYSTEMS.some((each) => each === system);
