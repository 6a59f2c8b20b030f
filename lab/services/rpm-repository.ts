import * as fs from "node:fs";
import * as path from "node:path";
import { buildRpm } from "../build/rpm";
import type { Lab } from "../lab";
import { GATEWAY } from "../network";
import { run } from "../processes";

/** A real, unsigned RPM repository to which a test adds packages. */
export class RpmRepository {
  readonly url: string;
  private readonly folder: string;
  private readonly advisories: string[] = [];

  constructor(
    lab: Lab,
    private readonly name: string,
  ) {
    this.folder = path.join(lab.folder, "rpm", name);
    this.url = `http://${GATEWAY}/${name}`;
    fs.rmSync(this.folder, { recursive: true, force: true });
    fs.mkdirSync(this.folder, { recursive: true });
    lab.upstream.publish({ [name]: this.folder });
  }

  /** For /etc/yum.repos.d. */
  get definition(): string {
    return `[${this.name}]\nname=${this.name}\nbaseurl=${this.url}\ngpgcheck=0\n`;
  }

  async release(name: string, version: string, { isSecurityFix = false } = {}): Promise<void> {
    await buildRpm(this.folder, { name, version, headers: ["BuildArch: noarch"] });
    const fixed = `<package name="${name}" epoch="0" version="${version}" release="1.el9" arch="noarch"/>`;
    if (isSecurityFix)
      this.advisories.push(
        `<update type="security"><id>LAB-${name}-${version}</id><pkglist><collection>${fixed}</collection></pkglist></update>`,
      );
    fs.rmSync(path.join(this.folder, "repodata"), { recursive: true, force: true });
    await run(["createrepo_c", "--quiet", this.folder]);
    if (this.advisories.length === 0) return;
    fs.writeFileSync(path.join(this.folder, "updateinfo.xml"), `<updates>${this.advisories.join("")}</updates>`);
    await run(["modifyrepo_c", "updateinfo.xml", "repodata"], { cwd: this.folder });
  }
}
