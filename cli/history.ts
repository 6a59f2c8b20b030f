import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { hexOf } from "../model/oci/manifest";
import type { PatchRecord } from "../model/patching/history";
import { readHistory } from "../operations/patching/history";
import { type ClusterChoice, loadDeployment } from "./deployed";

function linesOf({ time, revision, bundle, node, packages, rebooted, rebootDue, isFinished }: PatchRecord): string[] {
  const facts = [
    `revision ${revision}`,
    bundle && `bundle ${hexOf(bundle).slice(0, 12)}`,
    packages.length === 0 && "no packages",
    rebooted && "rebooted",
    rebootDue && "a reboot is due",
    !isFinished && "DID NOT FINISH",
  ];
  return [
    `${time.replace(/\.\d+/, "")}  ${node}: ${facts.filter(Boolean).join(", ")}`,
    ...packages.map(({ name, from = "(new)", to }) => `    ${name} ${from} -> ${to}`),
  ];
}

export async function history({ json, ...choice }: ClusterChoice & { json?: boolean }): Promise<void> {
  const { cluster } = await loadDeployment(choice);
  const records = (await readHistory(ClusterLink.to(cluster).api)).map(({ bootMark, ...record }) => record);
  if (json) console.log(JSON.stringify(records, null, 2));
  else console.log(records.flatMap(linesOf).join("\n") || "The cluster has no record of patching.");
}
