// MinIO, from conda-forge, with one bucket.
import * as fs from "node:fs";
import * as path from "node:path";
import { cached } from "../build/cache";
import type { Lab } from "../lab";
import { GATEWAY } from "../network";
import { attempt, Daemon, run, until } from "../processes";

const RELEASE = "2025.01.20.14.49.07";
export const BUCKET = {
  url: `http://${GATEWAY}:9000/backups`,
  accessKeyId: "lab",
  secretAccessKey: 'lab "secret" key',
};

export async function startObjectStore(lab: Lab): Promise<Daemon> {
  const build = await cached("minio", RELEASE, async (out) => {
    await run([
      "micromamba",
      "create",
      "-q",
      "-y",
      "-p",
      path.join(out, "conda"),
      "-c",
      "conda-forge",
      `minio-server=${RELEASE}`,
    ]);
  });
  const data = path.join(lab.folder, "objects");
  fs.mkdirSync(path.join(data, "backups"), { recursive: true });
  const server = new Daemon(lab.folder, "minio");
  const login = [`MINIO_ROOT_USER=${BUCKET.accessKeyId}`, `MINIO_ROOT_PASSWORD=${BUCKET.secretAccessKey}`];
  const program = [path.join(build, "conda/bin/minio"), "server", "--address", `${GATEWAY}:9000`, data];
  await server.stop();
  server.start(lab.network.inside(["env", ...login, "MINIO_UPDATE=off", "MINIO_BROWSER=off", ...program]));
  const probe = lab.network.inside(["curl", "-sf", `http://${GATEWAY}:9000/minio/health/ready`]);
  await until(`MinIO (see ${server.logFile})`, 90, async () => (await attempt(probe)).code === 0);
  return server;
}
