import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { libvirtDomain } from "../../providers/libvirt/domain";
import { libvirtImage } from "../../providers/libvirt/volumes";

test("a local image is known by its content, and one that an earlier release stored keeps its volume", async () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "image-"));
  const source = path.join(folder, "debian.qcow2");
  const inputs = { volume: "base-0123456789.img", image: { source } };
  const after = (before, content?: string) => {
    if (content === undefined) fs.rmSync(folder, { recursive: true });
    else fs.writeFileSync(source, content);
    return libvirtImage.examine(before, inputs);
  };
  const stored = await after(inputs, "one");
  const touched = await after(stored, "one");
  const changed = await after(touched, "other");
  const absent = await after(changed);
  expect([stored.volume, touched.volume, absent.volume]).toEqual([inputs.volume, inputs.volume, changed.volume]);
  expect(changed.volume).toMatch(/^base-(?!0123456789)\w{10}\.img$/);
});

test("a new VM has no VNC display, an old one keeps its own, and the setting decides for both", async () => {
  const after = (before, vnc?: boolean) => libvirtDomain.examine(before, { hardware: { vnc } });
  const old = { hardware: { vnc: true } };
  const states = [after(undefined), after(await after(old)), after(old, false), after(await after(undefined, true))];
  expect((await Promise.all(states)).map(({ hardware }) => hardware.vnc)).toEqual([false, true, false, false]);
});
