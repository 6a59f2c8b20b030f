import { TransientError } from "../clients/http";
import { report, reportUnchecked } from "../clients/progress";
import { isOutOfReach } from "../clients/ssh/errors";
import type { SeenKeys } from "../model/machine";
import type { SeededImage, SeedTarget } from "../model/oci/seeded";
import { forAll } from "../operations/concurrency";
import { contact } from "../operations/machines/first-contact";
import { fingerprintOf } from "../operations/seed/open-source";
import { seed, type SeedRequest } from "../operations/seed/seed";
import { registryOf } from "../operations/seed/target";
import { isKnown } from "../model/unknown";
import type { Provider } from "./provider";

export interface RegistrySeedInputs extends SeedRequest, SeedTarget {
  deleteImages: boolean;
  /** Anything whose change means that the registry may have lost its images. */
  trigger?: string;
  /** Filled in at preview, from the source. */
  fingerprint?: string;
}

export interface RegistrySeedOutputs {
  images: SeededImage[];
  keys?: SeenKeys;
}

async function run(
  inputs: RegistrySeedInputs,
  before?: RegistrySeedInputs & RegistrySeedOutputs,
): Promise<RegistrySeedOutputs> {
  const { ssh } = inputs;
  const keys = ssh && (await contact(ssh.host, ssh, before?.ssh?.host === ssh.host ? before.keys : undefined)).keys;
  const { images } = await seed(inputs, registryOf(inputs, keys), (text) => report("registry", text));
  return { images, keys };
}

export const registrySeed: Provider<RegistrySeedInputs, RegistrySeedOutputs> = {
  async examine(before, inputs) {
    if (!isKnown(inputs.source)) return inputs;
    // It may be made later in this run, or be absent from a machine that only previews.
    return {
      ...inputs,
      fingerprint:
        (await fingerprintOf(inputs.source)) ?? (before?.source === inputs.source ? before.fingerprint : undefined),
    };
  },
  compared: ({
    fingerprint,
    to,
    name,
    architectures,
    username,
    password,
    caCertificate,
    ssh,
    deleteImages,
    trigger,
  }) => [
    [fingerprint, to, name, architectures, trigger],
    // Stored for `read` and `delete`.
    [username, password, caCertificate, ssh, deleteImages],
  ],
  id: () => "images",
  create: async (inputs) => ({ ...(await run(inputs)), fingerprint: await fingerprintOf(inputs.source) }),
  update: (before, after) => run(after, before),

  async read(state) {
    const registry = registryOf(state, state.keys);
    const isMissing = async ({ repository, tag, digest }: SeededImage): Promise<boolean> =>
      (await registry.manifestDigest(repository, tag ?? digest)) !== digest;
    try {
      const [first, ...rest] = state.images;
      // One alone first, so that a registry that is away fails once.
      const missing = [first !== undefined && (await isMissing(first)), ...(await forAll(rest, isMissing, 6))];
      const names = state.images.filter((_, index) => missing[index]).map(({ name }) => name);
      return { drift: names.length > 0 ? `missing or changed: ${names.join(", ")}` : undefined };
    } catch (error) {
      if (!(error instanceof TransientError) && !isOutOfReach(error)) throw error;
      reportUnchecked("registry", error.message);
      return {};
    }
  },

  async delete(state) {
    const registry = registryOf(state, state.keys);
    if (state.deleteImages)
      await forAll(state.images, ({ repository, digest }) => registry.deleteManifest(repository, digest), 6);
  },
};
