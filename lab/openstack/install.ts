import * as fs from "node:fs";
import * as path from "node:path";
import { cached } from "../build/cache";
import { run } from "../processes";
import { installPackages } from "../requirements";

export const SERVICES = [
  "keystone",
  "placement",
  "glance",
  "neutron",
  "nova",
  "cinder",
  "octavia",
  "heat",
  "magnum",
] as const;
export type Service = (typeof SERVICES)[number];

const WITH_PASTE_FILE = ["neutron", "nova", "glance", "heat", "magnum", "cinder"];
const POLICY = "/usr/sbin/policy-rc.d";

/** The libraries alone: the daemons' packages would configure and start themselves. */
async function installLibraries(): Promise<void> {
  const libraries = [...SERVICES, "openstackclient", "magnumclient", "heatclient", "octaviaclient", "pymysql"];
  // One of them brings open-iscsi, which starts its daemon unless this file forbids it.
  const forbids = !fs.existsSync(POLICY);
  if (forbids) fs.writeFileSync(POLICY, "#!/bin/sh\nexit 101\n", { mode: 0o755 });
  try {
    await installPackages([
      ...libraries.map((name) => `python3-${name}`),
      "mariadb-server-core",
      "mariadb-client-core",
    ]);
  } finally {
    if (forbids) fs.rmSync(POLICY);
  }
}

/** Installs the distribution's OpenStack. Returns a folder with the files that only the daemons' packages have. */
export async function installOpenStack(): Promise<string> {
  await installLibraries();
  return cached("openstack-files", WITH_PASTE_FILE, async (out) => {
    for (const service of WITH_PASTE_FILE) {
      const cwd = fs.mkdtempSync(path.join(out, "package-"));
      await run(["apt-get", "download", `${service}-common`], { cwd });
      await run(["dpkg", "-x", ...fs.readdirSync(cwd), "."], { cwd });
      const files = fs.readdirSync(cwd, { recursive: true, encoding: "utf8" });
      const keep = (ending: string, name: string): void => {
        const file = files.find((each) => each.endsWith(ending));
        if (file !== undefined) fs.copyFileSync(path.join(cwd, file), path.join(out, name));
      };
      keep("api-paste.ini", `${service}.ini`);
      keep("cinder/resource_filters.json", "resource_filters.json");
      fs.rmSync(cwd, { recursive: true });
    }
  });
}
