import type { Host } from "../../clients/ssh/host";
import { keyedLines } from "../../model/host-facts";
import { MIRROR_STATE_SCRIPT } from "../../model/scripts/mirror";

export interface MirrorState {
  platform: string;
  freeBytes: number;
  /** Absent on a host that is no mirror. */
  owner?: string;
  /** The id of the bundle whose files it serves. */
  bundle?: string;
  /** Sizes by digest. */
  files: Record<string, number>;
  /** The digests in its registry. */
  layers: Set<string>;
  stoppedUnits: string[];
}

export async function mirrorState(host: Host): Promise<MirrorState> {
  const found = keyedLines(await host.run("reading the mirror's state", MIRROR_STATE_SCRIPT));
  const files = found("blob").map((line) => [line.replace(/ .*/, ""), Number(line.replace(/.* /, ""))] as const);
  return {
    platform: found("platform")[0] ?? "",
    freeBytes: Number(found("free-kib")[0]) * 1024,
    owner: found("owner")[0],
    bundle: found("bundle")[0],
    files: Object.fromEntries(files),
    layers: new Set(found("layer")),
    stoppedUnits: found("stopped"),
  };
}
