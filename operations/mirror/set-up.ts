import { encrypt } from "unixcrypt";
import { Bundle } from "../../clients/archive/bundle";
import { step, warn } from "../../clients/progress";
import { Host } from "../../clients/ssh/host";
import { type BundleLocation, isDeltaOnMirror } from "../../model/bundle/manifest";
import { type MirrorCredentials, type MirrorSpec, siteOf } from "../../model/bundle/mirror";
import { isServed } from "../../model/bundle/needs";
import { credentialsIn, type Sources } from "../../model/config/sources";
import { abridged, messageOf, UserError } from "../../model/errors";
import { mirrorOpenings } from "../../model/firewall";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import { digestOf, hexOf } from "../../model/oci/manifest";
import { mirrorServices } from "../../model/render/mirror";
import { firewallScript } from "../../model/scripts/firewall";
import {
  answeringResolversScript,
  claimMirrorScript,
  mirrorScript,
  publishFilesScript,
  receiveBlobScript,
  REMOVE_MIRROR_SCRIPT,
} from "../../model/scripts/mirror";
import { OWN_RESOLVERS } from "../../model/scripts/site-services";
import { formatSize } from "../../model/sizes";
import { forAll, settleAll } from "../concurrency";
import { type MirrorState, mirrorState } from "./state";

export interface MirrorRequest {
  owner: string;
  location: BundleLocation;
  bundleId: string;
  spec: MirrorSpec;
  credentials: MirrorCredentials;
  /** The nodes' sources, whose CA the mirror's own host trusts as well. */
  sources: Sources;
  /** For DNS: addresses by name. */
  names: Record<string, string>;
  /** The stack's own `sources.dns`. Without any, other names go to the servers that the nodes had. */
  forwarders?: string[];
  nodes?: Record<string, KnownMachine>;
}

function refuseForeignDelta(bundle: Bundle, held: MirrorState, { spec, credentials }: MirrorRequest): void {
  const { manifest, file } = bundle;
  if (!isDeltaOnMirror(manifest)) return;
  const advice = "Nothing was changed. Make a delta from a new `kubestead bundle request`.";
  if (manifest.request?.site !== siteOf(credentials))
    throw new UserError(`${file} is a delta for the mirror of another site. ${advice}`);
  const inBase = new Set(manifest.inBase);
  const lacking = [
    ...Object.entries(manifest.files)
      .filter(([path, digest]) => isServed(path) && inBase.has(digest) && !(digest in held.files))
      .map(([path]) => path),
    ...Object.entries(spec.services.includes("registry") ? manifest.inRegistry : {})
      .filter(([digest]) => !held.layers.has(digest))
      .map(([, repository]) => `a part of ${repository}`),
  ];
  if (lacking.length > 0)
    throw new UserError(
      `${file} is a delta on more than the mirror has. It leaves out ${abridged(lacking, 1)}. ${advice}`,
    );
}

async function uploadFiles(host: Host, held: MirrorState, request: MirrorRequest): Promise<void> {
  const { owner, spec, location } = request;
  const bundle = await Bundle.open(location);
  const { packages, blobs, files } = bundle.manifest;
  if (spec.services.includes("apt") && !(held.platform in packages))
    throw new UserError(`${host.name}: it runs ${held.platform}, which is not in offline.platforms.`);
  refuseForeignDelta(bundle, held, request);

  const served = Object.fromEntries(Object.entries(files).filter(([path]) => isServed(path)));
  const due = [...new Set(Object.values(served))].filter((digest) => !(digest in held.files));
  const ofFiles = new Set(Object.values(files));
  const layers = Object.keys(blobs).filter((digest) => !ofFiles.has(digest) && !held.layers.has(digest));
  const sizeOf = (digests: string[]): number => digests.reduce((sum, digest) => sum + (blobs[digest] ?? 0), 0);
  const needed = sizeOf(due) + (spec.services.includes("registry") ? sizeOf(layers) : 0);
  if (needed > held.freeBytes)
    throw new UserError(
      `${host.name}: the bundle needs ${formatSize(needed)} more in /var/lib, and ${formatSize(held.freeBytes)} is free. Nothing was changed. \`kubestead mirror prune\` may make room.`,
    );

  await host.run("claiming it", claimMirrorScript(owner));
  const upload = (digest: string): Promise<void> =>
    host.feed("receiving a file", receiveBlobScript(digest), bundle.read(digest));
  if (due.length > 0)
    await step(host.name, `receiving ${due.length} files (${formatSize(sizeOf(due))})`, () => forAll(due, upload, 4));
  await host.run("publishing the files", publishFilesScript(bundle.id, served), { seconds: 1500 });
}

async function forwardersFor(host: Host, { spec, forwarders = [], nodes = {} }: MirrorRequest): Promise<string[]> {
  if (!spec.services.includes("dns")) return [];
  const isElsewhere = (server: string): boolean => server !== spec.address;
  if (forwarders.length > 0) return forwarders.filter(isElsewhere);
  const { results, errors } = await settleAll(Object.values(nodes), async (node) =>
    keyedLines(await Host.of(node).run("reading its DNS servers", OWN_RESOLVERS))("resolver"),
  );
  for (const error of errors) warn(host.name, `a node's DNS servers are unknown: ${messageOf(error)}`);
  const known = [...new Set(results.flat())].filter(isElsewhere);
  const answering = keyedLines(await host.run("asking the DNS servers", answeringResolversScript(known)))("resolver");
  for (const server of known.filter((each) => !answering.includes(each)))
    warn(host.name, `the nodes' DNS server ${server} does not answer, and is not used. To use it, set sources.dns`);
  return answering;
}

/** Sets a host up to serve a bundle's files. Its images are seeded afterwards. One that it serves already is not read again. */
export async function setUpMirror(host: Host, request: MirrorRequest): Promise<void> {
  const { owner, bundleId, spec, credentials, sources, names } = request;
  const held = await mirrorState(host);
  if ((held.owner ?? owner) !== owner)
    throw new UserError(`${host.name}: it is the mirror of another stack, ${held.owner}.`);
  if (held.bundle !== bundleId) await uploadFiles(host, held, request);

  // A fixed salt keeps the file the same, and the service running, from one update to the next. The passwords are random.
  const hash = (password: string): string =>
    encrypt(password, `$6$${hexOf(digestOf(credentials.certificate)).slice(0, 16)}`);
  const secrets = { ...credentials, pull: hash(credentials.pullPassword), push: hash(credentials.pushPassword) };
  const services = mirrorServices(spec, secrets, names, await forwardersFor(host, request));
  const doing = `starting the mirror: ${spec.services.join(", ")}`;
  await step(host.name, doing, () =>
    host.run(doing, mirrorScript(spec, services, sources), { seconds: 3600, secrets: credentialsIn(sources) }),
  );
  await host.run("setting its firewall", firewallScript("mirror", mirrorOpenings(spec, Object.values(names))));
}

export async function removeMirror(host: Host, owner: string): Promise<void> {
  if ((await mirrorState(host)).owner !== owner) return;
  await host.run("closing its ports", firewallScript("mirror", []));
  await step(host.name, "removing the mirror", () => host.run("removing the mirror", REMOVE_MIRROR_SCRIPT));
}
