import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { LIMITS } from "../model/config/limits";
import { textOf } from "../model/config/yaml-file";
import { messageOf, UserError } from "../model/errors";
import { decodeText } from "../model/text";

const FILE_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file.",
  EISDIR: "it is a folder, not a file.",
  EACCES: "you may not read it.",
};

/** One byte past the limit is enough to refuse it. */
export const readUserBytes = (file: string): Promise<Buffer> =>
  buffer(createReadStream(file, { end: LIMITS.fileBytes }));

export const readUserFile = async (file: string): Promise<string> => textOf(await readUserBytes(file));

/** For what a program wrote. `-` is standard input. */
export async function readLargeUserFile(file: string, maxMib: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of (file === "-" ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxMib * 2 ** 20) throw new UserError(`it is larger than the limit of ${maxMib} MiB.`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

/** Puts the file's name before whatever goes wrong. */
export async function inFile<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw new UserError(`${file}: ${FILE_ERRORS[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error)}`);
  }
}
