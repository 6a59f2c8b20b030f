import { z } from "zod";
import { canonicalAddress } from "../addresses";
import { show, UserError } from "../errors";
import { expandAddresses, expandNames } from "../host-ranges";
import { ROLES } from "../machine";
import {
  filePath,
  hostAddress,
  hostName,
  mtu,
  nodeMarks,
  nodeName,
  port,
  secret,
  shaped,
  shortName,
  userName,
} from "./fields";

export const publicKey = shaped(/^(sk-)?(ssh|ecdsa)-[\w@.-]+ +[A-Za-z0-9+/]+=*( .*)?$/, "an SSH public key");

const hostKey = shaped(
  /^(SHA256:[A-Za-z0-9+/]{43}|(ssh|ecdsa)-[\w@.-]+ +[A-Za-z0-9+/]+=*( .*)?)$/,
  'a host key: give "ssh-ed25519 AAAA..." or "SHA256:..."',
);

const login = {
  port: port.optional().describe("The SSH port. By default, that of your SSH configuration, or 22."),
  user: userName
    .optional()
    .describe("The user to log in as; any but root needs sudo. By default, that of your SSH configuration, or root."),
  configFile: filePath.optional().describe("An SSH configuration, in place of `~/.ssh/config`."),
  privateKeyFile: filePath
    .optional()
    .describe("A private key file, or the public one of a key in your agent. `~/` is your home folder."),
  privateKey: secret("A private key, as text.").optional(),
  passphrase: secret("The private key's passphrase.").optional(),
  password: secret("The user's password.").optional(),
  agentSocket: filePath.optional().describe("An SSH agent, in place of `SSH_AUTH_SOCK`."),
};

const bastion = z.strictObject({
  host: hostName.describe("The bastion's name or address."),
  ...login,
  hostKey: hostKey
    .optional()
    .describe("Its public key or fingerprint. By default `known_hosts` decides, or else it is trusted on first use."),
});

const sharedSsh = z.strictObject({
  ...login,
  sudoPassword: secret("The password for sudo. `password` by default.").optional(),
  bastion: bastion.optional().describe("A jump host. It takes the host's user and credentials unless it has its own."),
});

/** Takes one value, or a range each of whose values is valid. */
function orRange(one: z.ZodString, expand: (text: string) => string[]): z.ZodString {
  return z.string().superRefine((text, context) => {
    try {
      for (const value of expand(text)) {
        const [issue] = one.safeParse(value).error?.issues ?? [];
        if (issue !== undefined) return context.addIssue(issue.message);
      }
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      context.addIssue(`${show(text)} ${error.message}`);
    }
  });
}

const hostAddresses = orRange(hostAddress, expandAddresses).overwrite(canonicalAddress);

const hostSsh = sharedSsh.extend({
  host: orRange(hostName, expandNames)
    .optional()
    .describe("The name, alias or address to connect to, or a range of them. `address` by default."),
  hostKey: hostKey
    .optional()
    .describe("Its public key or fingerprint. By default `known_hosts` decides, or else it is trusted on first use."),
});

const host = z.strictObject({
  name: orRange(nodeName, expandNames).describe("The node's name in Kubernetes, or a range such as `w[001:500]`."),
  address: hostAddresses.describe(
    "The address that the other nodes reach it on. A range has `10.0.1.[1:200]` or `10.0.1.1-10.0.2.244`.",
  ),
  secondAddress: hostAddresses.optional().describe("For a dual stack, its address in the other family."),
  role: z.enum(ROLES).optional().describe("Its role, unless its pool gives it."),
  pool: shortName.optional().describe("A pool to take the role, labels and taints from."),
  ssh: hostSsh.optional().describe("Overrides `hosts.ssh`."),
  ...nodeMarks.shape,
});

export const hostsSchema = z.strictObject({
  mtu: mtu.default(1500).describe("The largest packet that the network carries between any two hosts."),
  ssh: sharedSsh.prefault({}).describe("How to log in to every host."),
  nodes: z.array(host).min(1).describe("The hosts."),
});

export type HostsConfig = z.output<typeof hostsSchema>;
export type HostConfig = z.output<typeof host>;
