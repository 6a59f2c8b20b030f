import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { messageOf, UserError } from "../model/errors";
import { type Chunks, readRange } from "./bytes";

/** A path from a stack file: relative to the project, or to the home folder after `~/`. */
export const localPath = (path: string): string => resolve(path.replace(/^~(?=\/)/, homedir()));

export const isFolder = (path: string): Promise<boolean> =>
  stat(path).then(
    (found) => found.isDirectory(),
    () => false,
  );

export const localChunks = async (path: string): Promise<Chunks> =>
  readRange(localPath(path), 0, (await stat(localPath(path))).size);

export async function readLocalFile(path: string, what: string): Promise<string> {
  try {
    return await readFile(localPath(path), "utf8");
  } catch (error) {
    throw new UserError(`cannot read ${what} ${path}: ${messageOf(error)}`);
  }
}
