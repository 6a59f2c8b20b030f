import { randomBytes } from "node:crypto";
import { newServerCertificate } from "../clients/certificates";
import { reportUnchecked, warn } from "../clients/progress";
import { isOutOfReach } from "../clients/ssh/errors";
import { Host } from "../clients/ssh/host";
import type { MirrorCredentials } from "../model/bundle/mirror";
import type { Machine, SeenKeys } from "../model/machine";
import { differs } from "../model/unknown";
import { contact, withKeys } from "../operations/machines/first-contact";
import { isForgotten } from "../operations/cluster/forgotten";
import { type MirrorRequest, removeMirror, setUpMirror } from "../operations/mirror/set-up";
import { mirrorState } from "../operations/mirror/state";
import type { Provider } from "./provider";

async function newCredentials({ address }: { address: string }): Promise<{ credentials: MirrorCredentials }> {
  const password = (): string => randomBytes(24).toString("hex");
  return {
    credentials: { ...(await newServerCertificate(address)), pullPassword: password(), pushPassword: password() },
  };
}

/** Made before the mirror is, so that the nodes' settings do not change with each change to it. */
export const mirrorCredentials: Provider<{ address: string }, { credentials: MirrorCredentials }> = {
  compared: ({ address }) => address,
  id: () => "credentials",
  create: newCredentials,
  update: (_before, after) => newCredentials(after),
};

export interface MirrorInputs extends MirrorRequest {
  machine: Machine;
  /** Counts the edits of `forwarders`. A mirror from before there were any is not restarted to get them. */
  forwarderEdits?: number;
}

/** `claim` is the resource's id, which marks the host as this stack's mirror. */
export interface MirrorOutputs {
  keys: SeenKeys;
  claim: string;
}

async function setUp(inputs: MirrorInputs, claim: string, before?: SeenKeys): Promise<MirrorOutputs> {
  const { host, keys } = await contact(inputs.machine.name, inputs.machine.ssh, before);
  await setUpMirror(host, { ...inputs, owner: claim });
  return { keys, claim };
}

/** The result, or the error that says why the host cannot be reached. */
async function ifReachable<Result>(
  { machine, keys }: MirrorInputs & MirrorOutputs,
  work: (host: Host) => Promise<Result>,
): Promise<Result | Error> {
  try {
    return await work(new Host(machine.name, withKeys(machine.ssh, keys)));
  } catch (error) {
    if (!isOutOfReach(error)) throw error;
    return error;
  }
}

export const mirror: Provider<MirrorInputs, MirrorOutputs> = {
  examine(before, inputs) {
    const isEdited = before?.forwarders !== undefined && differs(before.forwarders, inputs.forwarders);
    const forwarderEdits = isEdited ? (before.forwarderEdits ?? 0) + 1 : before?.forwarderEdits;
    return Promise.resolve({ ...inputs, forwarderEdits });
  },
  compared: ({ machine, bundleId, spec, credentials, names, forwarderEdits }) => [
    machine,
    bundleId,
    spec,
    credentials,
    names,
    forwarderEdits,
  ],
  id: ({ owner }) => owner,
  create: (inputs, id) => setUp(inputs, id),
  update: (before, after, id) => setUp(after, id, before.keys),

  async read(state) {
    const found = await ifReachable(state, mirrorState);
    if (found instanceof Error) {
      reportUnchecked(state.machine.name, found.message);
      return {};
    }
    if (found.owner !== state.claim) return "gone";
    if ((found.bundle ?? state.bundleId) !== state.bundleId) return { drift: "it serves another bundle" };
    return { drift: found.stoppedUnits.length > 0 ? `${found.stoppedUnits.join(", ")} is stopped` : undefined };
  },

  async delete(state) {
    const { machine, claim } = state;
    if (machine.disposable || isForgotten(machine.name)) return;
    // A host that cannot be reached keeps its mirror, which harms no cluster.
    const outcome = await ifReachable(state, (host) => removeMirror(host, claim));
    if (outcome instanceof Error) warn(machine.name, `its mirror is left as it is: ${outcome.message}`);
  },
};
