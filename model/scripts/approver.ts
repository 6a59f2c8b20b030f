// Approves the kubelets' requests for serving certificates, on each control plane and between runs too.
import { type Addressed, addressesOf, uncompressed } from "../addresses";
import { CONFIG_FOLDER, HOST_PATHS, UNITS } from "../host-paths";
import { managedLines } from "../render/host-files";
import { HOST_LOCK, PUT, type Script, sh, wrapScript } from "./shell";

const NAME = "kubestead-approver";
const PROGRAM = `${CONFIG_FOLDER}/approver.sh`;
const PENDING =
  '{{range .items}}{{if not .status.conditions}}{{.metadata.name}} {{.spec.username}} {{.spec.request}}{{"\\n"}}{{end}}{{end}}';

type ApprovedNode = Addressed & { name: string };

const asOpensslPrints = (address: string): string => `IP Address:${uncompressed(address).toUpperCase()}`;

/**
 * The cluster's CA signs these, so one with any other name could pass for the API server. The addresses are the stack
 * file's, and not the Node's, which its kubelet can write. The signer itself checks the usages and the organization.
 */
export const approveScript = (nodes: ApprovedNode[]): Script => sh`
declare -A addresses
${nodes.map((node) => sh`addresses[${node.name}]=${addressesOf(node).map(asOpensslPrints).join("\n")}`)}
export KUBECONFIG=${HOST_PATHS.adminConfig} KUBECACHEDIR=/run/${NAME}
kubectl get certificatesigningrequests --field-selector spec.signerName=kubernetes.io/kubelet-serving --output go-template=${PENDING} |
  while read -r request user base64; do
    node=\${user#system:node:}
    [[ $user = system:node:?* && $node != *[!a-z0-9.-]* && -n \${addresses[$node]:-} ]] || continue
    text=$(base64 -d <<<"$base64" | openssl req -noout -text -nameopt RFC2253) || continue
    grep -qxF -e "Subject: CN=$user,O=system:nodes" -e "Subject: O=system:nodes,CN=$user" <(sed 's/^ *//' <<<"$text") || continue
    names=$(grep -A 1 'X509v3 Subject Alternative Name' <<<"$text" | grep -v X509v3 | tr , '\n' | sed 's/^ *//') || continue
    grep -qvxF -e "DNS:$node" -e "\${addresses[$node]}" <<<"$names" || kubectl certificate approve "$request" || true
  done`;

export const approverScript = (nodes: ApprovedNode[]): Script => sh`
${HOST_LOCK}
${PUT}
put ${PROGRAM} 700 ${wrapScript(approveScript(nodes))}
put ${UNITS}/${NAME}.service 644 ${managedLines(["[Unit]", `ConditionPathExists=${HOST_PATHS.adminConfig}`, "[Service]", "Type=oneshot", "TimeoutStartSec=600", "LogLevelMax=notice", "SyslogLevel=notice", `ExecStart=/bin/bash ${PROGRAM}`])}
put ${UNITS}/${NAME}.timer 644 ${managedLines(["[Timer]", "OnCalendar=*:*:0/20", "AccuracySec=1", "[Install]", "WantedBy=timers.target"])}
systemctl daemon-reload
systemctl enable --quiet ${NAME}.timer
systemctl restart ${NAME}.timer`;

export const APPROVER_STATE = sh`systemctl is-active ${NAME}.timer || true`;

export const REMOVE_APPROVER = sh`
[ ! -e ${UNITS}/${NAME}.timer ] || systemctl disable --quiet --now ${NAME}.timer
rm -f ${UNITS}/${NAME}.{timer,service} ${PROGRAM}`;
