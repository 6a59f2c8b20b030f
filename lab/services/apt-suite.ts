import * as fs from "node:fs";
import * as path from "node:path";
import type { Lab } from "../lab";
import { GATEWAY } from "../network";
import { run } from "../processes";

/** A real apt repository to which a test adds packages. */
export class AptSuite {
  readonly url: string;
  readonly sourceLine: string;
  private readonly folder: string;

  constructor(
    lab: Lab,
    private readonly suite: string,
  ) {
    this.folder = path.join(lab.folder, "apt", suite);
    this.url = `http://${GATEWAY}/${suite}`;
    this.sourceLine = `deb [trusted=yes] ${this.url} ./`;
    fs.rmSync(this.folder, { recursive: true, force: true });
    fs.mkdirSync(this.folder, { recursive: true });
    lab.upstream.publish({ [suite]: this.folder });
  }

  /** The package has the configuration file /etc/NAME.conf, which holds its version. */
  async release(name: string, version: string, postinst = ""): Promise<void> {
    const cwd = this.folder;
    const tree = `${this.folder}.tree`;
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
    await this.index();
  }

  /** A real package, with the files that a system has of it, under a higher version. Returns that version. */
  async reissue(rootfs: string, name: string, suffix: string): Promise<string> {
    const tree = `${this.folder}.tree`;
    const query = (...args: string[]): Promise<string> =>
      run(["dpkg-query", `--admindir=${rootfs}/var/lib/dpkg`, ...args, name]);
    const stanza = await query("--status");
    const version = `${/^Version: (.*)/m.exec(stanza)?.[1]}${suffix}`;
    const files = (await query("--listfiles")).split("\n").filter((file) => /^\/\w/.test(file));
    const present = files.filter((file) => fs.lstatSync(rootfs + file, { throwIfNoEntry: false }));
    fs.mkdirSync(path.join(tree, "DEBIAN"), { recursive: true });
    await run(["sh", "-c", 'tar -C "$0" --no-recursion -cf - -T - | tar -C "$1" -xpf -', rootfs, tree], {
      input: present.map((file) => `.${file}\n`).join(""),
    });
    const control = stanza
      .replace(/^(Status|Conffiles):.*\n( .*\n)*/gm, "")
      .replace(/^Version: .*/m, `Version: ${version}`);
    fs.writeFileSync(path.join(tree, "DEBIAN/control"), control);
    const conffiles = [...stanza.matchAll(/^ (\/\S+) [\da-f]{32}$/gm)].map(([, file]) => `${file}\n`);
    fs.writeFileSync(path.join(tree, "DEBIAN/conffiles"), conffiles.join(""));
    await run(["dpkg-deb", "-Zgzip", "--build", tree, `${name}${suffix}.deb`], { cwd: this.folder });
    fs.rmSync(tree, { recursive: true });
    await this.index();
    return version;
  }

  async index(): Promise<void> {
    const cwd = this.folder;
    fs.writeFileSync(path.join(cwd, "Packages"), await run(["apt-ftparchive", "packages", "."], { cwd }));
    fs.rmSync(path.join(cwd, "Release"), { force: true });
    const suite = `APT::FTPArchive::Release::Suite=${this.suite}`;
    fs.writeFileSync(path.join(cwd, "Release"), await run(["apt-ftparchive", "-o", suite, "release", "."], { cwd }));
  }
}
