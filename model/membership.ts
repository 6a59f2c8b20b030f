/** `joining` stays behind when kubeadm was cut off or failed, and marks what it left as safe to reset. */
export type Stage = "prepared" | "joining" | "joined";

export interface Membership {
  stage: Stage;
  node: string;
  cluster: string;
}

export const formatMembership = ({ stage, node, cluster }: Membership): string => `v1 ${stage} ${node} ${cluster}`;

export function parseMembership(text: string): Membership | undefined {
  const [, stage, node = "", cluster = ""] = /^v1 (prepared|joining|joined) (\S+) (.+)$/.exec(text.trim()) ?? [];
  return stage === undefined ? undefined : { stage: stage as Stage, node, cluster };
}
