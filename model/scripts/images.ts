import type { ClusterSpec } from "../cluster-spec";
import { HOST_PATHS } from "../host-paths";
import { FLANNEL_IMAGES } from "../render/flannel";
import { clusterConfiguration } from "../render/kubeadm";
import { toYaml } from "../render/yaml";
import { type Script, sh } from "./shell";

/**
 * Defines `pull IMAGE`, which asks containerd as kubelet does, so that its mirrors, proxy and credentials apply. `ctr`
 * would pass them by, and a node has no crictl. The bytes are gRPC's frame around a request that holds only the name.
 */
const PULL = sh`
pull() {
  local size=\${#1}
  [ "$size" -lt 124 ] || return 0
  printf "\0\0\0\0$(printf '\\%03o' $((size + 4)) 10 $((size + 2)) 10 "$size")%s" "$1" |
    curl --silent --max-time 600 --noproxy '*' --http2-prior-knowledge --output /dev/null \
      --unix-socket ${HOST_PATHS.containerdSocket.replace("unix://", "")} --header 'content-type: application/grpc' \
      --data-binary @- http://localhost/runtime.v1.ImageService/PullImage
}`;

/** Fetches at once what kubeadm and kubelet would fetch one after another. */
export const pullImagesScript = (spec: ClusterSpec, controlPlane: boolean): Script => sh`
${PULL}
listed=$(kubeadm config images list --config <(printf %s ${toYaml(clusterConfiguration(spec))}))
${!controlPlane && sh`listed=$(grep -E '/(kube-proxy|pause):' <<<"$listed")`}
for image in $listed ${spec.cni === "flannel" && FLANNEL_IMAGES}; do pull "$image" & done
wait`;
