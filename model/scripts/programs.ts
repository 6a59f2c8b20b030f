// Downloads, verifies and installs the programs that come from upstream.
import { STATE_FOLDER } from "../host-paths";
import type { HostSettings } from "../host-settings";
import {
  fileNameOf,
  knownDigest,
  KUBERNETES_PROGRAMS,
  kubernetesProgram,
  pinnedDigest,
  type ReleaseFile,
  releaseFile,
  type ReleaseSource,
  urlIn,
} from "../releases/downloads";
import { FIND_SYSTEM } from "../os";
import { DOWNLOAD, exportProxy } from "./download";
import { PUT, type Script, sh } from "./shell";

const DOWNLOADS = `${STATE_FOLDER}/downloads`;

const INSTALLED_AS = { containerd: "containerd", runc: "runc", crictl: "crictl", cniPlugins: "cni-plugins" };

type Verb = "stage" | "fetch";

/**
 * `fetch NAME VERSION BASE PATH CHECKSUM_PATH COMMAND...` runs COMMAND on the verified file, unless that is done already.
 * `stage` only gets the file, for a later `fetch`.
 */
const FETCH = sh`
${DOWNLOAD}
is_current() { [[ $(cat ${STATE_FOLDER}/"installed-$1" 2>/dev/null) =~ ^"$2 "(adopted|"\${pinned[$1-$arch]:-}") ]]; }
stage() {
  local url=$3\${4//ARCH/$arch} sums=$3\${5//ARCH/$arch} file=$downloads/$1-$2/$1 wanted actual tool=256
  if is_current "$1" "$2" || [ -e "$file" ]; then return; fi
  mkdir -p "\${file%/*}"
  wanted=\${pinned[$1-$arch]:-\${known[\${url##*/}]:-}}
  if [ -z "$wanted" ]; then
    download "$sums" "$file.sum"
    wanted=$(awk -v name="\${url##*/}" 'NR == 1 || $2 == name || $2 == "*" name {digest = $1} END {print substr(digest, 1, 64)}' "$file.sum")
  fi
  [ \${#wanted} != 128 ] || tool=512
  download "$url" "$file.part"
  actual=$("sha\${tool}sum" <"$file.part" | cut -d' ' -f1)
  [ "$actual" = "\${wanted,,}" ] || fail "$url has the SHA-$tool checksum $actual, but should have $wanted"
  mv "$file.part" "$file"
}
fetch() {
  local file=$downloads/$1-$2/$1
  if is_current "$1" "$2"; then return; fi
  stage "$@"
  "\${@:6}" "$file"
  echo "$2 $(sha256sum <"$file" | cut -c-64)" >${STATE_FOLDER}/"installed-$1"
  rm -r "\${file%/*}"
}
place_in() { install -m 755 "$2" "$1"; }
unpack_into() { mkdir -p "$1" && tar -C "$1" --no-same-owner --no-overwrite-dir -xzf "$2"; }`;

interface Download {
  name: string;
  version: string;
  file: (arch: string) => ReleaseFile;
  /** How it is installed. */
  command: string[];
}

function downloadsOf({ version, containerd, crictlVersion, cniPluginsVersion }: HostSettings): Download[] {
  const release = (
    source: Exclude<ReleaseSource, "kubernetes">,
    wanted: string | undefined,
    ...command: string[]
  ): Download[] =>
    wanted === undefined
      ? []
      : [{ name: INSTALLED_AS[source], version: wanted, file: (arch) => releaseFile(source, wanted, arch), command }];
  return [
    ...release("containerd", containerd.version, "unpack_into", "/usr/local"),
    ...release("runc", containerd.runcVersion, "place_in", "/usr/local/sbin"),
    ...release("crictl", crictlVersion, "unpack_into", "/usr/local/bin"),
    ...release("cniPlugins", cniPluginsVersion, "unpack_into", "/opt/cni/bin"),
    ...KUBERNETES_PROGRAMS.map((name) => ({
      name,
      version,
      file: (arch: string) => kubernetesProgram(name, version, arch),
      command: ["place_in", "/usr/local/bin"],
    })),
  ];
}

function trustedDigests({ sources }: HostSettings, file: ReleaseFile): Script {
  const pinned = pinnedDigest(sources, file);
  const known = knownDigest(sources, file);
  return sh`${pinned !== undefined && sh`pinned[${file.pin}]=${pinned}`}${known !== undefined && sh`known[${fileNameOf(file)}]=${known}`}`;
}

/** Defines `put`, `stage` and `fetch`. */
export const downloadTools = (settings: HostSettings): Script => sh`
${exportProxy(settings.sources, settings.internal)}
${FIND_SYSTEM}
downloads=${DOWNLOADS}
mkdir -p "$downloads"
declare -A pinned=() known=()
${downloadsOf(settings).flatMap(({ file }) => ["amd64", "arm64"].map((arch) => trustedDigests(settings, file(arch))))}
${PUT}
${FETCH}`;

function callFor({ sources }: HostSettings, verb: Verb, { name, version, file, command }: Download): Script {
  const { source, path, checksumPath } = file("ARCH");
  return sh`${verb} ${[name, version, urlIn(sources, source, ""), path, checksumPath, ...command]}`;
}

export const programsOf = (settings: HostSettings, verb: Verb): Script[] =>
  downloadsOf(settings).map((download) => callFor(settings, verb, download));

export const kubernetesProgramsOf = (settings: HostSettings, verb: Verb): Script[] =>
  downloadsOf(settings)
    .filter(({ name }) => KUBERNETES_PROGRAMS.includes(name))
    .map((download) => callFor(settings, verb, download));

/** Has the rest of the script use a program that was only staged. One that is installed already was not. */
export const useStaged = (name: string, version: string): Script => sh`
staged=${`${DOWNLOADS}/${name}-${version}/${name}`}
[ ! -e "$staged" ] || { chmod +x "$staged" && PATH=\${staged%/*}:$PATH; }`;

/** Prints `PROGRAM RELEASE` for each program that kubestead has downloaded. */
export const INSTALLED_RELEASES = sh`
${Object.entries(INSTALLED_AS).map(([program, name]) => {
  const record = `${STATE_FOLDER}/installed-${name}`;
  return sh`[ ! -e ${record} ] || echo ${program} "$(cut -d' ' -f1 ${record})"`;
})}`;
