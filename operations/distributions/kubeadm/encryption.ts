// The keys of a running cluster's Secrets: every API server must be able to read with one before any writes with it.
// Each step goes by what the control planes have, so a run that was killed at any point is finished by the next.
import { randomBytes } from "node:crypto";
import { tolerate } from "../../../clients/kubernetes/api";
import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { step } from "../../../clients/progress";
import { Host } from "../../../clients/ssh/host";
import type { ClusterSpec } from "../../../model/cluster-spec";
import { UserError } from "../../../model/errors";
import { PKI_FOLDER, STATE_FOLDER } from "../../../model/host-paths";
import type { KubernetesObject } from "../../../model/kubernetes-objects";
import type { KubeadmSettings } from "../../../model/node-settings";
import { ENCRYPTION_BEGUN } from "../../../model/plan/rollout";
import {
  ENCRYPTION_FILE,
  encryptionConfig,
  type EncryptionKey,
  encryptionKeysIn,
} from "../../../model/render/api-security";
import { HOST_LOCK, PUT, sh } from "../../../model/scripts/shell";
import { restartContainers } from "../../../model/scripts/upgrade";
import { forAll } from "../../concurrency";
import type { KnownNode } from "../../disruption/disruption";
import type { ManagedCluster, Roll } from "../distribution";

const PATH = `${PKI_FOLDER}/${ENCRYPTION_FILE}`;
/** The API server has not been restarted since the file changed. */
const UNREAD = `${STATE_FOLDER}/encryption-is-unread`;
const REWRITES_AT_ONCE = 4;

interface KeyState {
  node: KnownNode;
  keys: EncryptionKey[];
  writes: boolean;
  isUnread: boolean;
  /** The file is there, and is none of kubestead's. */
  isForeign: boolean;
}

const keyNameOf = ({ keyRevision = 0 }: ClusterSpec): string => `key${keyRevision + 1}`;

/** It is kept on the control planes and in backups, and never in Pulumi's state. */
const newKey = (spec: ClusterSpec): EncryptionKey => ({
  name: keyNameOf(spec),
  secret: randomBytes(32).toString("base64"),
});

/** For a control plane that is the first of its cluster, by its name among the certificates. */
export const firstEncryptionFile = (spec: ClusterSpec): Record<string, string> | undefined =>
  spec.encryptSecrets && { [ENCRYPTION_FILE]: encryptionConfig([newKey(spec)], true) };

async function keyStateOf(node: KnownNode): Promise<KeyState> {
  const script = sh`[ ! -e ${UNREAD} ] || echo unread; [ ! -e ${PATH} ] || cat ${PATH}`;
  const output = await Host.of(node.machine).run("reading the encryption key", script);
  const keys = encryptionKeysIn(output);
  const text = output.replace(/^unread\n/, "");
  const writes = text === encryptionConfig(keys, true);
  const isForeign = text !== "" && !writes && text !== encryptionConfig(keys, false);
  return { node, keys: isForeign ? [] : keys, writes, isUnread: text !== output, isForeign };
}

/** An API server that restarted without the key could not read the Secrets that were written with it. */
export async function refuseLossOfKey({ controlPlanes, findings }: Roll): Promise<void> {
  findings.hasEncrypted = (await forAll(controlPlanes, keyStateOf)).some(({ writes }) => writes);
  if (findings.hasEncrypted) throw new UserError(ENCRYPTION_BEGUN);
}

export const writesEverywhere = async ({ controlPlanes }: Roll): Promise<boolean> =>
  (await forAll(controlPlanes, keyStateOf)).every(({ writes, isUnread }) => writes && !isUnread);

export async function beginEncryption(controlPlanes: KnownNode[], spec: ClusterSpec): Promise<void> {
  const states = await forAll(controlPlanes, keyStateOf);
  const foreign = states.find(({ isForeign }) => isForeign)?.node.name;
  if (foreign !== undefined)
    throw new UserError(
      `${foreign}: ${PATH} has keys that kubestead did not write. Leave out kubernetes.encryptSecrets.`,
    );
  const keys = states.find((each) => each.keys.length > 0)?.keys ?? [newKey(spec)];
  const script = sh`${PUT}
put ${PATH} 600 ${encryptionConfig(keys, false)}`;
  await forAll(
    states.filter((each) => each.keys.length === 0),
    ({ node }) =>
      Host.of(node.machine).run("storing the encryption key", script, { secrets: keys.map(({ secret }) => secret) }),
  );
}

/** Restarts, in turn, each API server that does not write with the keys that `wanted` gives it. */
async function giveKeys(
  { disruptor }: ManagedCluster,
  roll: Roll,
  doing: string,
  wanted: (state: KeyState) => EncryptionKey[],
): Promise<void> {
  const give = (state: KeyState): Promise<void> => {
    const { name, machine } = state.node;
    if (wanted(state).length === 0) throw new UserError(`${name}: ${PATH} has no key of kubestead's.`);
    const script = sh`
${HOST_LOCK}
${PUT}
touch ${UNREAD}
put ${PATH} 600 ${encryptionConfig(wanted(state), true)}
${restartContainers(["kube-apiserver"])}
rm ${UNREAD}`;
    const secrets = wanted(state).map(({ secret }) => secret);
    roll.findings.hasEncrypted = true;
    return step(
      name,
      doing,
      async () => void (await Host.of(machine).run("restarting its API server", script, { secrets })),
    );
  };
  const isDue = (state: KeyState): boolean =>
    state.isUnread || !state.writes || encryptionConfig(state.keys, true) !== encryptionConfig(wanted(state), true);
  const due = (await forAll(roll.controlPlanes, keyStateOf)).filter(isDue);
  await disruptor.roll(
    "Encryption",
    due.map((state) => ({ node: state.node, loss: "services", work: () => give(state) })),
  );
  // One that a killed run had restarted may still count as out.
  await disruptor.recover(roll.controlPlanes.map(({ name }) => name));
}

async function rewriteSecrets({ api }: ClusterLink): Promise<void> {
  const rewrite = (body: KubernetesObject): Promise<unknown> => {
    const path = `/api/v1/namespaces/${body.metadata.namespace ?? ""}/secrets/${body.metadata.name}`;
    // One that has changed meanwhile has been encrypted by that.
    return api.call({ method: "PUT", path, body }).catch(tolerate(404, 409));
  };
  await step("Secrets", "encrypting those that there are", async () =>
    forAll(await api.list<KubernetesObject>("/api/v1/secrets"), rewrite, REWRITES_AT_ONCE),
  );
}

export async function finishEncryption(cluster: ManagedCluster, roll: Roll): Promise<void> {
  await giveKeys(cluster, roll, "starting to encrypt", ({ keys }) => keys);
  await rewriteSecrets(cluster.link);
}

export async function rotateKey(cluster: ManagedCluster<KubeadmSettings>, roll: Roll): Promise<void> {
  const { spec } = cluster.settings;
  const known = (await forAll(roll.controlPlanes, keyStateOf)).flatMap(({ keys }) => keys);
  const key = known.find(({ name }) => name === keyNameOf(spec)) ?? newKey(spec);
  const distinct = (keys: EncryptionKey[]): EncryptionKey[] => [
    ...new Map(keys.map((each) => [each.name, each])).values(),
  ];
  await giveKeys(cluster, roll, "learning the new key", ({ keys }) => distinct([...keys, key]));
  await giveKeys(cluster, roll, "writing with the new key", ({ keys }) => distinct([key, ...keys]));
  await rewriteSecrets(cluster.link);
  await giveKeys(cluster, roll, "forgetting the old key", () => [key]);
}
