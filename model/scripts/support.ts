// What a node can tell of its troubles. It leaves out every settings file, since those can hold secrets.
import { HOST_PATHS } from "../host-paths";
import { sh } from "./shell";

const UNITS = ["kubelet", "containerd", "etcd", "k3s", "k3s-agent", "snap.microk8s.*", "kubestead-*"];

/** Prints `file NAME BASE64` for each. At a high verbosity, Kubernetes' programs log every flag with its value. */
export const SUPPORT_SCRIPT = sh`
set +e +o pipefail
save() { echo "file $1 $(timeout 20 "\${@:2}" 2>&1 | grep -av ' FLAG: ' | tail -c 300000 | base64 -w0)"; }
save system.txt bash -c 'cat /etc/os-release; uname -a; uptime; free -m; df -h; timedatectl; systemctl --failed --no-pager'
save network.txt bash -c 'ip address; ip route; cat /etc/resolv.conf; ss -ltnu'
save kernel.log journalctl --dmesg --lines 500 --no-pager
for unit in ${UNITS}; do
  [ -z "$(journalctl --unit "$unit" --lines 1 --quiet)" ] || save "\${unit%[.-]\*}.log" journalctl --unit "$unit" --lines 1500 --no-pager
done
[ ! -e ${HOST_PATHS.kubeadmLog} ] || save kubeadm.log cat ${HOST_PATHS.kubeadmLog}
for folder in /var/log/pods/kube-{system,flannel}_*/*/; do
  [ ! -d "$folder" ] || save "pods/$(cut -d_ -f2 <<<"$folder").$(basename "$folder").log" tail -qn 300 $(ls -tr "$folder"*.log | tail -2)
done
exit 0`;
