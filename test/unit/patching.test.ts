import { spawnSync } from "node:child_process";
import { withKubeletFolder } from "../../model/addons/longhorn";
import { k3sSchema } from "../../model/config/distributions";
import { sourcesSchema } from "../../model/config/sources";
import { k3sChangeScript, k3sFiles, k3sInstallScript } from "../../model/distributions/k3s";
import { microk8sScript } from "../../model/distributions/microk8s";
import { unhealthyVolumes, leftOn, planStorage, replicasLeftOn } from "../../model/longhorn";
import { nodeOf } from "../../model/node-match";
import { parseUpdates } from "../../model/patching/updates";
import { whyClosed } from "../../model/patching/window";
import { isBootMark, upgradeScript } from "../../model/scripts/patch";
import { wrapScript } from "../../model/scripts/shell";
import { refuseNewFaults } from "../../operations/disruption/longhorn";
import { Turns } from "../../operations/disruption/turns";
import { expectGolden } from "../support/golden";
import { onHosts, problemsOf } from "../support/settings";

test.each([
  ["2026-03-28T21:59:00Z", false],
  ["2026-03-28T22:00:00Z", true],
  // Summer time begins that night, so it closes an hour earlier in UTC.
  ["2026-03-29T01:59:00Z", true],
  ["2026-03-29T02:00:00Z", false],
  ["2026-03-29T22:00:00Z", false],
])("at %s, Saturday night in Berlin is open: %s", (time, isOpen) => {
  const window = { days: ["sat"], start: "23:00", end: "4:00", timeZone: "Europe/Berlin" };
  expect(whyClosed(window, new Date(time)) === undefined).toBe(isOpen);
});

describe("a reboot", () => {
  const due = (...lines: string[]) => parseUpdates(["running 6.6.9+rpt-rpi-v8", ...lines].join("\n")).reboot;

  test("is due for a marker or a newer kernel of the running flavour", () => {
    expect(due("marker yes")).toBe("a package asks for it");
    expect(due("kernel 6.6.9+rpt-rpi-v8", "kernel 6.6.31+rpt-rpi-v8")).toContain("6.6.31");
    expect(due("kernel 6.6.9+rpt-rpi-v8", "kernel 6.12.1+rpt-rpi-2712")).toBeUndefined();
  });

  test("is not proved by a probe that returns nothing", () =>
    expect([isBootMark(""), isBootMark(" 12")]).toEqual([false, false]));
});

describe("Longhorn", () => {
  const conditions = ["Ready", "Schedulable"].map((type) => ({ type, status: "True" }));
  const storage = (names: string, placed: Record<string, string>, more = {}) => ({
    nodes: [...names].map((name) => ({
      metadata: { name },
      spec: { allowScheduling: true },
      status: { conditions, diskStatus: { d: {} } },
    })),
    volumes: Object.keys(placed).map((name) => ({ metadata: { name }, spec: {} })),
    replicas: Object.entries(placed).flatMap(([volumeName, on]) =>
      [...on].map((nodeID) => ({
        metadata: { name: volumeName + nodeID },
        spec: { volumeName, nodeID, healthyAt: "t" },
      })),
    ),
    attachments: [],
    settings: {},
    ...more,
  });

  const permissive = { settings: { "node-drain-policy": "allow-if-replica-is-stopped" } };
  const strictLocal = (more = {}) =>
    storage(
      "ab",
      { v: "a" },
      { volumes: [{ metadata: { name: "v" }, spec: { dataLocality: "strict-local" } }], ...more },
    );

  test.each([
    ["three replicas on three nodes", storage("abc", { v: "abc" }), "if-needed", false, 0],
    ["the same, on request", storage("abc", { v: "abc" }), "always", true, 1],
    [
      "the same, under block-for-eviction",
      storage("abc", { v: "abc" }, { settings: { "node-drain-policy": "block-for-eviction" } }),
      "if-needed",
      true,
      1,
    ],
    [
      "the same, when replicas may share a node",
      storage("abc", { v: "abc" }, { settings: { "replica-soft-anti-affinity": "true" } }),
      "always",
      true,
      0,
    ],
    ["a last replica", storage("ab", { v: "a" }), "if-needed", true, 0],
    ["a last replica beside one that cannot move", storage("ab", { v: "a", w: "ab" }), "if-needed", true, 1],
    ["a strict-local replica", strictLocal(), "if-needed", true, 1],
    ["the same, under a permissive policy", strictLocal(permissive), "if-needed", false, 0],
    ["the same, on a node that leaves", strictLocal(permissive), "always", true, 1],
    ["a last replica under that policy", storage("a", { v: "a" }, permissive), "if-needed", false, 0],
    ["no replica here", storage("ab", { v: "b" }), "always", false, 0],
  ])("%s", (_title, found, eviction, evicts, refusals) => {
    const plan = planStorage(found, "a", eviction);
    expect([plan.evicts, plan.refusals.length]).toEqual([evicts, refusals]);
  });

  test("of a node that has left, only replicas with a healthy twin may be deleted", () =>
    expect(replicasLeftOn(storage("ab", { v: "ab", w: "a", x: "b" }), "a")).toEqual({
      spare: ["va"],
      last: ["volume w"],
    }));

  test("a volume that becomes faulted stops the run, and one that was so before is only named", () => {
    const log = jest.spyOn(console, "log").mockImplementation(() => undefined);
    const faulted = (...names: string[]) => ({
      volumes: names.map((name) => ({ metadata: { name }, status: { state: "detached", robustness: "faulted" } })),
    });
    const link = { access: { id: "with faulted volumes" } };
    for (const node of ["a", "b"]) refuseNewFaults(link, node, faulted("old"));
    expect(log.mock.calls).toEqual([["warning: Longhorn: volume old is faulted."]]);
    expect(() => refuseNewFaults(link, "b", faulted("old", "new"))).toThrow("Longhorn's volume new became faulted");
    expect(() => Turns.of(link.access.id).refuseIfStopped("c")).toThrow("left as it was");
    log.mockRestore();
  });

  test("on MicroK8s, the driver's deployer is told the kubelet's folder, unless the manifest names one", () => {
    const deployment = (name: string, ...env: object[]) => ({
      kind: "Deployment",
      metadata: { name },
      spec: { template: { spec: { containers: [{ env }] } } },
    });
    const folder = (value: string) => ({ name: "KUBELET_ROOT_DIR", value });
    const deployer = (...env: object[]) => deployment("longhorn-driver-deployer", { name: "OTHER" }, ...env);
    const given = [deployer(), deployer(folder("/own")), deployment("longhorn-ui")];
    expect(given.map((each) => withKubeletFolder(each, "/snap"))).toEqual([
      deployer(folder("/snap")),
      ...given.slice(1),
    ]);
  });

  test("a detached volume does not block, and a backing image does", () => {
    const volumes = [
      ["detached", "unknown"],
      ["attached", "degraded"],
    ].map(([state, robustness]) => ({ metadata: { name: state }, status: { state, robustness } }));
    expect(unhealthyVolumes({ volumes })).toEqual(["volume attached is degraded"]);
    expect(
      leftOn({ status: { diskStatus: { d: { scheduledReplica: null, scheduledBackingImage: { image: 1 } } } } }),
    ).toEqual(["image"]);
  });
});

describe("a host's Node", () => {
  const node = (name: string, address: string) => ({
    metadata: { name },
    status: { addresses: [{ address }], nodeInfo: { machineID: name } },
  });
  const nodes = [node("n12", "10.0.0.12"), node("web", "10.0.0.5"), { metadata: { name: "new" } }];
  const find = (name: string, address: string, machineId = "other") =>
    nodeOf({ name, address, trust: { machineId } }, nodes)?.metadata.name;

  test("is found by its whole name or address", () => {
    expect([find("n1", "10.0.0.1"), find("other", "10.0.0.12"), find("web.example.com", "198.18.0.1", "web")]).toEqual([
      undefined,
      "n12",
      "web",
    ]);
  });

  test("is found by its name before it has reported, unless another has its address", () => {
    expect(find("new", "10.0.0.7")).toBe("new");
    expect(() => find("new", "10.0.0.5")).toThrow("10.0.0.5 is web");
  });

  test("is refused when name and address disagree", () =>
    expect(() => find("web", "10.0.0.12")).toThrow("10.0.0.12 is n12"));
});

describe("scripts", () => {
  const sources = sourcesSchema.parse({
    apt: [{ url: "http://mirror.example/debian" }],
    registries: { "docker.io": "https://me:p%40ss@mirror.example/hub" },
  });
  const k3s = k3sSchema.parse({
    version: "1.34.3+k3s1",
    endpoint: "api.example",
    server: { disable: ["traefik"] },
    preloadImages: true,
  });
  const spec = { name: "pi", distribution: "k3s", version: k3s.version, sources, k3s };

  test("k3s's settings", () => expectGolden("k3s.yaml", Object.values(k3sFiles(spec, true)).join("---\n")));

  test.each([
    upgradeScript({ sources, hold: ["linux-*"], securityOnly: true, ownsRuntime: true }),
    k3sInstallScript(spec, {
      name: "a",
      address: "10.0.0.2",
      controlPlane: false,
      cluster: "c",
      join: { address: "10.0.0.1", token: "it's" },
    }),
    k3sChangeScript(
      { ...spec, k3s: { ...k3s, virtualIp: "10.0.0.9" } },
      { name: "s", address: "10.0.0.1", controlPlane: true },
      60,
    ),
    microk8sScript({ ...spec, version: "1.34/stable" }, "a", "c", 60),
  ])("are valid bash (%#)", (script) =>
    expect(spawnSync("bash", ["-n"], { input: wrapScript(script), encoding: "utf8" }).stderr).toBe(""),
  );
});

test.each([
  [{ k3s: { version: "v1.34.3+k3s1" } }, "k3s: give only one of"],
  [
    { patching: { revision: 1, window: { start: "1:00", end: "2:00", timeZone: "Mars" } } },
    '"Mars" is not a time zone',
  ],
  [{ patching: { revision: 1, hold: ["a; reboot"] } }, "is not a package name"],
  [{ addons: { metricsServer: {} }, kubernetes: { kubelet: { serverTLSBootstrap: false } } }, "cannot verify kubelets"],
  [{ kubernetes: { adopt: true } }, "needs cni: none"],
])("%j is refused", (changes, problem) => expect(problemsOf(onHosts(changes)).join()).toContain(problem));
