import { groupBy } from "../model/objects";
import { OUTCOMES } from "../model/plan/announcement";
import { type Aspect, ASPECTS } from "../model/plan/aspects";
import { FIXED_COSTS, type FixedCost } from "../model/plan/costs";

const INTRODUCTION = `# What each edit costs

What an edit of each setting does to the nodes of a running cluster. \`npm run generate\` writes this page from the tables that the preview is
made from. [Changing a cluster](changes.md) explains the words. A \`*\` stands for any name or item. A setting that is listed more than once
costs what its values, or the kind of cluster, call for: a disk can grow, but not shrink. The preview says which it is.`;

const TITLES = { kubeadm: "kubeadm", k3s: "k3s", microk8s: "MicroK8s" };

const FIXED: Record<FixedCost, [title: string, meaning: string]> = {
  members: ["Nodes join or leave", "A node that leaves is drained and reset. A VM is deleted."],
  restartsVm: ["VMs restart", "Each VM is drained in its turn, and restarted with its disks."],
  rebuildsVm: ["VMs are rebuilt", "Each VM is drained in its turn, and gets a new system disk."],
  patches: ["Patching begins", "Each node that has updates is drained in its turn."],
  suspends: ["Nodes are paused", "They are drained first."],
  evicts: ["Pods may be evicted", "A new `NoExecute` taint evicts the pods that do not tolerate it."],
  refused: ["Refused", "The preview refuses some or all edits of these, and says what to do instead."],
  newNodes: ["For new nodes only", "Running nodes keep what they have."],
  free: ["Nothing restarts", "These are changed in place."],
  notNodes: ["Not about the nodes", "No node is taken out for these."],
};

const code = (text: string): string => `\`${text}\``;

function nodesOf({ on }: Aspect): string {
  if (on === "controlPlanes") return "Each control plane";
  if (on === "workers") return "Each worker";
  return on === "all" ? "Each node" : "Each node that has the setting";
}

function rolledOut(title: string, aspects: Aspect[]): string {
  const rows = aspects
    .filter(({ settings }) => settings.length > 0)
    .map(
      (aspect) =>
        `| ${aspect.settings.map(code).join(", ")} | ${nodesOf(aspect)} will ${OUTCOMES[aspect.loss]}: ${aspect.effect}. |`,
    );
  return [`## Rolled out on ${title}`, "", "| Setting | What happens |", "|---|---|", ...rows].join("\n");
}

function fixed(cost: FixedCost): string {
  const [title, meaning] = FIXED[cost];
  const sections = groupBy(FIXED_COSTS[cost].toSorted(), (setting) => setting.split(".")[0]);
  const rows = [...sections].map(([section, settings]) => {
    const keys = settings.map((setting) => setting.slice(section.length + 1)).filter(Boolean);
    return `| ${code(section)} | ${keys.map(code).join(", ")} |`;
  });
  return [`## ${title}`, "", meaning, "", "| Under | Keys |", "|---|---|", ...rows].join("\n");
}

export function editsPage(): string {
  const rolled = Object.entries(TITLES).map(([kind, title]) => rolledOut(title, ASPECTS[kind as keyof typeof TITLES]));
  return `${[INTRODUCTION, ...rolled, ...(Object.keys(FIXED) as FixedCost[]).map(fixed)].join("\n\n")}\n`;
}
