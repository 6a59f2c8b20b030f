// NetworkManager takes over the interfaces of a pod network, and then deletes their routes.
import { managedLines } from "../render/host-files";
import { sh } from "./shell";

export const NETWORK_MANAGER = "/etc/NetworkManager/conf.d";
const DROP_IN = `${NETWORK_MANAGER}/kubestead.conf`;
const INTERFACES = [
  "cni0",
  "flannel*",
  "cali*",
  "vxlan.calico",
  "vxlan-v6.calico",
  "tunl0",
  "cilium_*",
  "lxc*",
  "nodelocaldns",
  "kube-ipvs0",
];

/** A section of its own, so that the host's `unmanaged-devices` stays as it is. */
const SETTINGS = managedLines([
  "[device-kubestead]",
  `match-device=${INTERFACES.map((name) => `interface-name:${name}`).join(";")}`,
  "managed=0",
]);

/** It reads its files again, and takes no connection down. */
export const RELOAD_NETWORK_MANAGER = sh`
if [ -n "$changed" ] && systemctl is-active --quiet NetworkManager; then systemctl reload NetworkManager; fi`;

/** Needs `PUT`. */
export const SPARE_POD_INTERFACES = sh`
changed=
[ ! -d ${NETWORK_MANAGER} ] || put ${DROP_IN} 644 ${SETTINGS}
${RELOAD_NETWORK_MANAGER}`;

export const RETURN_POD_INTERFACES = sh`rm -f ${DROP_IN}`;
