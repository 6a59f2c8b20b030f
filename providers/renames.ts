// Without an alias, Pulumi takes a renamed or moved cluster for a new one, and deletes the old one afterwards.
// All resources share this process, so a deletion can see which hosts the running program still has.
import { UserError } from "../model/errors";
import type { KnownMachine, Machine } from "../model/machine";
import { canonical } from "../model/objects";

interface Declaration {
  /** These two are known once the host's ledger has been checked. */
  clusterId?: string;
  machineId?: string;
}

const declarations = new Map<string, Declaration>();
const ledgers = new Set<string>();

/** Without the login, which may change in the same edit. */
const keyOf = ({ name, address, ssh }: Machine): string => canonical([name, address, ssh.bastion?.host]);

export function noteHosts({ hosts }: { hosts: Record<string, Machine> }): void {
  for (const key of Object.values(hosts).map(keyOf)) if (!declarations.has(key)) declarations.set(key, {});
}

/** At preview neither may be known, and nothing is deleted. */
export function noteLedger({
  cluster,
  machines,
}: {
  cluster?: { id: string };
  machines?: Record<string, KnownMachine>;
}): void {
  if (cluster === undefined || machines === undefined) return;
  ledgers.add(cluster.id);
  // With `--target`, a host may not have been checked.
  for (const machine of Object.values<Machine & Partial<KnownMachine>>(machines))
    declarations.set(keyOf(machine), { clusterId: cluster.id, machineId: machine.trust?.machineId });
}

export const hasLedger = (clusterId: string): boolean => ledgers.has(clusterId);

/**
 * The hosts that a deleted resource may take out of their cluster: not those that the program still has in it. One that
 * the program has elsewhere stops the deletion, should a run get that far, as with `--continue-on-error`.
 */
export function withoutDeclared<Host extends { machine: KnownMachine }>(clusterId: string, hosts: Host[]): Host[] {
  return hosts.filter(({ machine }) => {
    const declared = declarations.get(keyOf(machine));
    if (declared?.clusterId === clusterId) return false;
    const isReinstalled = declared?.machineId !== undefined && declared.machineId !== machine.trust.machineId;
    if (declared === undefined || isReinstalled) return true;
    throw new UserError(
      `${machine.name}: the program still declares it, so it is not removed under its old name. \`pulumi preview --json | npx kubestead report\` prints the alias to add. To hand it to another cluster, remove it in one run and add it in the next.`,
    );
  });
}
