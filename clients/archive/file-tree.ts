// Archives are read where they lie and never extracted, so no entry's name can make a file appear anywhere.
import { readdir, stat } from "node:fs/promises";
import { join, posix, relative, sep } from "node:path";
import { show, UserError } from "../../model/errors";
import { ARCHIVE_LIMITS } from "../../model/oci/manifest";
import { BLOCK, overridesIn, padded, parseHeader, type TarHeader } from "../../model/oci/tar";
import { type Chunks, collect, readRange } from "../bytes";
import { unlessAbsent } from "../local-files";
import type { Parts } from "./parts";

export interface TreeFile {
  size: number;
  read(): Chunks;
  /** For messages. */
  label: string;
}

/** By path. */
export type FileTree = Map<string, TreeFile>;

const MAX_LINKS = 8;

function refuseTooMany(count: number): void {
  if (count > ARCHIVE_LIMITS.entries)
    throw new UserError(`it has more than the limit of ${ARCHIVE_LIMITS.entries} entries`);
}

function tidyName(name: string): string {
  const tidy = posix.normalize(name.replace(/^\/+/, ""));
  if (tidy === ".." || tidy.startsWith("../"))
    throw new UserError(`the entry ${show(name)} points outside the archive`);
  return tidy;
}

export async function tarTree(parts: Parts): Promise<FileTree> {
  const tree: FileTree = new Map();
  const links = new Map<string, string>();
  let overrides: Partial<TarHeader> = {};
  for (let offset = 0, count = 1; ; refuseTooMany(++count)) {
    if (offset + BLOCK > parts.size) throw new UserError(`it is cut short at byte ${parts.size}`);
    const found = parseHeader(await collect(parts.read(offset, BLOCK), "a header"));
    if (found === undefined) break;
    const isAboutNext = "LKx".includes(found.type);
    const { name, size, type, link } = isAboutNext ? found : { ...found, ...overrides };
    const start = offset + BLOCK;
    if (start + size > parts.size) throw new UserError(`it is cut short inside ${show(name)}`);
    const read = (): Chunks => parts.read(start, size);
    overrides = isAboutNext
      ? { ...overrides, ...overridesIn(type, (await collect(read(), "a header")).toString()) }
      : {};

    const label = parts.files.length > 1 ? `${name} in ${parts.namesAt(start, size).join(" or ")}` : name;
    if (type === "0") tree.set(tidyName(name), { size, read, label });
    else if (type === "1" || type === "2")
      links.set(tidyName(name), posix.normalize(type === "1" ? link : posix.join(posix.dirname(name), link)));
    offset = start + padded(size);
  }
  // `docker save` links the layers that images share.
  for (const name of links.keys()) {
    let target = name;
    for (let hops = 0; hops < MAX_LINKS; hops++) target = links.get(target) ?? target;
    const file = tree.get(target);
    if (file !== undefined) tree.set(name, file);
  }
  return tree;
}

export async function folderTree(root: string): Promise<FileTree> {
  const tree: FileTree = new Map();
  const folders = [root];
  for (const folder of folders) {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      refuseTooMany(tree.size + folders.length);
      if (entry.isDirectory()) folders.push(path);
      const found = entry.isDirectory() ? undefined : await stat(path).catch(unlessAbsent);
      const label = relative(root, path).replaceAll(sep, "/");
      if (found?.isFile()) tree.set(label, { size: found.size, read: () => readRange(path, 0, found.size), label });
    }
  }
  return tree;
}

export function fileIn(tree: FileTree, name: string): TreeFile {
  const file = tree.get(posix.normalize(name));
  if (file === undefined) throw new UserError(`it lacks ${name}`);
  return file;
}

export const readSmall = (tree: FileTree, name: string): Promise<Buffer> => collect(fileIn(tree, name).read(), name);
