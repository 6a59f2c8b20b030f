import { Host } from "../../clients/ssh/host";
import { adaptCalico } from "../../model/addons/pod-networks";
import { valueAt } from "../../model/objects";
import { awaitPodNetwork } from "../../operations/cluster/readiness";
import { machineAt } from "../support/folder-hosts";

test.each([
  ["/bin/calico-node -felix-live -bird-live", "/bin/calico-node -felix-live"],
  ["calico component node health --felix-ready --bird-ready", "calico component node health --felix-ready"],
])("Calico's probe %s loses only what asks BIRD", (command, kept) => {
  const containers = [{ name: "calico-node", livenessProbe: { exec: { command: command.split(" ") } } }];
  const daemons = {
    kind: "DaemonSet",
    metadata: { name: "calico-node" },
    spec: { template: { spec: { containers } } },
  };
  const adapted = adaptCalico(daemons, { podCidr: "10.244.0.0/16", networkMtu: 1500 });
  expect(valueAt(adapted, ["spec", "template", "spec", "containers"])).toMatchObject([
    { livenessProbe: { exec: { command: kept.split(" ") } } },
  ]);
});

describe("after an edit of Calico", () => {
  function rollOut(numberAvailable: number, podStatus: object) {
    const status = { observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable };
    const names = ["calico-node-x"];
    const api = {
      find: async (path: string) =>
        path.endsWith("/calico-node") ? { metadata: { generation: 2 }, spec: {}, status } : undefined,
      list: async () =>
        names.map((name) => ({
          metadata: { name, namespace: "kube-system" },
          spec: { nodeName: "w1" },
          status: podStatus,
        })),
      apply: async ({ metadata }) => names.push(metadata.name),
      delete: async () => undefined,
    };
    const expected = { cni: "calico", podMtu: 1450, networkMtu: 1500, serviceCidr: "10.96.0.0/12", seconds: 0 };
    return awaitPodNetwork({ api } as never, [machineAt("w1", "10.0.0.1")] as never, expected as never);
  }
  afterEach(() => jest.restoreAllMocks());

  test("pods that crash fail the run, with their reason", () => {
    const containerStatuses = [{ name: "calico-node", state: { waiting: { reason: "CrashLoopBackOff" } } }];
    return expect(rollOut(0, { containerStatuses })).rejects.toThrow(/calico-node-x on w1: .*CrashLoopBackOff/);
  });

  test("the network is probed again, and the error names Calico's port", () => {
    jest.spyOn(Host.prototype, "run").mockResolvedValue("mtu 1450\n");
    return expect(rollOut(1, { conditions: [{ type: "Ready", status: "True" }] })).rejects.toThrow("UDP port 4789");
  });
});
