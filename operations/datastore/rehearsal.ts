// Proves a backup by restoring its snapshot in a scratch folder on a control plane. The cluster's own data is not touched.
import type { Chunks } from "../../clients/bytes";
import { Host } from "../../clients/ssh/host";
import type { ClusterSpec } from "../../model/cluster-spec";
import { hasExternalEtcd } from "../../model/etcd";
import type { KnownMachine } from "../../model/machine";
import { kubeadmFiles } from "../../model/render/kubeadm";
import { DISCARD_BACKUP, RECEIVE_BACKUP, STAGE, unpackScript } from "../../model/scripts/backup";
import { sh } from "../../model/scripts/shell";

const WITH_HOSTS_TOOL = sh`
tool=$(command -v etcdutl || command -v etcdctl) || fail "it has neither etcdutl nor etcdctl"
"$tool" snapshot restore ${STAGE}/snapshot.db --data-dir ${STAGE}/data >&2`;

export async function rehearseRestore(machine: KnownMachine, spec: ClusterSpec, archive: Chunks): Promise<void> {
  const host = Host.of(machine);
  const script = hasExternalEtcd(spec) ? WITH_HOSTS_TOOL : unpackScript(kubeadmFiles(spec, machine).config, machine);
  try {
    await host.feed("receiving the backup", RECEIVE_BACKUP, archive);
    await host.run("restoring the snapshot", script, { seconds: 3600 });
  } finally {
    await host.run("removing the unpacked backup", DISCARD_BACKUP, { seconds: 1300 });
  }
}
