import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { fetchImage } from "../../clients/image-file";
import { withScratchFolder } from "../../clients/scratch";

const raw = Buffer.alloc(4096, 1);
const qcow2 = Buffer.concat([Buffer.from("QFI\xfb\0\0\0\x03", "latin1"), Buffer.alloc(1000)]);
const overlay = Buffer.from(qcow2).fill(1, 15, 16);

function tar(files: Record<string, Buffer>) {
  const archive = pack();
  for (const [name, data] of Object.entries(files)) archive.entry({ name }, data);
  archive.finalize();
  return buffer(archive);
}

const fetch = (content: Buffer, checksum?: string) =>
  withScratchFolder((home) =>
    withScratchFolder(async (scratch) => {
      const source = path.join(home, "any name.img");
      fs.writeFileSync(source, content);
      const disk = await fetchImage({ source, checksum }, scratch);
      expect(fs.readFileSync(source)).toEqual(content);
      return [disk.format, fs.readFileSync(disk.path)];
    }),
  );

beforeEach(() => jest.spyOn(console, "log").mockImplementation(() => undefined));

test("the format comes from the content", async () => {
  expect(await fetch(raw)).toEqual(["raw", raw]);
  expect(await fetch(qcow2)).toEqual(["qcow2", qcow2]);
  expect(await fetch(gzipSync(raw))).toEqual(["raw", raw]);
  const box = await tar({ "./._box.img": raw, Vagrantfile: Buffer.from("x"), "./box.img": qcow2 });
  expect(await fetch(gzipSync(box))).toEqual(["qcow2", qcow2]);
});

test("the checksum is of the file as published", async () => {
  const published = gzipSync(raw);
  const sha256 = (data: Buffer) => createHash("sha256").update(data).digest("hex");
  expect(await fetch(published, sha256(published))).toEqual(["raw", raw]);
  await expect(fetch(published, sha256(raw))).rejects.toThrow(`its checksum is ${sha256(published)}`);
});

test("what is not a usable disk is refused", async () => {
  await expect(fetch(Buffer.from("<!DOCTYPE html>".padEnd(512)))).rejects.toThrow("a web page");
  await expect(fetch(Buffer.alloc(0))).rejects.toThrow("not a disk image");
  await expect(fetch(overlay)).rejects.toThrow("needs a backing file");
  await expect(fetch(gzipSync(raw).subarray(0, 20))).rejects.toThrow("unexpected end of file");
  await expect(fetch(await tar({ "box.ovf": raw }))).rejects.toThrow("must be for the libvirt provider");
  await expect(fetch(await tar({ "box_0.img": raw, "box_1.img": raw }))).rejects.toThrow("more than one disk");
  await expect(fetchImage({ source: "missing.img" }, "unused")).rejects.toThrow(
    /^Cannot use the image missing.img: .*ENOENT/,
  );
});
