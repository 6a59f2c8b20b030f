import fc from "fast-check";
import { KubernetesApi } from "../../clients/kubernetes/api";
import { localVolumeBlockers, planDrain } from "../../model/drain";
import { whyNotRemovable } from "../../model/etcd";
import { marksFor, marksPatch } from "../../model/node-marks";
import { formatOutage, nodesOut, outagesIn, whyOverBudget, whyVoteIsNeeded } from "../../model/outages";
import { drain } from "../../operations/disruption/drain";
import { SEEDED } from "../support/settings";

const policy = { timeoutSeconds: 30, deleteEmptyDirData: false, deleteUnmanagedPods: false };
const pod = (name: string, kind?: string, spec = {}) => ({
  metadata: { name, uid: name, namespace: "app", ownerReferences: kind ? [{ kind, controller: true }] : [] },
  spec,
});

beforeEach(() => jest.spyOn(console, "log").mockImplementation(() => undefined));

describe("a drain", () => {
  test("leaves daemons, and needs consent to lose a pod or its data", () => {
    const pods = [
      pod("daemon", "DaemonSet"),
      pod("lone"),
      pod("cache", "ReplicaSet", { volumes: [{ name: "v", emptyDir: {} }] }),
    ];
    const { evict, blockers } = planDrain(pods, policy);
    expect(evict).toEqual(pods.slice(1));
    expect(blockers).toEqual([
      expect.stringMatching(/^app\/lone .*deleteUnmanagedPods/),
      expect.stringMatching(/^app\/cache .*deleteEmptyDirData/),
    ]);
    expect(planDrain(pods, { ...policy, deleteEmptyDirData: true, deleteUnmanagedPods: true }).blockers).toEqual([]);
  });

  test.each([
    ["kube-system", { "k8s-app": "metrics-server" }, {}, 0],
    ["kube-system", { "app.kubernetes.io/name": "traefik" }, {}, 0],
    [
      "kube-system",
      { "app.kubernetes.io/name": "traefik" },
      { args: ["--certificatesresolvers.le.acme.storage=/data/a"] },
      1,
    ],
    ["web", { "app.kubernetes.io/name": "traefik" }, {}, 1],
    ["kube-system", { app: "of-the-user" }, {}, 1],
    ["longhorn-system", { "longhorn.io/component": "instance-manager" }, {}, 0],
    ["longhorn-system", { app: "longhorn-ui" }, {}, 0],
    ["builds", {}, {}, 0],
    ["web", { tier: "cache" }, {}, 0],
    ["web", { tier: "data" }, {}, 1],
  ])("knows whether the emptyDir in %s of %j %j may go", (namespace, labels, container, blockers) => {
    const scratch = pod("p", "ReplicaSet", { containers: [container], volumes: [{ name: "v", emptyDir: {} }] });
    Object.assign(scratch.metadata, { namespace, labels });
    const named = { ...policy, disposableNamespaces: ["builds"], disposableLabels: { tier: "cache" } };
    expect(planDrain([scratch], named).blockers).toHaveLength(blockers);
  });

  test("names the claims whose data is on a node that leaves, and no others", () => {
    const volume = (name: string, phase: string, values?: string[], persistentVolumeReclaimPolicy = "Delete") => ({
      metadata: { name },
      spec: {
        claimRef: { namespace: "app", name },
        persistentVolumeReclaimPolicy,
        nodeAffinity: values && {
          required: { nodeSelectorTerms: [{ matchExpressions: [{ operator: "In", values }] }] },
        },
      },
      status: { phase },
    });
    const volumes = [
      volume("here", "Bound", ["w1"]),
      volume("kept", "Released", ["w1"], "Retain"),
      volume("given-up", "Released", ["w1"]),
      volume("elsewhere", "Bound", ["w2"]),
      volume("shared", "Bound", ["w1", "w2"]),
      volume("zonal", "Bound", ["zone-a"]),
      volume("anywhere", "Bound"),
    ];
    expect(
      localVolumeBlockers(volumes, { metadata: { name: "w1" } })
        .join()
        .match(/app\/\S+/g),
    ).toEqual(["app/here", "app/kept"]);
  });

  /** Its first pod is refused until the others have gone. */
  function fakeCluster(cordoned: boolean, names: string[], stubborn = false) {
    const node = {
      metadata: { name: "w1" },
      spec: { unschedulable: cordoned },
      status: { conditions: [{ type: "Ready", status: "True" }] },
    };
    const pods = new Set(names);
    const patches: unknown[] = [];
    const api = new KubernetesApi(async ({ method, path, body }) => {
      const reply = (status: number, data: object) => ({ status, body: JSON.stringify(data) });
      if (method === "PATCH") patches.push(body);
      if (path.includes("longhorn")) return reply(200, { items: [] });
      if (path.includes("/nodes/")) return reply(200, node);
      if (method === "GET") return reply(200, { items: [...pods].map((name) => pod(name, "ReplicaSet")) });
      const name = path.split("/").at(-2)!;
      if (name === names[0] && (stubborn || pods.size > 1))
        return reply(429, { message: "No.", details: { causes: [{ message: "Budget b." }] } });
      pods.delete(name);
      return reply(201, {});
    });
    return { api, pods, patches };
  }

  test("evicts concurrently and retries a budget's refusal", async () => {
    const { api, pods } = fakeCluster(false, ["manager", "web"]);
    await drain(api, "w1", policy);
    expect(pods.size).toBe(0);
  });

  test("names the pod and budget when stuck, and keeps the user's own cordon", async () => {
    const { api, patches } = fakeCluster(true, ["db"], true);
    await expect(drain(api, "w1", { ...policy, timeoutSeconds: 1 })).rejects.toThrow("app/db: No. Budget b.");
    expect(patches).toEqual([]);
  });
});

test("a member may leave etcd exactly when most of the others are running", () => {
  fc.assert(
    fc.property(fc.array(fc.boolean(), { minLength: 1, maxLength: 7 }), (health) => {
      const members = health.map((healthy, n) => ({
        id: `${n}`,
        name: `cp${n}`,
        address: "",
        isLearner: false,
        healthy,
      }));
      const others = health.slice(1);
      expect(whyNotRemovable(members, members[0]) === undefined).toBe(
        others.filter(Boolean).length * 2 > others.length,
      );
    }),
    SEEDED,
  );
});

test("a control plane that takes on workloads loses kubeadm's taint, and keeps a controller's", () => {
  const theirs = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" as const };
  const taints = [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" as const }, theirs];
  const node = {
    metadata: { name: "cp1", labels: { "node.kubernetes.io/exclude-from-external-load-balancers": "" } },
    spec: { taints },
  };
  expect(marksPatch(node, marksFor("both", { labels: {}, taints: [] }))).toMatchObject({
    metadata: {
      labels: { "node.kubernetes.io/exclude-from-external-load-balancers": null, "node-role.kubernetes.io/worker": "" },
    },
    spec: { taints: [theirs] },
  });
});

describe("which nodes are out", () => {
  const node = (name: string, ready = "True", more = {}) => ({
    metadata: { name },
    spec: {},
    status: { conditions: [{ type: "Ready", status: ready }] },
    ...more,
  });
  const out = (nodes, records = {}) => nodesOut(outagesIn(records, nodes), nodes);
  const record = (loss) => formatOutage({ loss, wasReady: true, excused: [] });

  test("one that is down, recorded or cordoned by kubestead, but not one that the user has cordoned", () => {
    const spec = { unschedulable: true };
    const ours = node("w4", "True", { spec, metadata: { name: "w4", annotations: { "kubestead/cordoned": "true" } } });
    const nodes = [node("w1", "Unknown"), node("w2"), node("w3"), ours, node("w5", "True", { spec }), node("w6")];
    expect(out(nodes, { w2: "v1", w3: record("services") }).sort()).toEqual(["w1", "w2", "w3", "w4"]);
  });

  test("one whose Node a rebuild has deleted, but not one that has left", () => {
    expect(out([], { w1: record("disk"), w2: record("membership") })).toEqual(["w1"]);
  });

  test("a control plane goes beside no other node, and only while every other member is healthy", () => {
    expect(whyOverBudget({ name: "w1", controlPlane: false }, ["w2"], 2)).toBeUndefined();
    expect(whyOverBudget({ name: "w1", controlPlane: false }, ["w2"], 1)).toBe("w2 is out already");
    expect(whyOverBudget({ name: "cp1", controlPlane: true }, ["w2"], 2)).toBe("w2 is out already");
    const members = ["cp1", "cp2"].map((name) => ({
      id: name,
      name,
      address: "",
      isLearner: false,
      healthy: name === "cp1",
    }));
    expect(whyVoteIsNeeded(members[0], members)).toBe("etcd is not healthy on cp2");
    expect(whyVoteIsNeeded(members[1], members)).toBeUndefined();
  });
});
