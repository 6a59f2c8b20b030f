import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { messageOf, UserError } from "../../model/errors";
import { parseJson } from "../../model/oci/manifest";
import { unlessAbsent } from "../local-files";

export interface Login {
  username: string;
  password: string;
}

/** Docker's name for the user of an OAuth refresh token. */
export const TOKEN_USER = "<token>";

interface DockerConfig {
  auths?: Record<string, { auth?: string; username?: string; password?: string; identitytoken?: string }>;
  credHelpers?: Record<string, string>;
  credsStore?: string;
}

const hostOf = (server: string): string =>
  server
    .toLowerCase()
    .replace(/^\w+:\/\//, "")
    .replace(/\/.*/, "")
    .replace(/^(index|registry-1)\.docker\.io$/, "docker.io");

function askHelper(helper: string, host: string): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  return new Promise((resolve, reject) => {
    const child = execFile(program, ["get"], { timeout: 60_000, encoding: "buffer" }, (error, stdout) => {
      if (error?.code === "ENOENT")
        return reject(new UserError(`Docker's config names the helper ${program}, which is not on PATH`));
      // It fails when it has nothing for this registry.
      if (error) return resolve(undefined);
      const read = (): Login => {
        const answer = parseJson(stdout, `the answer of ${program}`) as { Username: string; Secret: string };
        return { username: answer.Username, password: answer.Secret };
      };
      resolve(Promise.resolve().then(read));
    });
    child.stdin?.on("error", () => undefined).end(host === "docker.io" ? "https://index.docker.io/v1/" : host);
  });
}

/** What `docker login` stored for a registry. Docker itself is not needed. */
export async function dockerLogin(origin: string): Promise<Login | undefined> {
  const file = join(process.env.DOCKER_CONFIG ?? join(homedir(), ".docker"), "config.json");
  const bytes = await readFile(file)
    .catch(unlessAbsent)
    .catch((error: unknown) => {
      throw new UserError(`Docker's config ${file} cannot be read: ${messageOf(error)}`);
    });
  if (bytes === undefined) return undefined;
  const { auths, credHelpers, credsStore } = (parseJson(bytes, file) ?? {}) as DockerConfig;
  const entryIn = <Entry>(map: Record<string, Entry> | undefined): Entry | undefined =>
    Object.entries(map ?? {}).find(([server]) => hostOf(server) === hostOf(origin))?.[1];

  const { auth, identitytoken, username, password } = entryIn(auths) ?? {};
  const own = entryIn(credHelpers);
  const helper = own ?? ((auth ?? identitytoken ?? username) ? undefined : credsStore);
  if (helper) return askHelper(helper, hostOf(origin));
  if (identitytoken) return { username: TOKEN_USER, password: identitytoken };
  const [name = "", ...secret] = Buffer.from(auth ?? "", "base64")
    .toString()
    .split(":");
  if (name !== "") return { username: name, password: secret.join(":") };
  return username ? { username, password: password ?? "" } : undefined;
}
