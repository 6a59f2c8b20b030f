import { stat } from "node:fs/promises";
import { digestOf } from "../../model/oci/manifest";
import { measure } from "../bytes";
import { localChunks, localPath, unlessAbsent } from "../local-files";
import { folderTree } from "./file-tree";

/** Of a file's bytes, or of all files in a folder. Undefined if it is not there. */
export async function contentDigest(source: string): Promise<string | undefined> {
  const found = await stat(localPath(source)).catch(unlessAbsent);
  if (found === undefined) return undefined;
  if (!found.isDirectory()) return (await measure(await localChunks(source))).digest;
  const lines: string[] = [];
  for (const [name, file] of await folderTree(localPath(source)))
    if (!/(^|\/)\./.test(name)) lines.push(`${name} ${(await measure(file.read())).digest}`);
  return digestOf(lines.sort().join("\n"));
}

export interface FileVersion {
  /** Its size and the time of its last change. */
  stamp: string;
  digest: string;
}

/** A large file is read only if it has been touched since `known`. Undefined if it is not there. */
export async function versionOf(source: string, known?: FileVersion): Promise<FileVersion | undefined> {
  const found = await stat(localPath(source)).catch(unlessAbsent);
  if (!found?.isFile()) return undefined;
  const stamp = `${found.size} ${found.ctimeMs}`;
  return stamp === known?.stamp ? known : { stamp, digest: (await measure(await localChunks(source))).digest };
}
