import { existsSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { randomUUID } from "node:crypto";
import { Bundle } from "./bundle";
import { writeChunks } from "../bytes";
import type { BundleLocation } from "../../model/bundle/manifest";
import { hexOf } from "../../model/oci/manifest";

const FOLDER = ".kubestead/charts";

/** Returns its path in the project, where it stays for when the bundle is gone. */
export async function unpackChart({ bundle, bases, publicKey }: BundleLocation, digest: string): Promise<string> {
  const file = `./${FOLDER}/${hexOf(digest)}.tgz`;
  if (existsSync(file)) return file;
  const opened = await Bundle.open({ bundle, bases, publicKey });
  await mkdir(FOLDER, { recursive: true });
  await writeFile(`${FOLDER}/.gitignore`, "*\n");
  const partial = `${file}.${randomUUID()}`;
  await writeChunks(partial, opened.read(digest));
  await rename(partial, file);
  return file;
}
