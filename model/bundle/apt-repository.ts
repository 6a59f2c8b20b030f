// The files that make a folder of packages a repository. It is flat, with the security fixes also in a suite of their own.
import { digestOf, hexOf } from "../oci/manifest";

export const SECURITY_SUITE = "security/";

export interface OfferedPackage {
  name: string;
  fileName: string;
  /** Its entry for a Packages file, without the `Filename`. */
  stanza: string;
  isSecurityFix: boolean;
}

function packagesFile(packages: OfferedPackage[]): string {
  const stanzas = packages.map(({ stanza, fileName }) => `${stanza}\nFilename: ./${fileName}\n`);
  return [...new Set(stanzas)].sort().join("\n");
}

/** By path. The date is fixed, since apt refuses one from the future and ignores one older than the last. */
export function indexFiles(codename: string, packages: OfferedPackage[]): Record<string, string> {
  const fixes = packagesFile(packages.filter(({ isSecurityFix }) => isSecurityFix));
  const release = [
    `Suite: ${codename}-security`,
    "Codename: security",
    "Date: Sat, 01 Jan 2000 00:00:00 UTC",
    "SHA256:",
    ` ${hexOf(digestOf(fixes))} ${Buffer.byteLength(fixes)} Packages`,
  ];
  return {
    Packages: packagesFile(packages),
    [`${SECURITY_SUITE}Packages`]: fixes,
    [`${SECURITY_SUITE}Release`]: `${release.join("\n")}\n`,
  };
}
