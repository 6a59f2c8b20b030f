import * as pulumi from "@pulumi/pulumi";
import { canonicalAddress } from "../model/addresses";
import { type Machine, SSH_SECRETS, type SshAccess, type SshLogin } from "../model/machine";
import type { DeepInput } from "./managed";

type Inputs<T> = { [Key in keyof T]: pulumi.Input<T[Key]> };

export type SshArgs = Inputs<Omit<SshAccess, "bastion">> & { bastion?: Inputs<SshLogin> };

/** A machine that can become a node: an existing host, or a VM from any provider. */
export interface MachineArgs {
  /** The address that the other nodes reach it on. */
  address: pulumi.Input<string>;
  /** For a dual stack, its address in the other family. */
  secondAddress?: pulumi.Input<string>;
  /** How to log in. `host` is the address by default. Passwords and keys are stored as secrets, however they are passed. */
  ssh?: Partial<SshArgs>;
  /** Anything that changes when the machine gets a new system disk, such as a server's id. It then joins again. */
  identity?: pulumi.Input<string>;
  /** Set if the machine is deleted along with its node. `destroy` then does not clean it, or need to reach it. */
  disposable?: boolean;
}

export const sshOf = ({ address, ssh }: MachineArgs): SshArgs => ({ ...ssh, host: ssh?.host ?? address });

const isSecret = (key: string): boolean => (SSH_SECRETS as readonly string[]).includes(key);

function mapSecrets(ssh: SshArgs, convert: (value: unknown) => unknown): SshArgs {
  const { bastion, ...login } = ssh;
  const given = Object.entries(login).filter(([, value]) => value !== undefined);
  const converted = Object.fromEntries(given.map(([key, value]) => [key, isSecret(key) ? convert(value) : value]));
  return { ...(converted as SshArgs), bastion: bastion && mapSecrets(bastion, convert) };
}

export const withSecretsHidden = (ssh: SshArgs): SshArgs => mapSecrets(ssh, pulumi.secret);
export const withoutSecrets = (ssh: SshArgs): SshArgs => mapSecrets(ssh, () => undefined);

const spelled = (address: pulumi.Input<string>): pulumi.Input<string> =>
  typeof address === "string" ? canonicalAddress(address) : pulumi.output(address).apply(canonicalAddress);

export function machineInput(name: string, machine: MachineArgs): { [Key in keyof Machine]: DeepInput<Machine[Key]> } {
  const { address, secondAddress, identity, disposable } = machine;
  return {
    name,
    address: spelled(address),
    secondAddress: secondAddress && spelled(secondAddress),
    identity,
    disposable,
    ssh: withSecretsHidden(sshOf(machine)),
  };
}
