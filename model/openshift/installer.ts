// The scripts round openshift-install. They run on the operator's machine, with INSTALLER and FOLDER set, and secrets
// reach them in the environment alone.
import { type Script, sh } from "../scripts/shell";

const START = sh`
set -eu
umask 077
installer() { "$INSTALLER" "$@" --dir "$FOLDER" >&2; }`;

/** Changes nothing in the cloud. It prints metadata.json, so the state has that before any server is made. */
export const assetsScript = (manifests: string[]): Script => sh`
${START}
command -v "$INSTALLER" >/dev/null || { echo "There is no $INSTALLER. Install it, or set openshift.install.program." >&2; exit 1; }
[ ! -e "$FOLDER/started" ] || { echo "$FOLDER is that of another installation. Set openshift.install.folder." >&2; exit 1; }
[ ! -e "$FOLDER/unfinished" ] || find "$FOLDER" -mindepth 1 -delete
[ -z "$(ls -A "$FOLDER" 2>/dev/null)" ] || { echo "$FOLDER is not empty. Set openshift.install.folder." >&2; exit 1; }
mkdir -p "$FOLDER"
echo '*' >"$FOLDER/.gitignore"
touch "$FOLDER/unfinished"
printf %s "$INSTALL_CONFIG" >"$FOLDER/install-config.yaml"
installer create manifests
${manifests.map((name, index) => sh`printf %s "$MANIFEST_${index}" >"$FOLDER"/manifests/${name}`)}
installer create ignition-configs
cat "$FOLDER/metadata.json"`;

/** `create cluster` cannot be run twice, so a second try waits for the first. Prints kubeadmin's password and the kubeconfig. */
export const INSTALL_SCRIPT = sh`
${START}
[ -e "$FOLDER/metadata.json" ] || { echo "$FOLDER has lost the installer's files. Run pulumi destroy, and then up." >&2; exit 1; }
finish() {
  if [ -e "$FOLDER/started" ]; then
    installer wait-for bootstrap-complete || return
    # This also fails when the bootstrap server has been removed already.
    installer destroy bootstrap || may_be_left=yes
    installer wait-for install-complete
  else
    rm -f "$FOLDER/unfinished" && touch "$FOLDER/started" && installer create cluster
  fi
}
# The installer logs kubeadmin's password.
finish 2>"$FOLDER/last-run.log" || { grep -iv password "$FOLDER/last-run.log" | tail -n 25 >&2; exit 1; }
[ -z "\${may_be_left:-}" ] || echo "warning: the installer found no bootstrap server to remove, or failed to. If openstack server list shows one, delete it." >&2
printf '%s\n' "$(cat "$FOLDER/auth/kubeadmin-password")"
cat "$FOLDER/auth/kubeconfig"`;

export const DESTROY_SCRIPT = sh`
${START}
mkdir -p "$FOLDER"
printf %s "$PULUMI_COMMAND_STDOUT" >"$FOLDER/metadata.json"
installer destroy cluster
# Only a folder that kubestead made is emptied.
[ ! -e "$FOLDER/started" ] && [ ! -e "$FOLDER/unfinished" ] || find "$FOLDER" -mindepth 1 -delete
rmdir "$FOLDER" 2>/dev/null || true`;
