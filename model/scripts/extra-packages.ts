// The packages that add-ons need on every node.
import type { Sources } from "../config/sources";
import { managedLines } from "../render/host-files";
import { packageFunctions } from "../os";
import { exportProxy } from "./download";
import { HOST_LOCK, PUT, type Script, sh } from "./shell";

export const MULTIPATH_FILE = "/etc/multipath/conf.d/kubestead-longhorn.conf";

/** What Longhorn's iSCSI target calls its disks. Other storage that is served by tgt has the same names. */
const BLACKLIST = managedLines([
  "blacklist {",
  "  device {",
  '    vendor "IET"',
  '    product "VIRTUAL-DISK"',
  "  }",
  "}",
]);

/** multipathd would take Longhorn's volumes before their pods can mount them. Prints `multipath in-use` if it must be left to. */
const KEEP_MULTIPATH_OFF = sh`
if systemctl is-active --quiet multipathd && [ ! -e ${MULTIPATH_FILE} ]; then
  maps=$(multipath -ll)
  if [[ $maps == *IET*VIRTUAL-DISK* ]]; then
    echo "multipath in-use"
  else
    put ${MULTIPATH_FILE} 644 ${BLACKLIST}
    multipathd reconfigure >&2
  fi
fi`;

export const extraPackagesScript = (packages: string[], sources: Sources): Script => sh`
${HOST_LOCK}
${PUT}
${exportProxy(sources, [])}
${packageFunctions(sources)}
install_packages ${packages}
${packages.includes("open-iscsi") && [sh`systemctl enable --quiet --now iscsid`, KEEP_MULTIPATH_OFF]}`;
