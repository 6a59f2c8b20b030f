import * as fs from "node:fs";
import * as path from "node:path";
import { ARCH, sha256 } from "../../../lab/build/download";
import { GATEWAY } from "../../../lab/network";
import { standIn } from "./bare-cluster";
import { lab } from "./stack";

/** The `k3s` settings that point at what `publishK3s` serves. */
export const K3S_SOURCES = { releases: `http://${GATEWAY}/k3s`, installer: `http://${GATEWAY}/k3s/install.sh` };

/** Serves the stand-in as each of these releases, with its installer. */
export function publishK3s(...versions: string[]) {
  const folder = path.join(lab.folder, "k3s");
  const name = `k3s-${ARCH}`.replace("-amd64", "");
  for (const version of versions) {
    const program = standIn("k3s/k3s").replace("@VERSION@", version);
    fs.mkdirSync(path.join(folder, version), { recursive: true });
    const files = Object.entries({ [name]: program, [`k3s-airgap-images-${ARCH}.tar.zst`]: `images of ${version}` });
    for (const [file, text] of files) fs.writeFileSync(path.join(folder, version, file), text);
    const checksums = files.map(([file, text]) => `${sha256(text)}  ${file}\n`);
    fs.writeFileSync(path.join(folder, version, `sha256sum-${ARCH}.txt`), checksums.join(""));
  }
  fs.writeFileSync(path.join(folder, "install.sh"), standIn("k3s/install.sh"));
  lab.upstream.publish({ k3s: folder });
}
