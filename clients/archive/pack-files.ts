import { createReadStream, createWriteStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { pack } from "tar-stream";

/** A file on this machine, a text, or a symbolic link. */
export type Packed = { file: string } | { text: string } | { link: string };

/** A file, or all files below a folder, by their paths from `name` on. Links are followed. */
export async function filesAt(
  path: string,
  name: string,
  skipped: string[],
  ancestors: string[] = [],
): Promise<[string, Packed][]> {
  const found = await stat(path);
  if (!found.isDirectory()) return found.isFile() ? [[name, { file: path }]] : [];
  const real = await realpath(path);
  if (ancestors.includes(real)) return [];
  const files: [string, Packed][] = [];
  for (const entry of (await readdir(path)).filter((each) => !skipped.includes(each)).sort())
    files.push(...(await filesAt(join(path, entry), join(name, entry), skipped, [...ancestors, real])));
  return files;
}

/** Writes a .tar.gz. */
export async function packFiles(archive: string, files: Map<string, Packed>): Promise<void> {
  const tar = pack();
  async function fill(): Promise<void> {
    for (const [name, content] of files) {
      if ("link" in content) tar.entry({ name, type: "symlink", linkname: content.link });
      else if ("text" in content) tar.entry({ name }, content.text);
      else {
        const { size, mode, mtime } = await stat(content.file);
        await pipeline(createReadStream(content.file), tar.entry({ name, size, mode: mode & 0o755, mtime }));
      }
    }
    tar.finalize();
  }
  await Promise.all([fill(), pipeline(tar, createGzip(), createWriteStream(archive))]);
}
