import fc from "fast-check";
import { announcement } from "../../model/plan/announcement";
import { LOSSES, type Plan, STAGES, type Step } from "../../model/plan/plan";
import { redact } from "../../model/redact";
import { reportMarkdown } from "../../model/report/markdown";
import { failureOf, isDestructive, readPreview } from "../../model/report/preview";
import { expectGolden } from "../support/golden";
import { SEEDED } from "../support/settings";

const PREFIX = "urn:pulumi:prod::kubestead::";
const step = (op: string, kind: string, before?: object, after?: object) => ({
  op,
  urn: `${PREFIX}kubestead:index:Cluster$pulumi-nodejs:dynamic/kubestead:${kind}::cluster`,
  oldState: before && { inputs: before },
  newState: after && { inputs: after },
});
const member = (name: string, address = "10.0.0.1") => ({
  machine: { name, address, ssh: { password: "hunter2" } },
  controlPlane: false,
});
const stack = (names: string[]) => ({
  op: "same",
  urn: `${PREFIX}pulumi:pulumi:Stack::s`,
  oldState: { outputs: { nodes: names.map((name) => ({ name, role: name.startsWith("cp") ? "both" : "worker" })) } },
});
const planned = (node: string, changes: Partial<Step> = {}): Step => ({
  node,
  controlPlane: node.startsWith("cp"),
  stage: "settings",
  loss: "pods",
  effect: "it is upgraded",
  why: ["kubernetes.version"],
  certain: true,
  ...changes,
});
const printed = (plan: Partial<Plan>) => ({ message: `${announcement({ steps: [], ...plan }).join("\n")}\n` });
const preview = (steps: object[], diagnostics: object[] = []) =>
  readPreview(JSON.stringify({ steps, diagnostics, changeSummary: { update: 1, same: 9 } }));
const reportOf = (...plans: Partial<Plan>[]) => reportMarkdown(preview([], plans.map(printed)));

test("the comment", () => {
  const steps = [
    stack(["cp1", "w1", "w2", "w4", "w5", "w6"]),
    step("update", "ClusterInit", { spec: { version: "1.33.4" } }, { spec: { version: "1.34.3" } }),
    step("delete", "Member", member("w1")),
    step("delete", "LibvirtDisk", { volume: "w2.qcow2" }),
  ];
  const diagnostics = [
    printed({ settings: [{ setting: "kubernetes.version", from: "1.33.4", to: "1.34.3" }] }),
    printed({
      steps: [planned("w5", { stage: "members", loss: "nothing", effect: "it is tainted", why: ["taints"] })],
      joining: [{ node: "w3", controlPlane: false }],
      evictions: [{ node: "w5", taint: "gpu:NoExecute" }],
    }),
    printed({
      steps: [planned("cp1", { stopsApi: true }), planned("w4", { certain: false })],
      irreversible: ["Kubernetes cannot be downgraded."],
      notes: ["A backup is made first."],
    }),
    printed({ steps: [planned("w2", { stage: "machines", loss: "disk", effect: "it is rebuilt", why: ["rebuild"] })] }),
    { message: "policy budget: too large.\n" },
  ];
  expectGolden("report.md", reportMarkdown(preview(steps, diagnostics)));
});

describe("nodes", () => {
  test("keep the order of their roll", () => {
    expect(reportOf({ steps: ["cp2", "cp1", "w9", "w1"].map((node) => planned(node)) })).toMatch(
      /Restarted in turn \(4\): `cp2`, `cp1`, `w9`, `w1`\n[^]*1\. `cp2`, `cp1` will be drained: .*\n2\. `w9`, `w1` will/,
    );
  });

  test("of separate resources are listed together, whichever printed first", () => {
    const plans = ["w10", "w2", "cp1"].map((node) => ({ steps: [planned(node, { stage: "machines" })] }));
    expect(reportOf(...plans)).toContain("`cp1`, `w2`, `w10` will be drained, in no fixed order");
    expect(reportOf(...plans.toReversed(), ...plans)).toBe(reportOf(...plans));
  });

  test("that lose nothing are not restarted", () => {
    const report = reportOf({ steps: [planned("w1", { loss: "nothing" })] });
    expect(report).toContain("Changed in place (1): `w1`");
    expect(report).not.toMatch(/restart|API/i);
  });

  test("that join are listed so, and keep the step that may come with it", () => {
    const report = reportOf({
      steps: [planned("w1", { certain: false })],
      joining: [{ node: "w1", controlPlane: false }],
    });
    expect(report).toMatch(/Joining \(1\): `w1`\n[^]*`w1` may be drained/);
    expect(report).not.toContain("Restarted");
  });

  test("that a plan removes are listed once", () => {
    const plan = printed({ steps: [planned("w1", { stage: "removals", loss: "membership" })] });
    expect(preview([step("delete", "Member", member("w1"))], [plan]).actions).toHaveLength(1);
  });

  test("all leave with their cluster", () => {
    const nodes = { cp1: { controlPlane: true }, w1: { controlPlane: false } };
    expect(reportMarkdown(preview([step("delete", "Members", { nodes })]))).toContain("(2): `cp1`, `w1`");
  });

  test("are not named for changed inputs or bookkeeping", () => {
    const steps = [
      stack(["cp1", "w1"]),
      ...["Intent", "Rollout", "Settings"].map((kind) => step("create", kind, undefined, {})),
      step("create", "Members", undefined, { nodes: { w1: { controlPlane: false } } }),
      step("delete", "Member", member("w1")),
      step("update", "ClusterInit", { spec: { kubelet: { maxPods: 1 } } }, { spec: { kubelet: "[secret]" } }),
    ];
    expect(reportMarkdown(preview(steps))).toBe("### `prod`: changes\n\nResources: 1 to update.");
  });
});

test("it says whether the API will be away", () => {
  expect(reportOf({ steps: [planned("cp1")] })).toContain("The API stays up.");
  expect(reportOf({ steps: [planned("cp1", { stopsApi: true, certain: false })] })).toContain("The API may be away");
});

test("only removals, wiped disks and deleted data are destructive", () => {
  const steps = [
    step("create", "Member", undefined, member("w")),
    step("delete", "Member", member("w")),
    step("replace", "LibvirtDisk", {}, {}),
  ];
  expect(steps.map((each) => isDestructive(preview([each])))).toEqual([false, true, true]);
  const destructive = LOSSES.filter((loss) =>
    isDestructive(preview([], [printed({ steps: [planned("w", { loss, certain: false })] })])),
  );
  expect(destructive).toEqual(["disk", "membership"]);
});

describe("a plan's line", () => {
  const line = announcement({ steps: [planned("w1")] }).at(-1);

  test.each([
    [line.replace("/1", "/2"), "from a newer kubestead"],
    [line.slice(0, -9), "damaged (it is not JSON)"],
    ["kubestead-plan/1", "damaged (it is cut short)"],
    [line.replace('"pods"', '"[secret]"'), "damaged (steps[0].loss is not valid)"],
    [line.replace('"steps"', '"wipes":["w1"],"steps"'), "damaged (its outline is not valid)"],
  ])("%s is refused", (message, cause) => {
    expect(() => preview([], [{ message }])).toThrow(cause);
  });

  test("is read although a secret of the stack is the word that starts it", () => {
    expect(preview([], [{ message: line.replace("kubestead", "[secret]") }]).actions).toHaveLength(1);
  });
});

test("a host that a refresh could not ask is named, and fails the report", () => {
  const diagnostics = [{ message: "unchecked: w1: no route to host\nunchecked: w1: no route to host\n" }];
  const found = readPreview(JSON.stringify({ steps: [stack(["w1"])], diagnostics, changeSummary: { same: 9 } }));
  expect(reportMarkdown(found)).toBe(
    "### `prod`: not everything could be checked\n\n**Could not be checked**\n\n- `w1: no route to host`",
  );
  expect(failureOf(found)).toContain("could not ask");
});

describe("a host that is deleted and created", () => {
  const node = (op: string, name: string, address: string) => {
    const parent = `${PREFIX}kubestead:kubernetes:KubeadmCluster::${name}`;
    const state = op === "create" ? "newState" : "oldState";
    const urn = `${PREFIX}kubestead:kubernetes:KubeadmCluster$pulumi-nodejs:dynamic/kubestead:Preflight::${name}`;
    return [
      { op, urn: parent, [state]: {} },
      { op, urn, [state]: { parent, inputs: { hosts: { w1: member("w1", address).machine } } } },
    ];
  };

  test.each(["10.0.0.1", "04da6b54-80e4-46f7-96ec-b56ff0331ba9"])(
    "at %s fails the report, with the alias",
    (address) => {
      const found = preview([...node("create", "new", address), ...node("delete", "old", "10.0.0.1")]);
      expect(failureOf(found)).toContain("Add the aliases");
      expect(reportMarkdown(found)).toContain(
        `Give \`new\` the option \`aliases: ["${PREFIX}kubestead:kubernetes:KubeadmCluster::old"]\``,
      );
    },
  );

  test("is not another host of the same name, or one that a refresh found gone", () => {
    const deleted = node("delete", "old", "10.0.0.1");
    expect(failureOf(preview([...deleted, ...node("create", "new", "10.0.0.2")]))).toBeUndefined();
    expect(failureOf(preview([...deleted, ...node("create", "old", "10.0.0.1")]))).toBeUndefined();
  });
});

describe("redaction", () => {
  test.each([
    "node01.datacenterberlin.example.com",
    "node01.datacenterberlin",
    "k8s-node01.datacenter01west",
    "https://node01.datacenter01west.example.com:6443",
    "a.node01.datacenter01west",
  ])("keeps the host %s", (host) => {
    expect(redact(`${host}: could not reach ${host}.`)).toBe(`${host}: could not reach ${host}.`);
    expect(reportMarkdown(preview([step("delete", "Member", member(host))]))).toContain(`(1): \`${host}\``);
  });

  test.each([
    "kubeadm join --token=TOKEN --v=5",
    'token: "TOKEN"',
    "Authorization: Bearer TOKEN",
    "invalid token TOKEN.",
  ])("hides any token in %s", (text) => {
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z0-9]{6}\.([a-z0-9]{16}|[a-z]{16})$/), (token) => {
        expect(redact(text.replace("TOKEN", token))).toBe(text.replace("TOKEN", "[secret]"));
      }),
      SEEDED,
    );
  });

  test("hides a token that stands alone", () => {
    expect(redact("9a08jv.c0izixklcxtmnze7, abcdef.abcdefabcdefabcd.")).toBe("[secret], [secret].");
  });
});

test.each([24, 1000])("it fits GitHub's limit at %i nodes with the longest names and messages", (count) => {
  const names = Array.from({ length: count }, (_, n) => `${n % 2 ? "cp" : "w"}${n}`.padEnd(300, "\u{1F600}"));
  const steps = names.flatMap((name, n) => [
    step(n % 5 ? "update" : "create", "Member", member(name), member(name)),
    step("delete", "LibvirtDisk", { volume: name.repeat(3) }),
    step("update", "MagnumNodeGroup", {}, { name }),
    step("create", "ClusterInit", undefined, { spec: { version: name } }),
  ]);
  const diagnostics = names.flatMap((name, n) => {
    const long = name.repeat(3);
    const changes = { stage: STAGES[n % 6], loss: LOSSES[n % 5], effect: long, why: [long, name], stopsApi: true };
    return [
      ...["policy ", "unchecked: "].map((start) => ({ severity: "error", message: start + long })),
      printed({
        steps: [planned(name, changes)],
        irreversible: [long],
        evictions: [{ node: name, taint: long }],
        settings: [{ setting: long, from: long, to: long }],
        notes: [long],
      }),
    ];
  });
  expect(reportMarkdown(preview(steps, diagnostics)).length).toBeLessThan(65_536 - 3300);
});

test("users' text stays text", () => {
  const hostile = fc.string({
    unit: fc.constantFrom("`", "```", "\n", "\r", "@all", "<img>", '"]', "[x](y)", "a", "\u202e", "-->"),
    minLength: 1,
  });
  const shape = (text: string) => {
    const plan = printed({
      steps: [planned(text, { effect: text, why: [text], stopsApi: true })],
      irreversible: [text],
      evictions: [{ node: text, taint: text }],
      settings: [{ setting: text, from: text, to: text }],
      notes: [text],
    });
    return reportMarkdown(
      preview([step("delete", "Member", member(text))], [plan, { severity: "error", message: text }]),
    )
      .replace(/\["(?:[\w .:-]|#\d+;)*"\]/g, "BOX")
      .replace(/`[^`\n]+`/g, "CODE");
  };
  fc.assert(
    fc.property(hostile, (text) => void expect(shape(text)).toBe(shape("a"))),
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
