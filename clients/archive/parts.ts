import { readdir, stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { UserError } from "../../model/errors";
import { type Chunks, readRange } from "../bytes";
import { unlessAbsent } from "../local-files";

const PART = /\.part-(\d+)-of-(\d{1,5})$/;

const sizeOf = async (file: string): Promise<number | undefined> => (await stat(file).catch(unlessAbsent))?.size;

/** A file, or the parts that it was split into, read as one. */
export class Parts {
  readonly size: number;

  private constructor(readonly files: { path: string; size: number }[]) {
    this.size = files.reduce((sum, { size }) => sum + size, 0);
  }

  /** Takes the whole file's name or any part's. Undefined when there is neither. */
  static async find(given: string): Promise<Parts | undefined> {
    const whole = given.replace(PART, "");
    const size = await sizeOf(given);
    if (whole === given && size !== undefined) return new Parts([{ path: given, size }]);
    const siblings = (await readdir(dirname(whole)).catch(unlessAbsent)) ?? [];
    const sample =
      whole === given ? siblings.find((name) => PART.test(name) && name.replace(PART, "") === basename(whole)) : given;
    const count = Number(PART.exec(sample ?? "")?.[2] ?? 0);
    if (count === 0) return undefined;

    const paths = Array.from({ length: count }, (_, index) => `${whole}.part-${index + 1}-of-${count}`);
    const files = await Promise.all(paths.map(async (path) => ({ path, size: (await sizeOf(path)) ?? -1 })));
    const missing = files.filter((file) => file.size < 0).map(({ path }) => basename(path));
    if (missing.length > 0)
      throw new UserError(`${missing.length === 1 ? "a part is" : "parts are"} missing: ${missing.join(", ")}`);
    const full = files.reduce((most, file) => Math.max(most, file.size), 0);
    const short = files.slice(0, -1).find((file) => file.size < full);
    if (short !== undefined) throw new UserError(`${basename(short.path)} is cut short`);
    return new Parts(files);
  }

  async *read(start: number, length: number): Chunks {
    for (const { path, from, bytes } of this.spans(start, length)) yield* readRange(path, from, bytes);
  }

  /** The names of the parts that hold these bytes. */
  namesAt(start: number, length: number): string[] {
    return this.spans(start, length).map(({ path }) => basename(path));
  }

  private spans(start: number, length: number): { path: string; from: number; bytes: number }[] {
    let offset = 0;
    return this.files.flatMap(({ path, size }) => {
      const from = Math.max(start - offset, 0);
      const to = Math.min(start + length - offset, size);
      offset += size;
      return to > from ? [{ path, from, bytes: to - from }] : [];
    });
  }
}
