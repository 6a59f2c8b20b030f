// Upgrades across several minor versions, on simulated hosts.
import { questionsAbout, removedApis, verdictOn } from "../../model/upgrade-checks";
import {
  edited,
  expectConverged,
  fileOnHosts,
  NODES,
  runningStack,
  succeeding,
  withNodes,
} from "../support/simulated-clusters";
import type { SimulatedStack } from "../support/simulated-stack";
import { judgeEdit } from "../support/simulated-truth";

const at = (version: string, more = {}) => edited(fileOnHosts("kubeadm"), { kubernetes: { version, ...more } });
const drainsOf = ({ cluster }: SimulatedStack, node: string) =>
  cluster.suffered.filter((each) => each.node === node && each.what.includes("kubelet stopped")).length;
const backupsIn = (log: string) => log.match(/has a backup in/g)?.length;
const deprecated = (resource: string, removal: string) =>
  `apiserver_requested_deprecated_apis{group="g.k8s.io",removed_release="${removal}",resource="${resource}",subresource="",version="v1beta1"} 1\n`;

async function expectStopped(stack: SimulatedStack, file: object, reason: string) {
  expect((await stack.up(file)).error).toContain(reason);
  expect(stack.cluster.suffered).toEqual([]);
}

test("one edit goes through each stop with a backup, and drains each worker once", async () => {
  const stack = await runningStack(at("1.34.3"));
  const { printed } = await stack.preview(at("1.37.3"));
  expect(printed.join("\n")).toMatch(/1\.35\.12[^]*1\.36\.8[^]*etcd[^]*3\.6\.11/);
  expect((await judgeEdit(stack, at("1.37.3"))).lies).toEqual([]);
  await expectConverged(stack, at("1.37.3"));
  expect([drainsOf(stack, "cp2"), drainsOf(stack, "w1"), backupsIn(stack.log)]).toEqual([3, 1, 3]);
});

test("a kill anywhere on the path is finished by the next run, with no stop backed up twice", async () => {
  const { steps } = await succeeding((await runningStack(at("1.34.3"))).up(at("1.37.3")));
  for (let step = 1; step < steps.length; step += process.env.FAULT_STRIDE === "1" ? 1 : 23) {
    const stack = await runningStack(at("1.34.3"));
    await stack.up(at("1.37.3"), { fault: { at: step, kind: "killed after" } });
    await succeeding(stack.up(at("1.37.3")));
    await expectConverged(stack, at("1.37.3"), `killed after ${steps[step - 1]}`);
    // A backup is taken again only if nothing has changed since.
    expect(backupsIn(stack.log)).toBeLessThanOrEqual(4);
  }
}, 600_000);

test("an API that the target removes stops the run, unless that check is skipped", async () => {
  const stack = await runningStack(at("1.34.3"));
  stack.cluster.metrics += deprecated("things", "1.36");
  await expectStopped(
    stack,
    at("1.37.3"),
    "apis: Something uses things in g.k8s.io/v1beta1, which Kubernetes 1.36 removes",
  );
  await succeeding(stack.up(at("1.37.3", { skipUpgradeChecks: ["apis"] })));
});

test("a flag that a later stop has dropped stops the run before the first", async () => {
  const kubeadm = { cluster: { scheduler: { extraArgs: [{ name: "old", value: "1" }] } } };
  const stack = await runningStack(at("1.34.3", { kubeadm }));
  stack.cluster.droppedFlags.old = 36;
  await expectStopped(
    stack,
    at("1.37.3", { kubeadm }),
    "--old, which the kube-scheduler of Kubernetes 1.36.8 does not know",
  );
});

test("a containerd that is too old for the target stops the run", async () => {
  const containerd = { version: "distribution" };
  const stack = await runningStack(at("1.35.1", { containerd }));
  await expectStopped(stack, at("1.36.1", { containerd }), "from 2.2.0 on, and the nodes would have 1.7.28");
});

test("an etcd of the user's own choice does not jump to its next minor", async () => {
  const etcd = (imageTag: string) => ({ kubeadm: { cluster: { etcd: { local: { imageTag } } } } });
  const stack = await runningStack(at("1.36.1", etcd("3.6.8-0")));
  await expectStopped(stack, at("1.37.3", etcd("3.7.0-0")), "imageTag to 3.6.11-0 first");
});

test("a node that would be left too far behind cannot leave in the same edit", async () => {
  const stack = await runningStack(at("1.34.3"));
  const without = (name: string) =>
    withNodes(
      at("1.37.3"),
      NODES.filter((each) => each !== name),
    );
  expect((await stack.preview(without("cp3"))).error).toContain("cp3 would run a version too old for 1.37.3");
  expect((await stack.preview(without("w2"))).error).toBeUndefined();
});

test("k3s with embedded etcd comes to 1.34 only from a late 1.33", async () => {
  const k3s = (version: string) => edited(fileOnHosts("k3s"), { k3s: { version } });
  await expectStopped(await runningStack(k3s("v1.33.1+k3s1")), k3s("v1.34.3+k3s1"), "Go to v1.33.7+k3s3");
});

test("only APIs that are gone by the target count", () => {
  const metrics = deprecated("soon", "1.37") + deprecated("later", "1.40") + deprecated("never", "");
  expect(removedApis(metrics, "1.37.3")).toEqual([expect.stringContaining("uses soon")]);
});

test("a question holds no flag's value, and an answer that is not understood is no yes", () => {
  const extraArgs = [
    { name: "token", value: "hush" },
    { name: "feature-gates", value: "A=true, B = false" },
  ];
  const questions = [...questionsAbout({ kubeadm: { cluster: { apiServer: { extraArgs } } } } as never)];
  expect(questions.map(({ argument }) => argument)).toEqual([
    "--token=",
    "--feature-gates=A=true",
    "--feature-gates=B=false",
  ]);
  expect(verdictOn(questions[0], "Kubernetes v1.37.3", "1.37.3")).toBeUndefined();
  expect(verdictOn(questions[0], "exec format error", "1.37.3")).toContain("could not be asked");
});
