import { encrypt } from "unixcrypt";
import { Bundle } from "../clients/archive/bundle";
import type { BundleLocation } from "../model/bundle/manifest";
import { step } from "../clients/progress";
import type { Host } from "../clients/ssh/host";
import type { MirrorCredentials, MirrorSpec } from "../model/bundle/mirror";
import { credentialsIn, type Sources } from "../model/config/sources";
import { UserError } from "../model/errors";
import { keyedLines } from "../model/host-facts";
import { digestOf, hexOf } from "../model/oci/manifest";
import { mirrorServices } from "../model/render/mirror";
import {
  claimMirrorScript,
  MIRROR_STATE_SCRIPT,
  mirrorScript,
  publishFilesScript,
  receiveBlobScript,
  REMOVE_MIRROR_SCRIPT,
} from "../model/scripts/mirror";
import { formatSize } from "../model/sizes";
import { forAll } from "./concurrency";

export interface MirrorRequest {
  owner: string;
  location: BundleLocation;
  spec: MirrorSpec;
  credentials: MirrorCredentials;
  /** The nodes' sources, whose CA the mirror's own host trusts as well. */
  sources: Sources;
  /** For DNS: addresses by name. */
  names: Record<string, string>;
}

export const mirrorState = async (host: Host): Promise<(key: string) => string[]> =>
  keyedLines(await host.run("reading the mirror's state", MIRROR_STATE_SCRIPT));

/** VM images go to hypervisors, and not here. */
const servedFiles = ({ manifest }: Bundle): Record<string, string> =>
  Object.fromEntries(Object.entries(manifest.files).filter(([path]) => !path.startsWith("vm-images/")));

async function uploadFiles(host: Host, bundle: Bundle, { owner, spec }: MirrorRequest): Promise<void> {
  const found = await mirrorState(host);
  const [[platform = ""], [other = owner], [freeKib]] = [found("platform"), found("owner"), found("free-kib")];
  const { packages, blobs } = bundle.manifest;
  if (other !== owner) throw new UserError(`${host.name}: it is the mirror of another stack, ${other}.`);
  if (spec.services.includes("apt") && !(platform in packages))
    throw new UserError(`${host.name}: it runs ${platform}, which is not in offline.platforms.`);

  const present = new Set(found("blob"));
  const due = [...new Set(Object.values(servedFiles(bundle)))].filter((digest) => !present.has(digest));
  const bytes = due.reduce((sum, digest) => sum + (blobs[digest] ?? 0), 0);
  if (bytes > Number(freeKib) * 1024)
    throw new UserError(
      `${host.name}: the mirror's files need ${formatSize(bytes)} in /var/lib, and ${formatSize(Number(freeKib) * 1024)} is free.`,
    );
  await host.run("claiming it", claimMirrorScript(owner));
  const upload = (digest: string): Promise<void> =>
    host.feed("receiving a file", receiveBlobScript(digest), bundle.read(digest));
  if (due.length > 0)
    await step(host.name, `receiving ${due.length} files (${formatSize(bytes)})`, () => forAll(due, upload, 4));
  await host.run("publishing the files", publishFilesScript(servedFiles(bundle)), { seconds: 1500 });
}

/** Sets a host up to serve a bundle's files, from the bundle alone. Its images are seeded afterwards. */
export async function setUpMirror(host: Host, request: MirrorRequest): Promise<void> {
  const { spec, credentials, sources, names } = request;
  await uploadFiles(host, await Bundle.open(request.location), request);
  // A fixed salt keeps the file the same, and the service running, from one update to the next. The passwords are random.
  const hash = (password: string): string =>
    encrypt(password, `$6$${hexOf(digestOf(credentials.certificate)).slice(0, 16)}`);
  const services = mirrorServices(
    spec,
    { ...credentials, pull: hash(credentials.pullPassword), push: hash(credentials.pushPassword) },
    names,
  );
  const doing = `starting the mirror: ${spec.services.join(", ")}`;
  await step(host.name, doing, () =>
    host.run(doing, mirrorScript(spec, services, sources), { seconds: 3600, secrets: credentialsIn(sources) }),
  );
}

export async function removeMirror(host: Host, owner: string): Promise<void> {
  if ((await mirrorState(host))("owner")[0] === owner)
    await step(host.name, "removing the mirror", () => host.run("removing the mirror", REMOVE_MIRROR_SCRIPT));
}
