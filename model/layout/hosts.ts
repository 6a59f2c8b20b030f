import type { HostConfig, HostsConfig } from "../config/hosts";
import { MACHINE_SETTINGS, type PoolConfig } from "../config/pools";
import { suggestion } from "../config/tidy";
import type { Problem } from "../errors";
import type { SshAccess, SshLogin } from "../machine";
import { mergeTaints } from "../node-marks";
import type { PlannedHost } from "./planned-node";

type Credentials = Pick<SshLogin, "privateKeyFile" | "privateKey" | "passphrase" | "password" | "agentSocket">;

const hasCredentials = (login: Credentials): boolean =>
  (login.privateKeyFile ?? login.privateKey ?? login.password ?? login.agentSocket) !== undefined;

/** Gives a bastion the host's user and credentials, where it has none of its own. */
export function withBastionDefaults(ssh: SshAccess): SshAccess {
  if (ssh.bastion === undefined) return ssh;
  const { user, configFile, privateKeyFile, privateKey, passphrase, password, agentSocket } = ssh;
  const credentials = hasCredentials(ssh.bastion)
    ? {}
    : { privateKeyFile, privateKey, passphrase, password, agentSocket };
  return { ...ssh, bastion: { user, configFile, ...credentials, ...ssh.bastion } };
}

function accessOf(shared: HostsConfig["ssh"], { address, ssh = {} }: HostConfig): SshAccess {
  const { privateKey, privateKeyFile, ...keyless } = shared;
  const hasOwnKey = (ssh.privateKey ?? ssh.privateKeyFile) !== undefined;
  return withBastionDefaults({ host: address, ...(hasOwnKey ? keyless : shared), ...ssh });
}

export function planHosts(hosts: HostsConfig, pools: Record<string, PoolConfig>, problems: Problem[]): PlannedHost[] {
  for (const [name, pool] of Object.entries(pools)) {
    for (const key of MACHINE_SETTINGS.filter((each) => pool[each] !== undefined)) {
      problems.push({
        path: ["pools", name, key],
        message: "applies to VMs only; with hosts, a pool gives a role, labels and taints",
      });
    }
  }

  return hosts.nodes.map((host, index) => {
    const path = ["hosts", "nodes", index];
    const pool = host.pool !== undefined && Object.hasOwn(pools, host.pool) ? pools[host.pool] : undefined;
    if (host.pool !== undefined && pool === undefined) {
      const meant = suggestion(host.pool, Object.keys(pools));
      const message = `there is no pool "${host.pool}"${meant === undefined ? "" : `. Did you mean "${meant}"?`}`;
      problems.push({ path: [...path, "pool"], message });
    } else if ((host.role ?? pool) === undefined) {
      problems.push({ path, message: "needs a role (control-plane, worker or both) or a pool" });
    }
    return {
      name: host.name,
      address: host.address,
      secondAddress: host.secondAddress,
      role: host.role ?? pool?.role ?? "worker",
      pool: host.pool,
      labels: { ...pool?.labels, ...host.labels },
      taints: mergeTaints(pool?.taints ?? [], host.taints),
      ssh: accessOf(hosts.ssh, host),
      path,
    };
  });
}
