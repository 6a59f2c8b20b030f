import { formatSize } from "../model/sizes";
import { planPruning } from "../operations/mirror/prune";
import { airGapOf, type ClusterChoice, loadDeployment } from "./deployed";

export async function prune({
  yes,
  json,
  ...choice
}: ClusterChoice & { yes?: boolean; json?: boolean }): Promise<void> {
  const deployment = await loadDeployment(choice);
  const pruning = await planPruning(deployment, airGapOf(deployment));
  const { images, bytes } = pruning;
  if (json) {
    const freedBytes = yes ? Math.max(await pruning.run(), 0) : 0;
    return console.log(JSON.stringify({ images, bytes, freedBytes }, null, 2));
  }
  if (images.length === 0) console.log("The bundle or the cluster needs every image on the mirror.");
  else console.log(["Neither the bundle nor the cluster needs:", ...images.map((name) => `  ${name}`)].join("\n"));
  // Also with no image to delete, since a push or a pruning that was cut off leaves blobs.
  if (yes) console.log(`Freed ${formatSize(Math.max(await pruning.run(), 0))}.`);
  else if (images.length > 0) console.log(`Run it again with --yes to delete them, and free ${formatSize(bytes)}.`);
}
