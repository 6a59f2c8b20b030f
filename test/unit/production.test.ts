import { TRUSTED_CA } from "../../lab/simulation/authorities";
import { inOrder } from "../../model/addons/order";
import { kubeletDrift, whyNotReady } from "../../model/node-health";
import { addonsSchema } from "../../model/config/addons";
import { needsDefragmenting, parseEtcdSpace } from "../../model/etcd";
import { kubeadmFiles } from "../../model/render/kubeadm";
import { decryptedValues } from "../../model/support-secrets";
import { expectGolden } from "../support/golden";
import { withValues } from "../support/setting-edits";
import { onHosts, planOf, problemsOf } from "../support/settings";
import { edited, expectConverged, fileOnHosts, runningStack, succeeding } from "../support/simulated-clusters";

const chart = { chart: "./app" };

test.each([
  [{ kubernetes: { kubelet: { maxPod: 200 } } }, 'kubelet.maxPod: unknown field. Did you mean "maxPods"?'],
  [{ kubernetes: { nodes: { w1: { kubelet: { maxPods: "lots" } } } } }, "w1.kubelet.maxPods: must be a whole number"],
  [{ kubernetes: { kubelet: { kubeReserved: { cpu: 1 } } } }, "Put each number in quotes"],
  [{ kubernetes: { kubeProxy: { ipvs: { syncPeriod: 30 } } } }, "ipvs.syncPeriod: must be a duration"],
  [
    { kubernetes: { backup: { s3: { url: "https://s3.example/b", accessKeyId: "a", secretAccessKey: "b" } } } },
    "needs passphrase",
  ],
  [{ addons: { charts: { app: { chart: "app", repository: "https://charts.example" } } } }, "version: is required"],
  [{ addons: { charts: { app: { chart: "oci://registry.example:5000/app" } } } }, "version: is required"],
  [{ addons: { charts: { app: chart }, after: { app: ["db"] } } }, 'there is no manifest or chart "db"'],
  [{ addons: { charts: { app: chart }, after: { app: ["app"] } } }, "waits for itself"],
  [{ addons: { metalLb: { version: "0.16.2", addresses: ["192.168.1.20-192.168.1.30"] } } }, "the address of w1"],
  [{ passwords: { console: { consoleUser: "root" } } }, "is for the VMs"],
])("%j is refused", (changes, cause) => expect(problemsOf(onHosts(changes))).toEqual([expect.stringContaining(cause)]));

test("a later Kubernetes may have fields that are not known, and a secret is not judged", () =>
  expect(
    problemsOf(onHosts({ kubernetes: { version: "1.38.0", kubelet: { newField: 1, providerID: { secure: "x" } } } })),
  ).toEqual([]));

test("hardening, OIDC and admission as kubeadm gets them, with the user's own settings on top", () => {
  const { spec } = planOf({
    hardening: "cis",
    oidc: { issuerUrl: "https://login.example", clientId: "k", caCertificate: "-----BEGIN CERTIFICATE-----" },
    kubelet: { podPidsLimit: 100 },
    kubeadm: { cluster: { scheduler: { extraArgs: [{ name: "profiling", value: "true" }] } } },
  });
  const { config, others } = kubeadmFiles(spec, { name: "cp1", address: "192.168.1.11" });
  expectGolden(
    "hardened.yaml",
    [config, ...Object.entries(others).map(([path, text]) => `# ${path}\n${text.trim()}\n`)].join("---\n"),
  );
});

test("charts come after manifests, but for those that wait for a chart", () => {
  const addons = addonsSchema.parse({
    manifests: { issuer: "a", spaces: "b" },
    charts: { app: chart, certs: chart },
    after: { issuer: ["certs"], app: ["issuer"] },
  });
  expect(inOrder(addons).map(({ name, after }) => `${name}<${after.map((each) => each.name).sort()}`)).toEqual([
    "spaces<",
    "certs<spaces",
    "issuer<certs,spaces",
    "app<certs,issuer,spaces",
  ]);
});

test("a node that is not Ready is explained", () => {
  const node = (status: string, message: string) =>
    ({ status: { conditions: [{ type: "Ready", status, message }] } }) as never;
  expect(whyNotReady(node("Unknown", "Silent."), undefined)).toContain("host does not answer");
  expect(whyNotReady(node("Unknown", "Silent."), [])).toContain("may not reach the API");
  expect(whyNotReady(node("False", "cni plugin not initialized"), [])).toContain("pod network's pod");
});

test("a kubelet's own way to write a value is no drift", () =>
  expect(
    kubeletDrift({ syncFrequency: "90s", readOnlyPort: 0, maxPods: 50 }, { syncFrequency: "1m30s", maxPods: 110 }),
  ).toEqual(["maxPods"]));

test.each([
  [900e6, 100e6, [], true],
  [900e6, 800e6, [], false],
  [9e6, 1e6, [], false],
  [9e6, 9e6, ["memberID:1 alarm:NOSPACE "], true],
])("etcd with %d bytes, %d in use and %j needs defragmenting: %s", (dbSize, dbSizeInUse, errors, isDue) =>
  expect(needsDefragmenting(parseEtcdSpace(JSON.stringify({ header: {}, dbSize, dbSizeInUse, errors })))).toBe(isDue),
);

test("the stack file's secrets are found wherever they are", () =>
  expect(decryptedValues({ a: [{ b: { secure: "x" } }], c: "plain" }, { a: [{ b: "hush" }], c: "plain" })).toEqual([
    "hush",
  ]));

describe("a new cluster", () => {
  const file = withValues(fileOnHosts("kubeadm"), { "kubernetes.encryptSecrets": undefined });

  test("encrypts its Secrets and keeps backups", async () => {
    const { cluster } = await runningStack(file);
    expect([cluster.hasEncryptedSecrets, cluster.hosts.get("cp2").has("/etc/kubestead/backup.sh")]).toEqual([
      true,
      true,
    ]);
  });

  test("ends with the new key alone, wherever its rotation is killed", async () => {
    const rotated = edited(file, { kubernetes: { rotation: { encryptionKey: 1 } } });
    const { steps } = await succeeding((await runningStack(file)).up(rotated));
    for (let at = 1; at <= steps.length; at += process.env.FAULT_STRIDE === "1" ? 1 : 17) {
      const stack = await runningStack(file);
      await stack.up(rotated, { fault: { at, kind: "killed after" } });
      await succeeding(stack.up(rotated));
      await expectConverged(stack, rotated, `killed at ${at}`);
    }
  }, 600_000);
});

describe("a rotation of the CAs", () => {
  const file = fileOnHosts("kubeadm");
  const at = (certificateAuthorities: number, from = file) =>
    edited(from, { kubernetes: { rotation: { certificateAuthorities } } });
  const trusted = ({ cluster }) =>
    new Set([...cluster.hosts.values()].filter((host) => cluster.isMember(host)).map((host) => host.read(TRUSTED_CA)));

  test("ends with one CA everywhere, wherever it is killed and whether or not it is taken back", async () => {
    const { steps } = await succeeding((await runningStack(file)).up(at(1)));
    for (let step = 1; step <= steps.length; step += process.env.FAULT_STRIDE === "1" ? 1 : 23)
      for (const next of [at(1), file]) {
        const stack = await runningStack(file);
        await stack.up(at(1), { fault: { at: step, kind: "killed after" } });
        const { error } = await stack.up(next);
        expect(error).toBeUndefined();
        await expectConverged(stack, next, `killed at ${step}`);
        expect([...trusted(stack)]).toEqual([next === file ? expect.any(String) : "1"]);
      }
  }, 3_600_000);

  test("is refused downwards, beside a removal, and with a node that is down", async () => {
    const stack = await runningStack(file);
    const smaller = fileOnHosts("kubeadm", ["cp1", "cp2", "cp3", "w1"]);
    expect((await stack.up(at(1, smaller))).error).toContain("would shut out w2");
    await succeeding(stack.up(at(2)));
    expect((await stack.up(at(1))).error).toContain("cannot be lowered");
    stack.cluster.hosts.get("w2").downUntil = Infinity;
    expect((await stack.up(at(3))).error).toContain("not every node is Ready: w2");
    expect([...trusted(stack)]).toEqual(["2"]);
  });
});
