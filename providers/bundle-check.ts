import { Bundle } from "../clients/archive/bundle";
import { Parts } from "../clients/archive/parts";
import { localPath } from "../clients/local-files";
import { step } from "../clients/progress";
import { availableIn, isCoveredBy, missingStops } from "../model/bundle/contents";
import { type Contents, type Recipient, whyDeltaDoesNotFit } from "../model/bundle/delivery";
import type { Item } from "../model/bundle/fields";
import { baseInventory, changesSince, inventoryOf, summaryOf } from "../model/bundle/inventory";
import { type BundleLocation, isDeltaOnMirror } from "../model/bundle/manifest";
import type { BundleNeeds } from "../model/bundle/needs";
import { bulleted, UserError } from "../model/errors";
import { canonical } from "../model/objects";
import { parseImageName } from "../model/oci/reference";
import { missingFromBundle } from "../operations/bundle/check";
import type { Provider } from "./provider";

export interface BundleCheckInputs extends Recipient {
  location: BundleLocation;
  needs: BundleNeeds;
  /** As JSON. This and the next are filled in at preview, from the file, as `contents` is. */
  inventory?: string;
  /** What a new bundle brings, in sentences. */
  summary?: string[];
}

async function verify({ location }: BundleCheckInputs): Promise<object> {
  const damage = await step(location.bundle, "verifying every digest", async () =>
    (await Bundle.open(location)).damage(),
  );
  if (damage.length > 0)
    throw new UserError(`The bundle is damaged, and nothing was taken from it:\n${bulleted(damage)}`);
  return {};
}

/** The file is not needed once it has been applied, nor on a machine that only previews pull requests. */
async function isDispensable(before: BundleCheckInputs, { location, needs }: BundleCheckInputs): Promise<boolean> {
  const isSame = canonical(before.location) === canonical(location);
  if (!isSame || !isCoveredBy(needs, before.needs, before.contents?.charts !== undefined)) return false;
  return (await Parts.find(localPath(location.bundle)).catch(() => null)) === undefined;
}

async function readBundle(
  before: BundleCheckInputs | undefined,
  inputs: BundleCheckInputs,
): Promise<BundleCheckInputs> {
  const { location, needs } = inputs;
  const { id, manifest } = await Bundle.open(location);
  const contents: Contents = {
    id,
    registries: [...new Set(manifest.images.map(({ name }) => parseImageName(name).registry))].sort(),
    available: availableIn(manifest, needs),
    delta: isDeltaOnMirror(manifest) ? { base: manifest.base ?? "", stack: manifest.request?.stack ?? "" } : undefined,
    charts:
      manifest.version === 1
        ? undefined
        : Object.fromEntries(manifest.charts.map(({ key, path }) => [key, manifest.files[path] ?? ""])),
  };
  refuseUnfitDelta(before, { ...inputs, contents });

  const missing = await missingFromBundle(manifest, needs);
  if (missing.length > 0)
    throw new UserError(
      `${location.bundle} lacks what this stack needs. Make it again with \`kubestead bundle create\`:\n${bulleted(missing, String, Infinity)}`,
    );
  const from = before?.needs.version ?? needs.version;
  const stops = missingStops(manifest, from);
  if (stops.length > 0)
    throw new UserError(
      `${location.bundle} lacks Kubernetes ${stops.join(" and ")}, which the upgrade goes through. Make it again with \`kubestead bundle create --from ${from}\`.`,
    );
  // The last bundle that was checked here may be one that the mirror then refused, so a delta's own base comes first.
  const earlier = baseInventory(manifest) ?? (before?.inventory ? (JSON.parse(before.inventory) as Item[]) : undefined);
  const summary = earlier && before?.contents?.id !== id ? summaryOf(changesSince(earlier, manifest)) : undefined;
  return { ...inputs, contents, summary, inventory: JSON.stringify(inventoryOf(manifest)) };
}

function refuseUnfitDelta(before: BundleCheckInputs | undefined, inputs: BundleCheckInputs): void {
  const misfit = whyDeltaDoesNotFit(before, inputs);
  if (misfit !== undefined) throw new UserError(`${inputs.location.bundle} ${misfit}.`);
}

/** Refuses a bundle that lacks something at preview, and a damaged one before any machine is made or changed. */
export const bundleCheck: Provider<BundleCheckInputs, Pick<BundleCheckInputs, "contents" | "inventory">> = {
  async examine(before, inputs) {
    if (before === undefined || !(await isDispensable(before, inputs))) return readBundle(before, inputs);
    const remembered = { ...inputs, contents: before.contents, inventory: before.inventory ?? "" };
    refuseUnfitDelta(before, remembered);
    return remembered;
  },
  plan: (state, { summary }) => ({ steps: [], notes: state && summary }),
  compared: ({ contents }) => [contents?.id, contents?.registries],
  id: () => "bundle",
  create: verify,
  update: (_before, after) => verify(after),
};
