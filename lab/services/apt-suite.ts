import * as fs from "node:fs";
import * as path from "node:path";
import type { Lab } from "../lab";
import { GATEWAY } from "../network";
import { run } from "../processes";

/** A real apt repository to which a test adds packages. */
export class AptSuite {
  readonly sourceLine: string;
  private readonly folder: string;

  constructor(
    lab: Lab,
    private readonly suite: string,
  ) {
    this.folder = path.join(lab.folder, "apt", suite);
    this.sourceLine = `deb [trusted=yes] http://${GATEWAY}/${suite} ./`;
    fs.rmSync(this.folder, { recursive: true, force: true });
    fs.mkdirSync(this.folder, { recursive: true });
    lab.upstream.publish({ [suite]: this.folder });
  }

  /** The package has the configuration file /etc/NAME.conf, which holds its version. */
  async release(name: string, version: string, postinst = ""): Promise<void> {
    const [cwd, tree] = [this.folder, `${this.folder}.tree`];
    const files = {
      "DEBIAN/control": `Package: ${name}\nVersion: ${version}\nArchitecture: all\nMaintainer: lab\nDescription: test\n`,
      "DEBIAN/conffiles": `/etc/${name}.conf\n`,
      "DEBIAN/postinst": `#!/bin/sh -e\n${postinst}\n`,
      [`etc/${name}.conf`]: `${version}\n`,
    };
    for (const [file, text] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(tree, file)), { recursive: true });
      fs.writeFileSync(path.join(tree, file), text, { mode: 0o755 });
    }
    await run(["dpkg-deb", "--build", tree, `${name}_${version}.deb`], { cwd });
    fs.rmSync(tree, { recursive: true });
    fs.writeFileSync(path.join(cwd, "Packages"), await run(["apt-ftparchive", "packages", "."], { cwd }));
    const suite = `APT::FTPArchive::Release::Suite=${this.suite}`;
    fs.writeFileSync(path.join(cwd, "Release"), await run(["apt-ftparchive", "-o", suite, "release", "."], { cwd }));
  }
}
