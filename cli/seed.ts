import { readLocalFile } from "../clients/local-files";
import { Registry } from "../clients/registry/registry";
import { jump } from "../clients/ssh/streams";
import { UserError } from "../model/errors";
import { jumpCommandFor } from "../model/libvirt/uri";
import { parseRegistryUrl } from "../model/oci/reference";
import { redact } from "../model/redact";
import { seed } from "../operations/seed/seed";

interface SeedOptions {
  to: string;
  ca?: string;
  ssh?: string;
  name?: string;
  arch?: string[];
  base?: string[];
  key?: string;
  parallel?: number;
  json?: boolean;
}

function sshCommand(host: string): string[] {
  const command = URL.canParse(`qemu+ssh://${host}`) ? jumpCommandFor(`qemu+ssh://${host}`) : undefined;
  if (command === undefined) throw new UserError("--ssh must be [USER@]HOST[:PORT].");
  return command;
}

export async function seedCommand(
  source: string,
  { to, ca, ssh, name, arch, base, key, parallel, json }: SeedOptions,
): Promise<void> {
  const caCertificate = ca && (await readLocalFile(ca, "--ca"));
  const publicKey = key && (await readLocalFile(key, "--key"));
  const command = ssh === undefined ? undefined : sshCommand(ssh);
  const tunnel = command && ((host: string, port: number) => Promise.resolve(jump(command, host, port)));
  const registry = new Registry(parseRegistryUrl(to), { caCertificate, tunnel });

  const result = await seed(
    { source, name, architectures: arch, bases: base, publicKey, caCertificate, parallel },
    registry,
    (text) => console.error(redact(text)),
  );

  const { host } = new URL(registry.origin);
  const lines = result.images.map(
    ({ repository, tag, digest }) => `${host}/${repository}${tag === undefined ? "" : `:${tag}`}@${digest}`,
  );
  console.log(json ? JSON.stringify(result, null, 2) : lines.join("\n"));
}
