// What patching and the renewal of certificates cost. Only the nodes know whether they need either.
import type { PatchingConfig } from "../config/patching";
import { AUTHORITIES_SETTING } from "./aspects";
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

/** The first half of a rotation of the CAs. The roll has the second. */
export const planRotation = (controlPlanes: string[], certain: boolean): Plan => ({
  steps: planRenewal(controlPlanes).steps.map((step) => ({
    ...step,
    effect: "it gets certificates from new CAs, and the control plane's pods restart",
    why: [AUTHORITIES_SETTING],
    certain,
  })),
});

/** For what the operator asks for by a command, which has no preview. */
export const planFor = (nodes: { machine: { name: string }; controlPlane: boolean }[], loss: Loss): Plan => ({
  steps: nodes.map(({ machine, controlPlane }) => ({
    node: machine.name,
    controlPlane,
    loss,
    stage: "machines",
    effect: "a command asks for it",
    why: [],
    certain: true,
  })),
});
