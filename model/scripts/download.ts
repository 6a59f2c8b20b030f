import type { Sources } from "../config/sources";
import { proxyVariables } from "../render/host-files";
import { type Script, sh } from "./shell";

export const exportProxy = (sources: Sources, internal: string[]): Script[] =>
  Object.entries(proxyVariables({ sources, internal })).map(([name, value]) => sh`export ${name}=${value}`);

/** Defines `download URL FILE`. */
export const DOWNLOAD = sh`
# The URL may hold credentials, so it stays off the command line.
download() {
  printf 'url = "%s"' "$1" |
    curl --config - --fail --silent --show-error --location --globoff --output "$2" \
      --retry 3 --retry-connrefused --connect-timeout 20 --speed-limit 1000 --speed-time 60 ||
    fail "could not download $1"
}`;
