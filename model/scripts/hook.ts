import type { Hook } from "../config/hooks";
import { type Script, sh } from "./shell";

/** Turns the variables that it is given into private files for as long as the hook runs. */
export const hookScript = ({ run, playbook = "" }: Hook): Script => sh`
set -eu
files=$(mktemp -d)
trap 'rm -rf "$files"' EXIT
printf %s "$HOOK_INVENTORY" >"$files/inventory.ini"
printf %s "$HOOK_SSH_CONFIG" >"$files/ssh_config"
export ANSIBLE_INVENTORY="$files/inventory.ini" KUBESTEAD_SSH_CONFIG="$files/ssh_config"
if [ -n "$HOOK_KEY" ]; then
  (umask 077 && printf '%s\n' "$HOOK_KEY" >"$files/key")
  printf 'Host *\n  IdentityFile "%s"\n' "$files/key" >>"$files/ssh_config"
  export ANSIBLE_PRIVATE_KEY_FILE="$files/key"
fi
# Even when it is empty, so that a hook never acts on the operator's own current cluster.
(umask 077 && printf %s "$HOOK_KUBECONFIG" >"$files/kubeconfig")
export KUBECONFIG="$files/kubeconfig"
unset HOOK_INVENTORY HOOK_SSH_CONFIG HOOK_KEY HOOK_KUBECONFIG
${run === undefined ? sh`ansible-playbook -- ${playbook}` : sh`sh -ec ${run}`}`;

/** Linux starts no program with a variable this long. The inventory of about 500 nodes is. */
const VARIABLE_BYTES = 128 * 2 ** 10;
const PIECE = /[^]{1,30000}/gu;

export interface HookLaunch {
  environment: Record<string, string>;
  /** Takes the script as its last argument. Absent while the default shell will do. */
  interpreter?: string[];
}

/** A variable that is too long travels in pieces, and the shell joins them without exporting the result. */
export function hookLaunch(variables: Record<string, string>): HookLaunch {
  const environment: Record<string, string> = {};
  const joins: string[] = [];
  for (const [name, text] of Object.entries(variables)) {
    if (Buffer.byteLength(`${name}=${text}`) < VARIABLE_BYTES) {
      environment[name] = text;
      continue;
    }
    const pieces = (text.match(PIECE) ?? []).map((piece, index) => [`${name}_${index}`, piece] as const);
    const names = pieces.map(([piece]) => piece);
    Object.assign(environment, Object.fromEntries(pieces));
    joins.push(`unset ${name}`, `${name}=$${names.join("$")}`, `unset ${names.join(" ")}`);
  }
  if (joins.length === 0) return { environment };
  return { environment, interpreter: ["/bin/sh", "-c", [...joins, 'eval "$0"'].join("\n")] };
}
