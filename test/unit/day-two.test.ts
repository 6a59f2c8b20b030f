import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { readBackup, verifyBackup, writeBackup } from "../../clients/archive/backup-file";
import { chunksOf } from "../../clients/bytes";
import { unrecordedSettings } from "../../model/adoption/agreement";
import { builtInAddons } from "../../model/addons/built-in";
import { refusedSpecChanges } from "../../model/spec-changes";
import { snapshotOf } from "../../model/plan/snapshot";
import { editsOf, planRollout } from "../../model/plan/rollout";
import { addonsSchema } from "../../model/config/addons";
import { needsOf } from "../../model/layout/offline";
import { planLayout } from "../../model/layout/layout";
import { clusterConfiguration } from "../../model/render/kubeadm";
import { toYaml } from "../../model/render/yaml";
import { defaultsFor } from "../../model/releases/support";
import { whyNoUpgrade } from "../../model/versions";
import { expectGolden } from "../support/golden";
import { pkiFiles } from "../support/authority";
import { onHosts, planOf, problemsOf } from "../support/settings";

const withHosts = (spec) => ({ spec, controlPlanes: {} });

test.each([
  ["1.33.9", "1.34.0", undefined],
  ["1.34.0-rc.1", "1.34.0", undefined],
  ["v1.34.3+k3s2", "v1.34.3+k3s1", "downgrade"],
  ["1.34.10", "1.34.9", "downgrade"],
  ["1.31/stable", "1.34/stable", "skips a minor version"],
])("from %s to %s", (from, to, advice) =>
  expect(whyNoUpgrade(from, to)).toEqual(advice && expect.stringContaining(advice)),
);

const stateWith = (changes) => ({
  snapshot: snapshotOf(planOf(changes)),
  roster: { controlPlanes: "cp1 cp2 cp3", workers: "" },
  serials: {},
  allowApiDowntime: false,
});

test.each([
  [{ encryptSecrets: true }, {}, "kubernetes.encryptSecrets, once it is on"],
  [{}, { containerd: { version: "distribution" } }, "kubernetes.containerd.version cannot go back"],
  [{}, { version: "1.39.0" }, "kubernetes.version: 1.34.3 to 1.39.0 leads through 1.38"],
])("%j to %j cannot be rolled out", (before, after, reason) =>
  expect(() => planRollout(stateWith(before), stateWith(after))).toThrow(reason),
);

test.each([
  [{ version: "1.35.0" }, "version"],
  [{ kubelet: { maxPods: 50 } }, "kubelet"],
  [{ kubeadm: { patches: { "kubeletconfiguration.yaml": {} } } }, "kubelet"],
  [{ kubeadm: { cluster: { scheduler: { extraArgs: [] } } } }, "controlPlane"],
  [{ encryptSecrets: true }, "controlPlane"],
  [{ kubeProxy: { mode: "nftables" } }, "kubeProxy"],
  [{ containerd: { runcVersion: "1.4.1" } }, "runtime"],
])("%j is rolled out", (changes, part) => {
  expect(editsOf(stateWith({}), stateWith(changes)).map(({ aspect }) => aspect.name)).toEqual([part]);
  expect(refusedSpecChanges(withHosts(planOf().spec), withHosts(planOf(changes).spec))).toEqual([]);
});

test.each([
  [{}, { kubeadm: { cluster: { etcd: { local: { dataDir: "/data" } } } } }],
  [{}, { kubeadm: { init: { skipPhases: ["addon"] } } }],
])("%j to %j is refused", (before, after) =>
  expect(refusedSpecChanges(withHosts(planOf(before).spec), withHosts(planOf(after).spec))).toHaveLength(1),
);

test("a patch for kube-proxy rolls kube-proxy alone, from the version that has such patches", () => {
  const kubeadm = { patches: { "kubeproxydaemonset+strategic.yaml": { spec: {} } } };
  const edits = editsOf(stateWith({ version: "1.37.3" }), stateWith({ version: "1.37.3", kubeadm }));
  expect(edits.map(({ aspect }) => aspect.name)).toEqual(["kubeProxy"]);
  expect(problemsOf(onHosts({ kubernetes: { kubeadm } }))).toEqual([expect.stringContaining("needs Kubernetes 1.37")]);
});

test("adoption names what the stack file lacks, without its value", () => {
  const { spec } = planOf();
  const live = {
    ...clusterConfiguration(spec),
    apiServer: { extraArgs: [{ name: "oidc-client-id", value: "s3cret" }] },
  };
  expect(unrecordedSettings(live, spec)).toEqual(["apiServer.extraArgs has oidc-client-id"]);
});

test("the built-in add-ons, whose images and packages a bundle picks up", () => {
  const addons = {
    metricsServer: { kubeletInsecureTls: true },
    dashboard: {},
    localPath: {},
    longhorn: { version: "1.10.1", manifest: "l.yaml" },
  };
  expectGolden(
    "addons.yaml",
    Object.values(builtInAddons(addonsSchema.parse(addons), defaultsFor("1.37.3")))
      .flat()
      .map(toYaml)
      .join("---\n"),
  );
  const offline = { bundle: "b", platforms: [{ os: "debian-13" }], mirror: "w1" };
  const { images, byDefault, packages, documents } = needsOf(planLayout(onHosts({ addons, offline })).config);
  expect([
    images.length + byDefault.images.length,
    packages["debian-13/amd64"].includes("open-iscsi"),
    Object.values(documents),
  ]).toEqual([6, true, ["l.yaml"]]);
});

test("new CAs give metrics-server a new pod, and change no other add-on", () => {
  const addons = addonsSchema.parse({ metricsServer: {}, dashboard: {}, localPath: {} });
  const rendered = (authorityRevision?: number) =>
    Object.values(builtInAddons(addons, defaultsFor(), { authorityRevision })).flat();
  const changedBy = (from: number | undefined, to: number) =>
    rendered(to)
      .filter((object, index) => toYaml(object) !== toYaml(rendered(from)[index]))
      .map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  expect(changedBy(undefined, 0)).toEqual([]);
  expect([changedBy(undefined, 1), changedBy(1, 2)]).toEqual(Array(2).fill(["Deployment metrics-server"]));
});

describe("a backup", () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  const file = path.join(folder, "backup");
  afterAll(() => fs.rmSync(folder, { recursive: true }));

  let pki: object;
  beforeAll(async () => {
    pki = await pkiFiles(...["ca.crt", "ca.key", "sa.key", "etcd/ca.crt", "etcd/ca.key"].map((name) => `pki/${name}`));
  });

  function archive(changes = {}) {
    const data = randomBytes(200_000);
    const files = {
      "kubestead-backup.json": '{"version":1,"node":"cp1","created":"2027-01-01T00:00:00Z","kubernetes":"1.37.3"}',
      "snapshot.db": Buffer.concat([data, createHash("sha256").update(data).digest()]),
      ...pki,
      ...changes,
    };
    fs.mkdirSync(path.join(folder, "pki/etcd"), { recursive: true });
    for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), content);
    return execFileSync("tar", ["-cz", ...Object.keys(files)], { cwd: folder });
  }

  test("opens only with its passphrase, and only unchanged", async () => {
    await writeBackup(file, chunksOf(archive()), "right");
    expect(await verifyBackup(readBackup(file, "right"))).toMatchObject({ node: "cp1" });
    await expect(verifyBackup(readBackup(file))).rejects.toThrow("it is encrypted");
    await expect(verifyBackup(readBackup(file, "wrong"))).rejects.toThrow("the passphrase is wrong");
    const bytes = fs.readFileSync(file);
    bytes[bytes.length - 1] ^= 1;
    fs.writeFileSync(file, bytes);
    await expect(verifyBackup(readBackup(file, "right"))).rejects.toThrow("damaged");
  });

  test.each([
    [{ "snapshot.db": "x".repeat(99) }, "snapshot in it is damaged"],
    [{ "kubestead-backup.json": '{"version":2}' }, "a newer kubestead"],
  ])("with %j is refused", (changes, cause) => expect(verifyBackup(chunksOf(archive(changes)))).rejects.toThrow(cause));
});
