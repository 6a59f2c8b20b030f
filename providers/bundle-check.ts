import { Bundle } from "../clients/archive/bundle";
import type { BundleLocation } from "../model/bundle/manifest";
import { Parts } from "../clients/archive/parts";
import { localPath } from "../clients/local-files";
import { step } from "../clients/progress";
import { type BundleNeeds, missingFrom } from "../model/bundle/needs";
import { bulleted, UserError } from "../model/errors";
import { canonical } from "../model/objects";
import { parseImageName } from "../model/oci/reference";
import type { Provider } from "./provider";

export interface BundleCheckInputs {
  location: BundleLocation;
  needs: BundleNeeds;
  /** Filled in at preview, from the file. */
  contents?: { id: string; registries: string[] };
}

async function verify({ location }: BundleCheckInputs): Promise<object> {
  const damage = await step(location.bundle, "verifying every digest", async () =>
    (await Bundle.open(location)).damage(),
  );
  if (damage.length > 0)
    throw new UserError(`The bundle is damaged, and nothing was taken from it:\n${bulleted(damage)}`);
  return {};
}

/** Refuses a bundle that lacks something at preview, and a damaged one before any machine is made or changed. */
export const bundleCheck: Provider<BundleCheckInputs, Pick<BundleCheckInputs, "contents">> = {
  async examine(before, inputs) {
    const { location, needs } = inputs;
    // A machine that only previews pull requests need not have the file.
    const unchanged = canonical([before?.location, before?.needs]) === canonical([location, needs]);
    if (unchanged && (await Parts.find(localPath(location.bundle)).catch(() => null)) === undefined)
      return { ...inputs, contents: before?.contents };

    const { id, manifest } = await Bundle.open(location);
    const missing = missingFrom(manifest, needs);
    if (missing.length > 0)
      throw new UserError(
        `${location.bundle} lacks what this stack needs. Make it again with \`kubestead bundle create\`:\n${bulleted(missing, String, Infinity)}`,
      );
    const registries = [...new Set(manifest.images.map(({ name }) => parseImageName(name).registry))].sort();
    return { ...inputs, contents: { id, registries } };
  },
  compared: ({ contents }) => contents,
  id: () => "bundle",
  create: verify,
  update: (_before, after) => verify(after),
};
