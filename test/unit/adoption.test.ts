import { runningKubelet } from "../../lab/simulation/kubelet";
import { judgeEdit } from "../support/simulated-truth";
import { edited, fileOnHosts, NODES, runningStack, succeeding, withNodes } from "../support/simulated-clusters";

const plain = fileOnHosts("kubeadm");
const adopted = edited(plain, { kubernetes: { adopt: true } });
const theirs = edited(plain, {
  kubernetes: {
    kubelet: { podPidsLimit: 4096 },
    kubeProxy: { mode: "ipvs" },
    containerd: { config: { oom_score: -99 } },
    nodes: { w1: { kubelet: { kubeReserved: { cpu: "1" } } }, w2: { kubelet: { kubeReserved: { cpu: "1" } } } },
  },
});
const kubeletsOf = ({ cluster }, names = NODES) => names.map((name) => runningKubelet(cluster.hosts.get(name)).config);

test("an edit changes only the keys that it names, and taking it out again too", async () => {
  const stack = await runningStack(adopted, theirs);
  const before = kubeletsOf(stack);
  expect(before[3]).toMatchObject({ podPidsLimit: 4096, kubeReserved: { cpu: "1" } });
  await succeeding(
    stack.up(edited(adopted, { kubernetes: { kubelet: { maxPods: 150 }, kubeProxy: { oomScoreAdj: -9 } } })),
  );
  expect(kubeletsOf(stack)).toEqual(before.map((config) => ({ ...config, maxPods: 150 })));
  expect(JSON.stringify(stack.cluster.api.objects.get("/api/v1/namespaces/kube-system/configmaps/kube-proxy"))).toMatch(
    /ipvs.*oomScoreAdj|oomScoreAdj.*ipvs/,
  );
  await succeeding(stack.up(adopted));
  expect(kubeletsOf(stack)).toEqual(before);
  expect(stack.cluster.suffered.filter(({ what }) => what.startsWith("containerd"))).toEqual([]);
});

test("a new worker is made like the others, even once they have gone", async () => {
  const stack = await runningStack(adopted, theirs);
  const pattern = kubeletsOf(stack, ["w1"]);
  await succeeding(stack.up(withNodes(adopted, ["cp1", "cp2", "cp3"])));
  await succeeding(stack.up(withNodes(adopted, ["cp1", "cp2", "cp3", "w3"])));
  expect(kubeletsOf(stack, ["w3"])).toEqual(pattern);
  expect(stack.cluster.hosts.get("w3").read("/etc/containerd/config.toml")).toContain("oom_score = -99");
});

test("a stack file that says otherwise than what runs is refused at adoption", async () => {
  await expect(runningStack(edited(adopted, { kubernetes: { kubelet: { podPidsLimit: 1 } } }), theirs)).rejects.toThrow(
    "w2: runs with another kubelet.podPidsLimit than the stack file has",
  );
});

test.each([
  ["built", plain, undefined],
  ["adopted", adopted, theirs],
])("on a cluster that was %s, an edit that breaks DNS is taken back on the first node", async (_how, file, from) => {
  const stack = await runningStack(file, from);
  const before = kubeletsOf(stack);
  const { error } = await stack.up(edited(file, { kubernetes: { kubelet: { clusterDNS: ["10.96.9.9"] } } }));
  expect(error).toContain("10.96.9.9, does not answer");
  expect(kubeletsOf(stack)).toEqual(before);
  expect(new Set(stack.cluster.suffered.map(({ node }) => node))).toEqual(new Set(["cp1"]));
  expect(stack.cluster.nodesOut()).toEqual([]);
  expect(await judgeEdit(stack, file, { isResumed: true })).toMatchObject({ suffered: {}, lies: [] });
});
