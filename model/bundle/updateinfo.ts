// The advisories of an RPM repository, by which dnf tells a security fix from another update.
import { XMLBuilder } from "fast-xml-parser";

/** The first version of a package that has what an advisory fixes. */
export interface SecurityFix {
  advisory: string;
  name: string;
  /** As [EPOCH:]VERSION-RELEASE. */
  version: string;
  architecture: string;
}

function updateOf({ advisory, name, version: full, architecture }: SecurityFix): object {
  const [, epoch = "0", version, release] = /^(?:(\d+):)?(.+)-([^-]+)$/.exec(full) ?? [];
  const fixed = { $name: name, $epoch: epoch, $version: version, $release: release, $arch: architecture };
  // One advisory may name several packages, and ids must differ.
  const id = `${advisory}/${name}.${architecture}-${full}`;
  return { $type: "security", id, title: advisory, pkglist: { collection: { package: fixed } } };
}

export function updateinfoXml(fixes: SecurityFix[]): string {
  const builder = new XMLBuilder({ ignoreAttributes: false, attributeNamePrefix: "$", format: true });
  return builder.build({ updates: { update: fixes.map(updateOf) } });
}
