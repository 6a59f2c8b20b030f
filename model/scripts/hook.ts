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
