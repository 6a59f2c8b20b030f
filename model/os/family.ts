// What differs between the systems that use apt and those that use dnf.
import type { PatchingConfig } from "../config/patching";
import type { Sources } from "../config/sources";
import type { Script } from "../scripts/shell";

export interface PatchSource extends Pick<PatchingConfig, "hold" | "securityOnly"> {
  sources: Sources;
  /** The hold on containerd and runc is kubestead's own, and is meant for unattended upgrades alone. */
  ownsRuntime: boolean;
  /** The id of the bundle, if the packages come from an offline mirror. */
  bundleId?: string;
  /** On a MicroK8s node that kubestead manages: its snap is held, and with "refresh" is updated with the packages. */
  snap?: "hold" | "refresh";
}

/** Its scripts follow `FIND_SYSTEM`, and use Debian's names for packages. */
export interface OsFamily {
  /**
   * Trusts the sources' CA, and defines `is_installed NAME`, `install_packages NAME...`, `hold_package NAME` and
   * `relabel FILE...`. Needs `PUT`.
   */
  packageFunctions(sources: Sources): Script;
  /** Adds to the array `packages` what only this family's nodes need. */
  nodePackages: Script;
  /** Has the package manager of whoever logs in find the mirror. Follows `packageFunctions`. */
  offerMirror(sources: Sources): Script;
  withdrawMirror: Script;
  /** Takes back the holds and the CA. */
  release: Script;
  /** Prints `NAME VERSION` for each package of the host's own architecture. */
  listInstalled: Script;
  /**
   * Defines `refresh_lists`, `list_updates`, `list_fixes`, `download_updates` and `install_updates`. It leaves the host's
   * own settings as they are, since the host may not be ours, and keeps its files in `$work`.
   */
  patchFunctions(source: PatchSource, changesNothing: boolean): Script;
}
