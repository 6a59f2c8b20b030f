import fc from "fast-check";
import { reportMarkdown } from "../../model/report/markdown";
import { isDestructive, readPreview } from "../../model/report/preview";
import { expectGolden } from "../support/golden";
import { SEEDED } from "../support/settings";

const step = (op: string, kind: string, before?: object, after?: object) => ({
  ...{
    op,
    urn: `urn:pulumi:prod::kubestead::kubestead:index:Cluster$pulumi-nodejs:dynamic/kubestead:${kind}::cluster`,
  },
  ...{ oldState: { inputs: before }, newState: { inputs: after } },
});
const member = (name: string) => ({ machine: { name, ssh: { password: "hunter2" } }, controlPlane: false });
const stack = (nodes: object[]) => ({
  op: "same",
  urn: "urn:pulumi:prod::kubestead::pulumi:pulumi:Stack::s",
  oldState: { outputs: { nodes } },
});
const preview = (steps: object[], diagnostics = []) =>
  readPreview(JSON.stringify({ steps, diagnostics, changeSummary: { update: 1, same: 9 } }));
const vm = (volume: string) => ({ name: "w2", hardware: { disks: [{ volume }] } });

test("the comment", () => {
  const steps = [
    stack(["cp1", "w1", "w2"].map((name) => ({ name, role: name === "cp1" ? "control-plane" : "worker" }))),
    step("update", "ClusterInit", { spec: { version: "1.33.4" } }, { spec: { version: "1.34.3" } }),
    step("create", "Member", undefined, member("w3")),
    step("delete", "Member", member("w1")),
    step("update", "LibvirtDomain", vm("w2.qcow2"), vm("w2-1.qcow2")),
    step("delete", "LibvirtDisk", { volume: "w2.qcow2" }),
  ];
  expectGolden("report.md", reportMarkdown(preview(steps, [{ message: "policy budget: too large.\n" }])));
});

test("only removals and losses are destructive", () => {
  const steps = [
    step("create", "Member", undefined, member("w")),
    step("delete", "Member", member("w")),
    step("replace", "LibvirtDisk", {}, {}),
  ];
  expect(steps.map((each) => isDestructive(preview([each])))).toEqual([false, true, true]);
});

test("it fits GitHub's limit at 1,000 nodes with the longest names and messages", () => {
  const names = Array.from({ length: 1000 }, (_, n) => `${n}`.padEnd(300, "<"));
  const steps = names.flatMap((name, n) => [
    step(n % 2 ? "create" : "delete", "Member", member(name), member(name)),
    step("delete", "LibvirtDisk", { volume: name.repeat(9) }),
  ]);
  const diagnostics = names.flatMap((name) =>
    ["note: ", "policy "].map((start) => ({ severity: "error", message: start + name.repeat(9) })),
  );
  expect(reportMarkdown(preview(steps, diagnostics)).length).toBeLessThan(65_536);
});

test("users' text stays text", () => {
  const text = fc.string({
    unit: fc.constantFrom("`", "```", "\n", "\r", "@all", "<img>", '"]', "[x](y)", "a", "\u202e", "-->"),
    minLength: 1,
  });
  const shape = (name: string) =>
    reportMarkdown(preview([step("delete", "Member", member(name))], [{ severity: "error", message: name }]))
      .replace(/\["(?:[\w .:-]|#\d+;)*"\]/g, "BOX")
      .replace(/`[^`\n]+`/g, "CODE");
  fc.assert(
    fc.property(text, (name) => void expect(shape(name)).toBe(shape("a"))),
    SEEDED,
  );
});

test.each([
  ["", "it is empty"],
  ["Previewing update", "it is not JSON"],
  ["[]", "not the output of"],
])("%j is refused", (text, cause) => {
  expect(() => readPreview(text)).toThrow(cause);
});
