import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const inUse = new Set<string>();
const remove = (folder: string): void => rmSync(folder, { recursive: true, force: true });
process.once("exit", () => inUse.forEach(remove));

/** Lends a private folder for as long as `work` takes. */
export async function withScratchFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  // /tmp is often in memory, and images are large.
  const folder = mkdtempSync(
    join(process.env.TMPDIR ?? (existsSync("/var/tmp") ? "/var/tmp" : tmpdir()), "kubestead-"),
  );
  inUse.add(folder);
  try {
    return await work(folder);
  } finally {
    inUse.delete(folder);
    remove(folder);
  }
}

export function withScratchFile<Result>(
  content: string | Buffer,
  work: (file: string) => Promise<Result>,
): Promise<Result> {
  return withScratchFolder(async (folder) => {
    await writeFile(join(folder, "file"), content);
    return work(join(folder, "file"));
  });
}
