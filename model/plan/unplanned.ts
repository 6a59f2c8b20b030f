import { bulleted, UserError } from "../errors";
import { allowedLoss, exceeds, type Loss, type Plan } from "./plan";

const COSTS: Record<Loss, string> = {
  nothing: "changed",
  services: "restarted",
  pods: "drained",
  disk: "wiped",
  membership: "removed",
};

/** Throws if a node would lose more than the plan, and so the preview, has said. */
export function refuseUnplanned(plan: Plan, losses: { node: string; loss: Loss }[]): void {
  const unplanned = losses.filter(({ node, loss }) => loss !== "nothing" && exceeds(loss, allowedLoss(plan, node)));
  if (unplanned.length === 0) return;
  const lines = bulleted(unplanned, ({ node, loss }) => `${node} would be ${COSTS[loss]}`);
  throw new UserError(
    `Nothing was changed, since the preview did not say that:\n${lines}\n` +
      "The cluster is not as Pulumi last saw it. Run `pulumi up --refresh`, and read its preview.",
  );
}
