import { type KubernetesApi, tolerate } from "../../clients/kubernetes/api";
import {
  entryOf,
  HISTORY_LABEL,
  type HistoryMap,
  packagesMap,
  type PatchRecord,
  recordsIn,
  runMap,
} from "../../model/patching/history";

const CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps";

export type Entry = Omit<PatchRecord, "revision" | "bundle">;

export const readHistory = async (api: KubernetesApi): Promise<PatchRecord[]> =>
  recordsIn(await api.list<HistoryMap>(CONFIG_MAPS, { labelSelector: HISTORY_LABEL }));

async function create(api: KubernetesApi, map: HistoryMap): Promise<void> {
  const body = { apiVersion: "v1", kind: "ConfigMap", ...map };
  await api.call({ method: "POST", path: CONFIG_MAPS, body }).catch(tolerate(409));
}

/** The record of one revision, which a run after a kill or a failure goes on with. */
export class RunHistory {
  private constructor(
    private readonly api: KubernetesApi,
    private readonly name: string,
    private readonly run: Pick<PatchRecord, "revision" | "bundle">,
    private readonly earlier: PatchRecord[],
  ) {}

  static async open(
    api: KubernetesApi,
    run: Pick<PatchRecord, "revision" | "bundle">,
    serial: number | undefined,
  ): Promise<RunHistory> {
    const map = runMap(run.revision, serial);
    const { name } = map.metadata;
    const found = await api.find<HistoryMap>(`${CONFIG_MAPS}/${name}`);
    if (found === undefined) {
      await create(api, map);
      return new RunHistory(api, name, run, []);
    }
    const lists = await api.list<HistoryMap>(CONFIG_MAPS, { labelSelector: `${HISTORY_LABEL}=packages` });
    return new RunHistory(api, name, run, recordsIn([found, ...lists.filter(({ data }) => data?.packages)]));
  }

  /** The last that an earlier run wrote of this machine. */
  lastOf(node: string): PatchRecord | undefined {
    return this.earlier.findLast((record) => record.node === node);
  }

  async write(entries: Entry[]): Promise<void> {
    if (entries.length === 0) return;
    for (const { packages } of entries) if (packages.length > 0) await create(this.api, packagesMap(packages));
    const data = Object.assign({}, ...entries.map((entry) => entryOf({ ...entry, ...this.run }))) as object;
    await this.api.patch(`${CONFIG_MAPS}/${this.name}`, { data });
  }
}
