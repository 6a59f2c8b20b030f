#!/bin/sh
# Installs this kit beside its folder, and runs `pulumi up` with the arguments given.
set -eu
fail() { echo "$*" >&2; exit 1; }
kit=$(cd "$(dirname "$0")" && pwd)
project=$(dirname "$kit")/kubestead-site
own=$project/.kubestead
[ "$(uname -sm)" = 'Linux aarch64' ] ||
  fail 'This kit is for Linux aarch64, and this machine is' "$(uname -sm). Make it again with --arch. Nothing was installed."
[ ! -e "$project" ] || [ -d "$own" ] || fail "$project is there already, and no kit made it. Unpack the kit in another folder."

if [ "$(cat "$own/kit" 2>/dev/null)" != c5e1f9132211935888419fb9402b64cf71dbb9c8ad94e64280cfdc8c4f87ca58 ]; then
echo "Checking the kit" >&2
(cd "$kit" && printf '%s\n' 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb  bundle' '3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d  helm.tar.gz' | sha256sum -c --quiet >&2) || fail "The kit is damaged or has been changed, and nothing was installed."
free=$(df -Pk "$kit" | awk 'NR == 2 {print $4}')
[ "$free" -ge 6144 ] || fail "The kit needs 6 MiB to unpack, and $((free / 1024)) MiB is free. Nothing was installed."

echo "Unpacking into $project" >&2
new=$own/new
rm -rf "$new"
trap 'rm -rf "$new"' EXIT
mkdir -p "$new/tools/bin"
unpack() { mkdir -p "$2" && tar -xzf "$kit/$1" --no-same-owner --strip-components="$3" -C "$2"; }
unpack node.tar.gz "$new/tools/node" 1
unpack pulumi.tar.gz "$new/tools/pulumi" 1
unpack helm.tar.gz "$new/tools/bin" 1
unpack node_modules.tar.gz "$new" 0
unpack project.tar.gz "$new/project" 0
install -m 755 "$kit"/kubectl "$new/tools/bin"
ln -s ../../../node_modules/.bin/kubestead "$new/tools/bin"
"$new/tools/node/bin/node" --version >/dev/null || fail "The kit's Node does not run here. It needs a Linux with glibc and libstdc++."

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
done
bundle=$project/'a b/site.bundle'
mkdir -p "$(dirname "$bundle")"
if ! cmp -s "$kit"/bundle "$bundle"; then
  [ ! -e "$bundle" ] || mv "$bundle" "$bundle.before-$(date +%Y%m%d%H%M%S)"
  ln "$kit"/bundle "$bundle" 2>/dev/null || cp "$kit"/bundle "$bundle"
fi
rm -rf "$own/tools" "$own/project" "$project/node_modules"
mv "$new/tools" "$new/project" "$own"
mv "$new/node_modules" "$project"
rm -rf "$new"
quoted=$(printf %s "$own/tools" | sed "s/'/'\\\\''/g")
{
  echo "# Puts the kit's tools on PATH. Use it as: . ./activate"
  echo "export PATH='$quoted/bin':'$quoted/node/bin':'$quoted/pulumi':\"\$PATH\""
  echo "export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true"
} >"$project/activate"
. "$project/activate"
pulumi plugin install resource kubernetes 4.25.0 --reinstall --file "$kit"/plugin-kubernetes.tar.gz
echo c5e1f9132211935888419fb9402b64cf71dbb9c8ad94e64280cfdc8c4f87ca58 >"$own/kit"
fi

cd "$project"
quoted=$(printf %s "$own/tools" | sed "s/'/'\\\\''/g")
{
  echo "# Puts the kit's tools on PATH. Use it as: . ./activate"
  echo "export PATH='$quoted/bin':'$quoted/node/bin':'$quoted/pulumi':\"\$PATH\""
  echo "export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true"
} >"$project/activate"
. "$project/activate"
unmerged=$(find . -name node_modules -prune -o -name '*.from-kit' -print)
[ -z "$unmerged" ] || fail "These differ both from the last kit and from the files beside them in $project. Merge each, delete it, and run this again:
$unmerged"
[ -n "${PULUMI_BACKEND_URL:-}${PULUMI_ACCESS_TOKEN:-}" ] || [ -e "${PULUMI_HOME:-$HOME/.pulumi}/credentials.json" ] || pulumi login --local
pulumi stack select --create site
echo "From now on, work in $project after: . ./activate" >&2
exec pulumi up "$@"
