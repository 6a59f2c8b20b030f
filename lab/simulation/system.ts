// What the scripts that are the same for every distribution do to a simulated host.
import { HOST_PATHS, STATE_FOLDER } from "../../model/host-paths";
import type { SimulatedHost } from "./host";
import { type Act, keyed, type ScriptRun } from "./script";

const PING_HEADERS = 28;

const updatesOf = ({ system }: SimulatedHost): string =>
  keyed({ Inst: system.updates > 0 && "libc6 [1] (2 simulated)", marker: system.needsReboot });

function upgradePackages({ cluster, host, failsHalfWay }: ScriptRun): string {
  const { system } = host;
  cluster.disruptDrained(host, "was patched", () => {
    if (failsHalfWay) return;
    system.needsReboot ||= system.updates > 0;
    system.updates = 0;
  });
  return updatesOf(host);
}

const survey = ({ host }: ScriptRun): string =>
  keyed({
    id: host.machineId,
    membership: host.read(HOST_PATHS.membership),
    address: host.address,
    has: host.system.distribution,
  });

const readEncoded = ({ host, groups }: ScriptRun): string =>
  (groups[0] ?? "")
    .split(" ")
    .map((path) => `${btoa(host.read(path))}\n`)
    .join("");

const ping = ({ groups }: ScriptRun): string =>
  keyed({ mtu: Number(groups[0]) + PING_HEADERS, small: true, full: true });

export const SYSTEM_ACTS: Act[] = [
  [/echo "has kubeadm"/, survey],
  [/echo "saved /, () => "saved /var/backups/kubestead/simulated.tar.gz"],
  [/install_updates \|\| status/, upgradePackages],
  [/^list_updates$/m, ({ host }) => updatesOf(host)],
  [/systemctl reboot/, ({ cluster, host, failsHalfWay }) => void (failsHalfWay || cluster.reboot(host))],
  [/random\/boot_id\) /, ({ host }) => `${host.bootId} 1`],
  [/^cat \S+\/boot_id$/m, ({ host }) => host.bootId],
  [/^cat \/etc\/machine-id$/m, ({ host }) => host.machineId],
  [/ping -q .* -s (\d+)/, ping],
  [/sandbox\(_image\)/, () => "pause"],
  [/^for file in (.*); do \[ ! -e "\$file" \] \|\| base64/m, readEncoded],
  [/^\[ ! -e (\S+) \] \|\| cat \1$/m, ({ host, groups }) => host.read(groups[0] ?? "")],
  [/^install -D -m 644 \/dev\/null (\S+)$/m, ({ host, groups }) => host.write([[groups[0] ?? "", ""]])],
  [/^\[ ! -e (\S+) \] \|\| echo yes$/m, ({ host, groups }) => (host.has(groups[0] ?? "") ? "yes" : "")],
  [new RegExp(`^rm -r?f (${STATE_FOLDER}\\S*)$`, "m"), ({ host, groups }) => host.remove(groups[0] ?? "")],
  [/^put \S+\/encryption\.yaml/m, ({ host, files }) => host.write(files)],
  // These change nothing that is simulated.
  [
    /^firewalls=|^download_updates |echo "certificate |install_packages|cloud-init status|growpart|KUBESTEAD_NODE=/m,
    () => "",
  ],
];
