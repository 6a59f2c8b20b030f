// How dnf is called.
import type { Sources } from "../config/sources";
import { type Script, sh } from "../scripts/shell";

export const DNF_OPTIONS = sh`dnf_options=(--assumeyes --color=never --setopt=install_weak_deps=False)`;

/** A host's own packages of the runtime, under the names that Docker and the distributions give them. */
export const RUNTIME_PACKAGES = ["containerd", "containerd.io", "runc"];

function repositoryText({ url, key, trusted }: NonNullable<Sources["rpm"]>[number], index: number): string {
  const keys = key === undefined ? "{own-keys}" : `file://{folder}/${index}.asc`;
  // dnf would take a cached list for two days, and a mirror's changes with each bundle.
  const lines = [`name=kubestead-${index}`, `baseurl=${url}`, "metadata_expire=0", "priority=10"];
  return [`[kubestead-${index}]`, ...lines, trusted ? "gpgcheck=0" : `gpgcheck=1\ngpgkey=${keys}`, ""].join("\n");
}

/** Points dnf at the given repositories for our calls alone. Their file, which may hold a login, goes into `$folder`. */
export const useRepositories = (repositories: NonNullable<Sources["rpm"]>): Script => sh`
mkdir -p "$folder"
${repositories.map(({ key }, index) => key !== undefined && sh`echo ${key} >"$folder"/${index}.asc`)}
own_keys=$(printf 'file://%s ' /etc/pki/rpm-gpg/RPM-GPG-KEY-*)
(umask 077 && echo ${repositories.map(repositoryText).join("\n")} |
  sed "s|{folder}|$folder|; s|{platform}|$platform|g; s|{own-keys}|$own_keys|" >"$folder/kubestead.repo")
dnf_options+=(--setopt=reposdir="$folder")`;

/** Defines `finish_transaction`. One that was cut off leaves packages installed in two versions. */
export const FINISH_TRANSACTION = sh`
is_interrupted() { [ -n "$(dnf --quiet --disablerepo='*' repoquery --duplicates)" ]; }
finish_transaction() { ! is_interrupted || dnf "\${dnf_options[@]}" remove --duplicates; }`;
