// The texts that a support bundle must not hold, besides those that `redact` knows by their shape.
import { secretsOf } from "./config/day-two";
import { credentialsIn } from "./config/sources";
import { clusterHostsOf, type Deployment } from "./deployment";
import { SSH_SECRETS } from "./machine";
import { isTree, valueAt } from "./objects";

export function secretsOfDeployment(deployment: Deployment): string[] {
  const { patchSource, kubeadm } = deployment;
  const logins = clusterHostsOf(deployment).flatMap(({ ssh }) => [ssh, ssh.bastion]);
  return [
    ...logins.flatMap((login) => SSH_SECRETS.map((key) => valueAt(login, [key]))),
    ...credentialsIn(patchSource.sources),
    ...secretsOf(kubeadm?.backup),
    ...(kubeadm?.nodes ?? []).flatMap(({ settings }) => settings.files?.map(({ content }) => content.trim())),
  ].filter((each) => typeof each === "string");
}

/** What `decrypted` has wherever `written` has a ciphertext. */
export function decryptedValues(written: unknown, decrypted: unknown): string[] {
  if (isTree(written) && "secure" in written) return [String(decrypted)];
  if (typeof written !== "object" || written === null) return [];
  return Object.entries(written).flatMap(([key, item]) =>
    decryptedValues(item, (decrypted as Record<string, unknown> | undefined)?.[key]),
  );
}
