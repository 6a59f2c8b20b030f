import type { Revision } from "../bundle/prune";
import { hexOf } from "../oci/manifest";
import { MIRROR_CONFIG, MIRROR_DATA } from "../render/mirror";
import { BUNDLE_MARK, REGISTRY_STORE } from "./mirror";
import { HOST_LOCK, type Script, sh } from "./shell";

const UNIT = "kubestead-mirror-registry";

/** Changes with each manifest or tag that is pushed. */
const STAMP = sh`{ cat ${BUNDLE_MARK} 2>/dev/null || true; find . -path '*/_manifests/*' -name link -printf '%p %T@\n' | sort; } | sha256sum | cut -c1-64`;

/** Prints every manifest and tag in the mirror's registry. Changes nothing. */
export const LIST_REVISIONS = sh`
cd ${REGISTRY_STORE}/repositories
echo "stamp $(${STAMP})"
revisions=$(find . -path '*/_manifests/revisions/sha256/*/link' -printf '%P\n' | sed -E 's|/_manifests/revisions/sha256/(\w+)/link$| sha256:\1|')
sed 's/^/revision /' <<<"$revisions"
find . -path '*/_manifests/tags/*/current/link' -printf '%P\n' | while read -r link; do
  tag=\${link%/current/link}
  echo "tag \${link%%/_manifests/*} \${tag##*/} $(cat "$link")"
done
for hex in $(sed 's/.*://' <<<"$revisions" | sort -u); do
  data=../blobs/sha256/\${hex:0:2}/$hex/data
  [ ! -e "$data" ] || echo "manifest sha256:$hex $(base64 -w0 "$data")"
done`;

function unlink({ repository, digest, tags }: Revision): Script {
  const folders = [...tags.map((tag) => `tags/${tag}`), `revisions/sha256/${hexOf(digest)}`];
  return sh`rm -rf ${folders.map((folder) => `./${repository}/_manifests/${folder}`)}`;
}

/** The registry's own collector must not run beside a push. It runs as a job of systemd's, so a cut connection leaves no registry stopped. */
export function pruneScript(doomed: Revision[], stamp: string): Script {
  const job = sh`
set -eu
cd ${REGISTRY_STORE}/repositories
systemctl stop ${UNIT}
[ "$(${STAMP})" = ${stamp} ] || { echo "something was pushed meanwhile, so nothing was pruned. Run it again" >&2; exit 1; }
${doomed.map(unlink)}
find . -type d -name _uploads -prune -exec rm -rf {} +
runuser -u www-data -- docker-registry garbage-collect ${MIRROR_CONFIG}/registry.yaml >/dev/null
# A repository that is left without a manifest would stay in the catalog.
find . -type d -name _manifests -prune -printf '%h\n' | while read -r repository; do
  [ -n "$(find "$repository/_manifests/revisions" -name link -print -quit)" ] || rm -rf "$repository"/_{manifests,layers}
done
find . -mindepth 1 -type d -empty -delete`;
  return sh`
${HOST_LOCK}
used() { du -sk ${MIRROR_DATA} | cut -f1; }
before=$(used)
printf '%s\n' ${job.text} >/run/kubestead-prune.sh
systemd-run --quiet --wait --pipe --collect --property=${`ExecStopPost=systemctl --no-block start ${UNIT}`} bash /run/kubestead-prune.sh
rm /run/kubestead-prune.sh
systemctl start ${UNIT}
echo "freed-kib $((before - $(used)))"`;
}
