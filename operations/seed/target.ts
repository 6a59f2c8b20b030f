import { Registry } from "../../clients/registry/registry";
import { Host } from "../../clients/ssh/host";
import type { SeenKeys } from "../../model/machine";
import { parseRegistryUrl } from "../../model/oci/reference";
import type { SeedTarget } from "../../model/oci/seeded";
import { withKeys } from "../machines/first-contact";

export function registryOf({ to, username, password, caCertificate, ssh }: SeedTarget, keys?: SeenKeys): Registry {
  const through = ssh && new Host(ssh.host, withKeys(ssh, keys));
  const tunnel = through && ((host: string, port: number) => through.tunnel(port, host));
  return new Registry(
    { ...parseRegistryUrl(to), ...(username !== undefined && { username, password }) },
    { caCertificate, tunnel },
  );
}
