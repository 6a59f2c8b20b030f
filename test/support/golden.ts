import * as fs from "node:fs";
import * as path from "node:path";

/** Compares text with test/golden/NAME. `UPDATE_GOLDEN=1` rewrites the file. */
export function expectGolden(name: string, text: string) {
  const file = path.join(__dirname, "../golden", name);
  if (process.env.UPDATE_GOLDEN) fs.writeFileSync(file, text);
  expect(text).toBe(fs.readFileSync(file, "utf8"));
}
