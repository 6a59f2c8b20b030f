// The user's own files on a host.
import type { KeptFile } from "../adoption/survey";
import type { HostFile } from "../config/tuning";
import { STATE_FOLDER } from "../host-paths";
import { type Script, sh } from "./shell";

/** Has a file for each of them, below its own path: what was there before, or else a link that leads nowhere. */
const BEFORE = `${STATE_FOLDER}/files-before`;

const keep = ({ path, content, mode, owner }: HostFile): Script => sh`
if [ ! -e ${BEFORE + path} ] && [ ! -L ${BEFORE + path} ]; then
  [ ! -d ${path} ] || fail ${`${path} is a folder`}
  mkdir -p "$(dirname ${BEFORE + path})"
  if [ -e ${path} ]; then cp -a ${path} ${BEFORE + path}; else ln -s absent-before-kubestead ${BEFORE + path}; fi
fi
put ${path} ${mode.slice(-3)} ${content}
chown ${owner} ${path}`;

/** Any other that kubestead has written is put back as it was. Needs `PUT`. */
export const hostFiles = (files: HostFile[] = []): Script => sh`
install -d -m 700 ${BEFORE}
for path in $(find ${BEFORE} -not -type d -printf '/%P\n'); do
  [[ " "${files.map(({ path }) => path).join(" ")}" " != *" $path "* ]] || continue
  if [ "$(readlink ${BEFORE}"$path")" = absent-before-kubestead ]; then rm -f "$path" ${BEFORE}"$path"; else mv ${BEFORE}"$path" "$path"; fi
done
${files.map(keep)}`;

/** Gives a new node of an adopted cluster the files that its pattern has. Its own sysctls and modules stay. */
export const copiedFiles = (files: Record<string, KeptFile>): Script => sh`
copy() { if [[ $1 != /etc/containerd/* && -e $1 ]]; then return; fi; base64 -d <<<"$3" | install -D -m "$2" /dev/stdin "$1"; }
${Object.entries(files).map(([path, { mode, base64 }]) => sh`copy ${copyPathOf(path)} ${mode} ${base64}`)}`;

/** The host has files of its own under such names. */
const copyPathOf = (path: string): string =>
  path
    .replace(/^(\/etc\/(?:sysctl|modules-load)\.d\/.*)\.conf$/, "$1-adopted.conf")
    .replace("-adopted-adopted", "-adopted");

/** Not every kernel has what the pattern's has. */
export const LOAD_COPIED_SETTINGS = sh`
for module in $(cat /etc/modules-load.d/*-adopted.conf 2>/dev/null | grep -E '^[a-z]'); do modprobe "$module" 2>/dev/null || true; done
for file in /etc/sysctl.d/*-adopted.conf; do [ ! -e "$file" ] || sysctl -q -e -p "$file" 2>/dev/null || true; done`;
