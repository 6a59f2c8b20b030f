import type { HostConfig, HostsConfig } from "../config/hosts";
import { MACHINE_SETTINGS, type PoolConfig } from "../config/pools";
import { didYouMean } from "../config/tidy";
import { ConfigError, type ConfigPath, type Problem, show } from "../errors";
import { expandAddresses, expandNames } from "../host-ranges";
import type { SshAccess, SshLogin } from "../machine";
import { mergeTaints } from "../node-marks";
import { ownValue } from "../objects";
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

/** The hosts that one entry stands for. Each of its ranges has one value for each name. */
function hostsOfEntry(entry: HostConfig, path: ConfigPath): HostConfig[] {
  const names = expandNames(entry.name);
  const problems: Problem[] = [];
  function valuesOf(key: string[], text: string | undefined, expand: (range: string) => string[]): string[] {
    const values = text === undefined ? [] : expand(text);
    if (text !== undefined && values.length !== names.length)
      problems.push({
        path: [...path, ...key],
        message: `has ${values.length} ${values.length === 1 ? "value" : "values"}, but ${show(entry.name)} stands for ${names.length}`,
      });
    return values;
  }
  const addresses = valuesOf(["address"], entry.address, expandAddresses);
  const secondAddresses = valuesOf(["secondAddress"], entry.secondAddress, expandAddresses);
  const sshHosts = valuesOf(["ssh", "host"], entry.ssh?.host, expandNames);
  if (names.length > 1 && entry.ssh?.hostKey !== undefined)
    problems.push({ path: [...path, "ssh", "hostKey"], message: "is of one host. For a range, use known_hosts" });
  if (problems.length > 0) throw new ConfigError(problems);
  return names.map((name, index) => ({
    ...entry,
    name,
    address: addresses[index] as string,
    secondAddress: secondAddresses[index],
    ssh: sshHosts.length === 0 ? entry.ssh : { ...entry.ssh, host: sshHosts[index] },
  }));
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

  return hosts.nodes.flatMap((host, index) => {
    const path = ["hosts", "nodes", index];
    const pool = ownValue(pools, host.pool);
    if (host.pool !== undefined && pool === undefined) {
      const message = `there is no pool "${host.pool}"${didYouMean(host.pool, Object.keys(pools))}`;
      problems.push({ path: [...path, "pool"], message });
    } else if ((host.role ?? pool) === undefined) {
      problems.push({ path, message: "needs a role (control-plane, worker or both) or a pool" });
    }
    return hostsOfEntry(host, path).map((each) => ({
      name: each.name,
      address: each.address,
      secondAddress: each.secondAddress,
      role: host.role ?? pool?.role ?? "worker",
      pool: host.pool,
      labels: { ...pool?.labels, ...host.labels },
      taints: mergeTaints(pool?.taints ?? [], host.taints),
      ssh: accessOf(hosts.ssh, each),
      path,
    }));
  });
}
