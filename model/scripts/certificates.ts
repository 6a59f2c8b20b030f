import { PKI_FOLDER } from "../host-paths";
import { sh } from "./shell";

/** Prints each of the node's own certificates in base64. The CAs last ten years, and kubelets renew theirs. */
export const PRINT_CERTIFICATES = sh`
for file in ${PKI_FOLDER}/{,etcd/}*.crt /var/lib/rancher/k3s/server/tls/*.crt /var/snap/microk8s/current/certs/server.crt; do
  [[ ! -e $file || $file == *ca.crt ]] || echo "certificate $(base64 -w0 "$file")"
done`;
