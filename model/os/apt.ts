// How apt is called.
import type { Sources } from "../config/sources";
import { sh } from "../scripts/shell";

export function aptLine({ url, suite, components, key, trusted }: Sources["apt"][number], keyFile: string): string {
  const options = [key !== undefined && `signed-by=${keyFile}`, trusted && "trusted=yes"].filter(Boolean).join(" ");
  return ["deb", ...(options ? [`[${options}]`] : []), url, suite, ...(suite.endsWith("/") ? [] : components)].join(
    " ",
  );
}

export const APT_OPTIONS = sh`
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
apt_options=(-q -y -o DPkg::Lock::Timeout=600 -o Acquire::Retries=3)
apt_options+=(-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold)`;

/** Defines `update_lists`. DPkg::Lock::Timeout does not cover the lock on the lists, which apt's daily timer takes at boot. */
export const UPDATE_LISTS = sh`
update_lists() {
  local output
  for _ in {1..200}; do
    output=$(apt-get "\${apt_options[@]}" update 2>&1) && return
    [[ $output == *"Could not get lock"* ]] || break
    sleep 3
  done
  echo "$output" >&2
  return 1
}`;
