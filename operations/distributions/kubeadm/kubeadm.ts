import type { KubeadmSettings } from "../../../model/node-settings";
import type { Distribution } from "../distribution";
import { join, whyNoJoin } from "./join";
import { depart, dismantle } from "./leave";
import { nodeState } from "./node-state";
import { applyChange, beginRoll, checkRoll, endRoll, takenBack } from "./upgrade";
import { upgradeObstacles } from "./upgrade-checks";

export const kubeadm: Distribution<KubeadmSettings> = {
  async inspect({ access }, machine) {
    const { membership, hasKubelet, isAdopted, version } = await nodeState(machine);
    // An adopted worker may not have been marked yet, since the workers are claimed beside the roll.
    const isUnclaimed = hasKubelet && membership === undefined;
    const hasJoined = membership?.stage === "joined" && membership.cluster === access.id;
    return { isMember: hasJoined || isUnclaimed, isAdopted: isAdopted || isUnclaimed, version };
  },
  kubeletPrefix: (version) => `v${version}.`,
  whyNoJoin,
  enter: join,
  upgradeObstacles,
  checkRoll,
  beginRoll,
  apply: applyChange,
  takenBack,
  endRoll,
  depart,
  dismantle,
};
