// What patching and the renewal of certificates cost. Only the nodes know whether they need either.
import type { PatchingConfig } from "../config/patching";
import { HIGHLY_AVAILABLE, type Loss, type Plan } from "./plan";
import { nodesIn, type Roster, stopsApi } from "./roster";

export function planPatching(
  roster: Roster,
  { reboot }: PatchingConfig,
  allowApiDowntime: boolean,
  others: string[] = [],
): Plan {
  const effects = {
    "if-needed": "if it has updates, it is patched, and rebooted when they need that",
    always: "it is patched and rebooted",
    never: "if it has updates, it is patched",
  };
  const steps = nodesIn(roster).map((node) => ({
    ...node,
    stage: "patching" as const,
    loss: "pods" as const,
    effect: effects[reboot],
    why: ["patching.revision"],
    certain: false,
    stopsApi: allowApiDowntime && reboot !== "never" ? stopsApi(node, roster) : undefined,
  }));
  const notes =
    others.length > 0 ? [`After the nodes, each of ${others.join(", ")} has its turn: ${effects[reboot]}.`] : undefined;
  return { steps, notes };
}

export const planRenewal = (controlPlanes: string[]): Plan => ({
  steps: controlPlanes.toSorted().map((node) => ({
    node,
    controlPlane: true,
    stage: "certificates",
    loss: "services",
    effect: "certificates that are near their end are renewed, and the control plane's pods restart",
    why: ["kubernetes.renewBeforeDays"],
    certain: false,
    stopsApi: controlPlanes.length < HIGHLY_AVAILABLE || undefined,
  })),
});

/** For what the operator asks for by a command, which has no preview. */
export const planFor = (nodes: { machine: { name: string }; controlPlane: boolean }[], loss: Loss): Plan => ({
  steps: nodes.map(({ machine, controlPlane }) => ({
    ...{ node: machine.name, controlPlane, loss },
    ...{ stage: "machines", effect: "a command asks for it", why: [], certain: true },
  })),
});
