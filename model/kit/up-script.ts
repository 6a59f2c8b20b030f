// The script that unpacks a kit and runs `pulumi up`. It has the digest of every other file, so its signature covers them all.
import { digestOf, hexOf } from "../oci/manifest";
import type { Architecture } from "../releases/tools";
import { type Script, sh } from "../scripts/shell";
import { NAMESPACE } from "./ssh-signature";

export const KIT_FOLDER = "kubestead-kit";

export const KIT_FILES = {
  script: "up",
  signature: "up.sig",
  sshSignature: "up.sshsig",
  bundle: "bundle",
  project: "project.tar.gz",
  packages: "node_modules.tar.gz",
  node: "node.tar.gz",
  pulumi: "pulumi.tar.gz",
  helm: "helm.tar.gz",
  kubectl: "kubectl",
};

export const pluginFile = (name: string): string => `plugin-${name}.tar.gz`;

/** What a compressed program or package unpacks to, at most. */
const EXPANSION = 6;

export interface KitContents {
  stack: string;
  architecture: Architecture;
  /** Where the stack file expects its bundle, in the project. */
  bundlePath: string;
  /** Versions by name. */
  plugins: Record<string, string>;
  files: Record<string, { digest: string; size: number }>;
}

const ACTIVATE = sh`
quoted=$(printf %s "$own/tools" | sed "s/'/'\\\\''/g")
{
  echo "# Puts the kit's tools on PATH. Use it as: . ./activate"
  echo "export PATH='$quoted/bin':'$quoted/node/bin':'$quoted/pulumi':\"\$PATH\""
  echo "export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true"
} >"$project/activate"
. "$project/activate"`;

/** `$own/project` is what the last kit brought. A file that has been edited here since is never overwritten. */
const MERGE_PROJECT = sh`
mkdir -p "$own/project"
(cd "$own/project" && find . -type f) | while IFS= read -r file; do
  if [ ! -e "$new/project/$file" ] && cmp -s "$own/project/$file" "$project/$file"; then rm "$project/$file"; fi
done
(cd "$new/project" && find . -type f) | while IFS= read -r file; do
  mkdir -p "$(dirname "$project/$file")"
  if [ ! -e "$project/$file" ] || cmp -s "$own/project/$file" "$project/$file"; then
    cp -p "$new/project/$file" "$project/$file"
  elif ! cmp -s "$new/project/$file" "$own/project/$file" && ! cmp -s "$new/project/$file" "$project/$file"; then
    cp -p "$new/project/$file" "$project/$file.from-kit"
  fi
done`;

function install({ bundlePath, plugins, files }: KitContents): Script {
  const sums = Object.entries(files).map(([name, { digest }]) => `${hexOf(digest)}  ${name}`);
  const bytes = Object.entries(files).map(([name, { size }]) => (name === KIT_FILES.bundle ? 0 : size * EXPANSION));
  const kib = Math.ceil(bytes.reduce((sum, size) => sum + size, 0) / 1024);
  return sh`
echo "Checking the kit" >&2
(cd "$kit" && printf '%s\n' ${sums} | sha256sum -c --quiet >&2) || fail "The kit is damaged or has been changed, and nothing was installed."
free=$(df -Pk "$kit" | awk 'NR == 2 {print $4}')
[ "$free" -ge ${kib} ] || fail "The kit needs ${Math.ceil(kib / 1024)} MiB to unpack, and $((free / 1024)) MiB is free. Nothing was installed."

echo "Unpacking into $project" >&2
new=$own/new
rm -rf "$new"
trap 'rm -rf "$new"' EXIT
mkdir -p "$new/tools/bin"
unpack() { mkdir -p "$2" && tar -xzf "$kit/$1" --no-same-owner --strip-components="$3" -C "$2"; }
unpack ${KIT_FILES.node} "$new/tools/node" 1
unpack ${KIT_FILES.pulumi} "$new/tools/pulumi" 1
${KIT_FILES.helm in files && sh`unpack ${KIT_FILES.helm} "$new/tools/bin" 1`}
unpack ${KIT_FILES.packages} "$new" 0
unpack ${KIT_FILES.project} "$new/project" 0
install -m 755 "$kit"/${KIT_FILES.kubectl} "$new/tools/bin"
ln -s ../../../node_modules/.bin/kubestead "$new/tools/bin"
"$new/tools/node/bin/node" --version >/dev/null || fail "The kit's Node does not run here. It needs a Linux with glibc and libstdc++."

${MERGE_PROJECT}
bundle=$project/${bundlePath}
mkdir -p "$(dirname "$bundle")"
if ! cmp -s "$kit"/${KIT_FILES.bundle} "$bundle"; then
  [ ! -e "$bundle" ] || mv "$bundle" "$bundle.before-$(date +%Y%m%d%H%M%S)"
  ln "$kit"/${KIT_FILES.bundle} "$bundle" 2>/dev/null || cp "$kit"/${KIT_FILES.bundle} "$bundle"
fi
rm -rf "$own/tools" "$own/project" "$project/node_modules"
mv "$new/tools" "$new/project" "$own"
mv "$new/node_modules" "$project"
rm -rf "$new"
${ACTIVATE}
${Object.entries(plugins).map(
  ([name, version]) =>
    sh`pulumi plugin install resource ${name} ${version} --reinstall --file "$kit"/${pluginFile(name)}`,
)}`;
}

export function upScript(kit: KitContents): string {
  const { stack, architecture } = kit;
  const machine = `Linux ${architecture === "amd64" ? "x86_64" : "aarch64"}`;
  const id = hexOf(digestOf(JSON.stringify(kit)));
  const body = sh`
set -eu
fail() { echo "$*" >&2; exit 1; }
kit=$(cd "$(dirname "$0")" && pwd)
project=$(dirname "$kit")/${`kubestead-${stack}`}
own=$project/.kubestead
[ "$(uname -sm)" = ${machine} ] ||
  fail ${`This kit is for ${machine}, and this machine is`} "$(uname -sm). Make it again with --arch. Nothing was installed."
[ ! -e "$project" ] || [ -d "$own" ] || fail "$project is there already, and no kit made it. Unpack the kit in another folder."

if [ "$(cat "$own/kit" 2>/dev/null)" != ${id} ]; then
${install(kit)}
echo ${id} >"$own/kit"
fi

cd "$project"
${ACTIVATE}
unmerged=$(find . -name node_modules -prune -o -name '*.from-kit' -print)
[ -z "$unmerged" ] || fail "These differ both from the last kit and from the files beside them in $project. Merge each, delete it, and run this again:
$unmerged"
[ -n "\${PULUMI_BACKEND_URL:-}\${PULUMI_ACCESS_TOKEN:-}" ] || [ -e "\${PULUMI_HOME:-$HOME/.pulumi}/credentials.json" ] || pulumi login --local
pulumi stack select --create ${stack}
echo "From now on, work in $project after: . ./activate" >&2
exec pulumi up "$@"`;
  return `#!/bin/sh\n# Installs this kit beside its folder, and runs \`pulumi up\` with the arguments given.\n${body.text.trim()}\n`;
}

/** What to type inside. `keyType` is that of the signing key, if there is one. */
export function insideCommands(parts: string[], keyType: string | undefined): string[] {
  const inKit = (name: string): string => `${KIT_FOLDER}/${name}`;
  const script = inKit(KIT_FILES.script);
  const unpack = parts.length === 1 ? sh`tar -xf ${parts} ${KIT_FOLDER}` : sh`cat ${parts} | tar -x ${KIT_FOLDER}`;
  const verify =
    keyType === "ed25519"
      ? `ssh-keygen -Y verify -f signers -I ${NAMESPACE} -n ${NAMESPACE} -s ${inKit(KIT_FILES.sshSignature)} <${script}`
      : `openssl pkeyutl -verify -pubin -inkey pub.pem -rawin${keyType === "ed448" ? "" : " -digest sha256"} -sigfile ${inKit(KIT_FILES.signature)} -in ${script}`;
  return [unpack.text, ...(keyType === undefined ? [] : [verify]), `sh ${script}`];
}
