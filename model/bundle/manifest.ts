import { z } from "zod";
import { formatPath, UserError } from "../errors";
import { valueAt } from "../objects";
import { MEDIA_TYPES, parseJson } from "../oci/manifest";
import { tryParseImageName } from "../oci/reference";
import { codenameOf } from "../os/systems";
import { digest, item, repository, sizesByDigest } from "./fields";

export const BUNDLE_VERSION = 2;

/** A bundle is an OCI layout in a tar, with these beside it. Files are stored as blobs, by digest. */
export const BUNDLE_FILES = {
  manifest: "kubestead-bundle.json",
  signature: "kubestead-bundle.sig",
  sums: "kubestead-bundle.sha256",
};

export interface BundleLocation {
  bundle: string;
  /** For a delta: the bundles that it builds on, in any order. */
  bases?: string[];
  /** PEM. The bundle must be signed with it. */
  publicKey?: string;
}

/** No part starts with a dot, so none can climb out of the folder that it is served from. */
const servedPath = z.string().regex(/^\w[\w.+~-]*(\/\w[\w.+~-]*)*$/);

const packageFile = z.object({
  platform: z.string(),
  name: z.string(),
  version: z.string(),
  architecture: z.string(),
  digest,
  /** Its repository says that this version fixes a vulnerability. */
  isSecurityFix: z.boolean().optional(),
  /** The version that a machine of the request has. */
  replaces: z.string().optional(),
});
export type PackageFile = z.output<typeof packageFile>;

const chart = z.object({
  /** Of where it came from. */
  key: z.string(),
  name: z.string(),
  version: z.string(),
  path: servedPath,
  /** Of its OCI manifest. */
  digest,
});
export type BundledChart = z.output<typeof chart>;

/** What has a default is absent from format 1. */
const schema = z.object({
  version: z.literal([1, BUNDLE_VERSION]),
  created: z.iso.datetime(),
  /** For a delta: the id of the bundle that has the blobs which are not in this one. */
  base: digest.optional(),
  /** The request that it answers. With this, the base is whatever that site's mirror holds. */
  request: z.object({ stack: z.string(), site: digest.optional(), created: z.iso.datetime() }).optional(),
  /** For a delta: what its base has. */
  previous: z.array(item).optional(),
  kubernetes: z.object({
    version: z.string(),
    /** The earlier versions that it also has, for an upgrade to go through. */
    stops: z.array(z.string()).optional(),
    imageSettings: z.string(),
    images: z.array(z.string()),
  }),
  images: z.array(
    z.object({
      name: z.string().refine((name) => tryParseImageName(name) !== undefined),
      digest,
      mediaType: z.string(),
      architectures: z.array(z.string()),
    }),
  ),
  /** By platform: the packages that it has with all that they depend on. */
  packages: z.record(z.string(), z.array(z.string())),
  packageFiles: z.array(packageFile).default([]),
  charts: z.array(chart).default([]),
  /** Of the local archives and charts that it was made from, by the keys of their paths. */
  fingerprints: z.record(z.string(), digest).default({}),
  files: z.record(servedPath, digest),
  /** The size of every blob that it needs, whether stored here or in its base. */
  blobs: sizesByDigest,
  inBase: z.array(digest),
  /** For a delta on a mirror: the repository that has each image's blob which is left out. */
  inRegistry: z.record(digest, repository).default({}),
});

export type BundleManifest = z.output<typeof schema>;

export const GET_A_FULL_BUNDLE = "Make a whole bundle, with `kubestead bundle create --request FILE --full`";

export const isDeltaOnMirror = ({ base, request }: BundleManifest): boolean =>
  base !== undefined && request !== undefined;

/** Format 1 has its packages only as files, in whose names an epoch ends with a hyphen. */
function debsInFiles({ files, packages }: BundleManifest): PackageFile[] {
  return Object.keys(packages).flatMap((platform) => {
    const [os, arch] = platform.split("/") as [string, string];
    const pattern = new RegExp(`^apt/${codenameOf(os)}/([^_]+)_(.+)_(all|${arch === "arm64" ? arch : "amd64"})\\.deb$`);
    return Object.entries(files).flatMap(([path, digest]) => {
      const [, name, version = "", architecture = ""] = pattern.exec(path) ?? [];
      return name === undefined ? [] : [{ platform, name, version, architecture, digest }];
    });
  });
}

export function parseBundleManifest(bytes: Buffer): BundleManifest {
  const json = parseJson(bytes, BUNDLE_FILES.manifest);
  const version = valueAt(json, ["version"]);
  if (typeof version === "number" && version > BUNDLE_VERSION)
    throw new UserError(`it is of format ${version}, from a newer kubestead. Upgrade kubestead`);
  const { data, error } = schema.safeParse(json);
  if (data === undefined)
    throw new UserError(`its manifest is not valid at ${formatPath((error.issues[0]?.path ?? []) as string[])}`);
  const unlisted = [...Object.values(data.files), ...[...data.images, ...data.charts].map((each) => each.digest)].find(
    (each) => !(each in data.blobs),
  );
  if (unlisted !== undefined) throw new UserError(`its manifest names ${unlisted} without listing it`);
  return data.version === 1 ? { ...data, packageFiles: debsInFiles(data) } : data;
}

/** What makes the bundle readable by other tools too. It follows from the manifest, and kubestead never reads it. */
export function ociFiles({ images, blobs }: BundleManifest): Record<string, string> {
  const manifests = images.map(({ name, digest, mediaType }) => ({
    mediaType,
    digest,
    size: blobs[digest],
    annotations: { "org.opencontainers.image.ref.name": name, "io.containerd.image.name": name },
  }));
  return {
    "oci-layout": JSON.stringify({ imageLayoutVersion: "1.0.0" }),
    "index.json": JSON.stringify({ schemaVersion: 2, mediaType: MEDIA_TYPES.index, manifests }),
  };
}

export const partName = (file: string, part: number, parts: number): string => `${file}.part-${part}-of-${parts}`;
