import fc from "fast-check";
import { clusterSchema } from "../../model/config/cluster";
import { isTree, mapValues } from "../../model/objects";
import { appliesTo } from "../../model/plan/aspects";
import { type Cost, costsOf, FIXED_COSTS } from "../../model/plan/costs";
import { HUSH, SETTING_EDITS, type SettingEdit, withValues } from "../support/setting-edits";
import { problemsOf, SEEDED } from "../support/settings";
import {
  type Distribution,
  disown,
  edited,
  expectConverged,
  fileOnHosts,
  fileOnLibvirt,
  NODES,
  runningStack,
} from "../support/simulated-clusters";
import type { SimulatedStack } from "../support/simulated-stack";
import { judgeEdit, secretsIn, type Verdict } from "../support/simulated-truth";

/** The `faults` suite tries every edit on every kind of cluster, and ten times as many random ones. */
const IS_FULL = process.env.FAULT_STRIDE === "1";
const TIME_LIMIT_MS = 3_600_000;

const DISTRIBUTIONS: Distribution[] = ["kubeadm", "k3s", "microk8s"];
/** The simulation has no cloud, bundle or `random` plugin, and no etcd as a service, so the costs of these are stated but not tried. */
const NOT_SIMULATED =
  /^(openstack|magnum|openshift|offline|passwords)\.|moveEtcdToPods|^sources\.(node|pulumi|plugins|helm)$|^pools\.\*\.(flavor|zones|antiAffinity|volumeType)$/;

function* settingsIn({ def }, path: string[] = []): Generator<string> {
  const inner = def.innerType ?? def.in;
  const item = def.element ?? def.valueType;
  if (inner) return yield* settingsIn(inner, path);
  if (def.type === "object") {
    for (const [key, field] of Object.entries(def.shape)) yield* settingsIn(field as never, [...path, key]);
    return;
  }
  // A list or map of plain values is one setting.
  const below = item ? [...settingsIn(item, [...path, "*"])].filter((setting) => !setting.endsWith("*")) : [];
  yield* below.length > 0 ? below : [path.join(".")];
}

const SETTINGS = [...settingsIn(clusterSchema)];

interface World {
  kind: Distribution | "libvirt" | "existing";
  isAdopted: boolean;
  hasSecrets: boolean;
  controlPlanes?: number;
}

const distributionOf = ({ kind }: World): Distribution => DISTRIBUTIONS.find((each) => each === kind) ?? "kubeadm";
const titleOf = ({ kind, isAdopted, hasSecrets, controlPlanes = 3 }: World) =>
  `${kind}${isAdopted ? ", adopted" : ""}${hasSecrets ? ", with secrets" : ""}, ${controlPlanes} control planes`;

function kindsFor({ setting, only }: SettingEdit): World["kind"][] {
  if (only !== undefined) return only;
  const [section] = setting.split(".");
  const own = {
    kubernetes: "kubeadm",
    k3s: "k3s",
    microk8s: "microk8s",
    existing: "existing",
    libvirt: "libvirt",
    pools: "libvirt",
  };
  if (section in own) return [own[section]];
  return section === "hosts" ? DISTRIBUTIONS : [...DISTRIBUTIONS, "libvirt"];
}

const worldsOf = (kind: World["kind"]): World[] =>
  (DISTRIBUTIONS.includes(kind as Distribution) ? [false, true] : [false]).flatMap((isAdopted) =>
    [false, true].map((hasSecrets) => ({ kind, isAdopted, hasSecrets })),
  );

function encrypted(value) {
  if (Array.isArray(value)) return value.map(encrypted);
  if (isTree(value)) return mapValues(value, encrypted);
  return typeof value === "string" && value.includes(HUSH) ? { secure: value } : value;
}

/** The stack file before and after the edits, and the one that others built the cluster from. */
function filesFor(world: World, edits: SettingEdit[]) {
  const { kind, isAdopted, hasSecrets, controlPlanes = 3 } = world;
  const names = NODES.filter((name) => !name.startsWith("cp") || Number(name.slice(2)) <= controlPlanes);
  const plain = kind === "libvirt" ? fileOnLibvirt(controlPlanes) : fileOnHosts(distributionOf(world), names);
  const built = withValues(plain, Object.assign({}, ...edits.map(({ given }) => given)));
  const password = kind === "libvirt" ? "libvirt.cloudInit.password" : "hosts.ssh.password";
  const before = withValues(built, {
    ...(hasSecrets && { [password]: "hush-first-password" }),
    ...(isAdopted && kind === "kubeadm" && { "kubernetes.adopt": true }),
    ...(kind === "existing" && { kubernetes: undefined, existing: { kubeconfigFile: "kubeconfig.yaml" } }),
  });
  const after = edits.reduce((file, { sets }) => withValues(file, sets), before);
  const written = (file) => (hasSecrets ? encrypted(file) : file);
  return {
    builtFrom: isAdopted || kind === "existing" ? built : undefined,
    before: written(before),
    after: written(after),
    problems: [...problemsOf(before), ...problemsOf(after)],
  };
}

const filesOnHosts = ({ cluster }: SimulatedStack) =>
  JSON.stringify([...cluster.hosts.values()].map(({ system }) => [...system.files].sort()));

async function tryEdits(world: World, edits: SettingEdit[]) {
  const { builtFrom, before, after } = filesFor(world, edits);
  const stack = await runningStack(before, builtFrom);
  // The last worker alone has updates, so that patching has both kinds of node.
  [...stack.cluster.hosts.values()].at(-1).system.updates = 1;
  const oldFiles = filesOnHosts(stack);
  const verdict = await judgeEdit(stack, after, { secrets: secretsIn([before, after]) });
  return { stack, after, verdict, hasWrittenFiles: filesOnHosts(stack) !== oldFiles };
}

/** Whether what happened is what the cost says. */
function isAsStated(cost: Cost, verdict: Verdict, hasWrittenFiles: boolean): boolean {
  const { refusal, announced, suffered, evictions } = verdict;
  if (cost === "refused" || refusal !== undefined) return cost === "refused" && refusal !== undefined;
  const losses = Object.values(suffered);
  const allLose = (loss: string) => losses.length > 0 && losses.every((each) => each === loss);
  const isHarmless = losses.length === 0 && Object.keys(announced).length === 0;
  if (typeof cost !== "string") {
    const { loss } = cost;
    const nodes = NODES.filter((node) =>
      cost.on === "each" ? node === "w2" : appliesTo(cost, { node, controlPlane: node.startsWith("cp") }),
    );
    return loss === "nothing" ? isHarmless : Object.values(announced).join() === nodes.map(() => loss).join();
  }
  if (cost === "members") return losses.every((loss) => loss === "membership");
  if (cost === "patches" || cost === "restartsVm") return allLose("pods");
  if (cost === "rebuildsVm") return allLose("disk");
  if (cost === "newNodes") return isHarmless && !hasWrittenFiles;
  return isHarmless && evictions.length > 0 === (cost === "evicts");
}

test("every setting of the schema has a stated cost, and no other has", () => {
  const hasCost = (setting: string) => DISTRIBUTIONS.some((each) => costsOf(setting, each).length > 0);
  expect(SETTINGS.filter((setting) => !hasCost(setting))).toEqual([]);
  expect(
    Object.values(FIXED_COSTS)
      .flat()
      .filter((setting) => !SETTINGS.includes(setting)),
  ).toEqual([]);
});

test("every setting that the simulation can run has an edit for each of its costs", () => {
  const untried = SETTINGS.filter((setting) => !NOT_SIMULATED.test(setting)).flatMap((setting) => {
    const edits = SETTING_EDITS.filter((edit) => edit.setting === setting);
    if (edits.length === 0) return [setting];
    const costs = costsOf(setting, distributionOf({ kind: kindsFor(edits[0])[0] } as World));
    const tried = edits.map(({ cost }) => cost ?? costs[0]);
    return costs.filter((cost) => !tried.includes(cost)).map((cost) => `${setting}: ${JSON.stringify(cost)}`);
  });
  expect(untried).toEqual([]);
  expect(SETTING_EDITS.filter(({ setting }) => !SETTINGS.includes(setting))).toEqual([]);
});

test.each([...new Set(SETTING_EDITS.map(({ setting }) => setting.split(".")[0]))])(
  "each edit of %s costs what is stated, and what its preview says",
  async (section) => {
    const failures: string[] = [];
    for (const [index, edit] of SETTING_EDITS.entries()) {
      if (edit.setting.split(".")[0] !== section) continue;
      // A kind of cluster that has no use for a setting refuses the stack file.
      const all = kindsFor(edit)
        .flatMap(worldsOf)
        .filter((world) => filesFor(world, [edit]).problems.length === 0);
      if (all.length === 0)
        failures.push(`${edit.setting}: ${filesFor(worldsOf(kindsFor(edit)[0])[0], [edit]).problems}`);
      for (const world of all.filter((_world, at) => IS_FULL || at === index % all.length)) {
        const costs = costsOf(edit.setting, distributionOf(world));
        const cost = edit.cost ?? costs[0];
        const { verdict, hasWrittenFiles } = await tryEdits(world, [edit]);
        const problems = [...verdict.lies];
        const isOnlyWarned = edit.dependsOnRuntime && world.isAdopted && world.kind === "kubeadm";
        const judged = isOnlyWarned ? { ...verdict, announced: {} } : verdict;
        if (!costs.includes(cost) || !isAsStated(cost, judged, hasWrittenFiles))
          problems.push(
            `its cost is not ${cost?.["name"] ?? cost}: ${JSON.stringify({ ...verdict, lies: undefined, hasWrittenFiles })}`,
          );
        if (problems.length > 0)
          failures.push(`${JSON.stringify(edit.sets)} on ${titleOf(world)}: ${problems.join("; ")}`);
      }
    }
    expect(failures.join("\n")).toBe("");
  },
  TIME_LIMIT_MS,
);

describe.each([...DISTRIBUTIONS, "libvirt"] as const)("random edits on %s", (kind) => {
  const isForKubeadmOnVms = ({ setting }: SettingEdit) => /^kubernetes\.(?!endpoint|adopt)/.test(setting);
  const possible = SETTING_EDITS.filter(
    (edit) => kindsFor(edit).includes(kind) || (kind === "libvirt" && isForKubeadmOnVms(edit)),
  );
  const costOf = (edit: SettingEdit) => edit.cost ?? costsOf(edit.setting, distributionOf({ kind } as World))[0];
  const disruptive = possible.filter(
    (edit) => !["free", "newNodes", "notNodes", "refused"].includes(costOf(edit) as string),
  );
  const section = kind === "k3s" || kind === "microk8s" ? kind : "kubernetes";
  const consent = fc
    .boolean()
    .map((allows) => ({ setting: "", sets: {}, given: { [`${section}.allowApiDowntime`]: allows } }));
  const anyEdit = fc.oneof(fc.constantFrom(...possible), fc.constantFrom(...disruptive));
  const scenarios = fc
    .record({
      world: fc.constantFrom(
        ...[3, 3, 2, 1].flatMap((controlPlanes) => worldsOf(kind).map((world) => ({ ...world, controlPlanes }))),
      ),
      edits: fc
        .tuple(consent, fc.uniqueArray(anyEdit, { minLength: 2, maxLength: 5 }))
        .map(([first, others]) => [first, ...others]),
    })
    .filter(({ world, edits }) => filesFor(world, edits).problems.length === 0)
    // That key is w2's, and is pinned for whichever node comes last.
    .filter(
      ({ edits }) =>
        !edits.some(({ setting }) => setting.endsWith("ssh.hostKey")) ||
        !edits.some(({ sets }) => "hosts.nodes" in sets),
    );
  const asIfNew = (file) => (file.kubernetes ? edited(file, { kubernetes: { adopt: false } }) : file);
  /** An adopted cluster keeps its own config.toml. */
  const excusedIn = ({ isAdopted }: World) =>
    isAdopted && kind === "kubeadm" ? [...NODES, "w3", "cp4"].map((name) => `${name}'s containerd`) : [];

  test(
    "do what their preview says",
    async () => {
      let applied = 0;
      const property = fc.asyncProperty(fc.noBias(scenarios), async ({ world, edits }) => {
        const { stack, after, verdict } = await tryEdits(world, edits);
        expect(verdict.lies).toEqual([]);
        if (verdict.refusal !== undefined) return;
        applied += 1;
        await expectConverged(stack, asIfNew(after), "", excusedIn(world));
      });
      const numRuns = IS_FULL ? 200 : 16;
      await fc.assert(property, { ...SEEDED, numRuns });
      expect(applied).toBeGreaterThan(numRuns / 4);
    },
    TIME_LIMIT_MS,
  );

  test(
    "that are killed, and then finished or taken back, do no more than the next preview says",
    async () => {
      const isIrreversible = ({ setting }: SettingEdit) =>
        /version|channel|encryptSecrets|localProxy|hardening|rebuild|[dD]isk/.test(setting);
      const property = fc.asyncProperty(
        fc.noBias(scenarios),
        fc.noBias(fc.nat(99)),
        fc.boolean(),
        async ({ world, edits }, percent, takesBack) => {
          const { builtFrom, before, after } = filesFor(world, edits);
          const stack = await runningStack(before, builtFrom);
          fc.pre((await stack.preview(after)).error === undefined);
          const { steps } = await stack.clone().up(after);
          fc.pre(steps.length > 0);
          await stack.up(after, {
            fault: { at: 1 + Math.floor((steps.length * percent) / 100), kind: "killed after" },
          });

          const next = takesBack && !edits.some(isIrreversible) ? before : after;
          const { refusal, lies } = await judgeEdit(stack, next, {
            secrets: secretsIn([before, after]),
            isResumed: true,
          });
          expect([refusal, lies]).toEqual([undefined, []]);
          await expectConverged(stack, asIfNew(next), "", excusedIn(world));
        },
      );
      await fc.assert(property, { ...SEEDED, numRuns: IS_FULL ? 100 : 6 });
    },
    TIME_LIMIT_MS,
  );
});

test.each(DISTRIBUTIONS)("adopting a cluster of %s costs its nodes nothing", async (distribution) => {
  const file = fileOnHosts(distribution);
  const stack = await runningStack(file);
  disown(stack);
  const verdict = await judgeEdit(
    stack,
    distribution === "kubeadm" ? edited(file, { kubernetes: { adopt: true } }) : file,
  );
  expect([verdict.refusal, verdict.suffered, verdict.lies]).toEqual([undefined, {}, []]);
});

describe("edits whose preview was once wrong", () => {
  const all = (loss: string) => Object.fromEntries(NODES.map((name) => [name, loss]));
  const servers = { cp1: "services", cp2: "services", cp3: "services" };
  const kubeadm = fileOnHosts("kubeadm");
  const k3s = fileOnHosts("k3s");
  const adopted = edited(kubeadm, { kubernetes: { adopt: true } });
  const secret = { hosts: { ssh: { password: { secure: "hush-password" } } } };
  const mirror = { sources: { registries: { "quay.io": "https://cache.example.test" } } };
  const authority = "-----BEGIN CERTIFICATE-----\nQkI=\n-----END CERTIFICATE-----";

  test.each([
    ["a sysctl on an adopted cluster", adopted, { kubernetes: { sysctls: { "fs.file-max": "9" } } }, {}],
    ["a time server on an adopted cluster", adopted, { sources: { ntp: ["time.example.test"] } }, {}],
    ["the first secret in a stack file", kubeadm, secret, {}],
    ["a setting for joins", kubeadm, { kubernetes: { kubeadm: { join: { skipPhases: ["preflight"] } } } }, {}],
    ["another installer for k3s", k3s, { k3s: { installer: "https://cache.example.test/install.sh" } }, {}],
    ["a proxy", kubeadm, { sources: { proxy: { url: "http://gateway.example.test:8080" } } }, all("services")],
    ["a private CA", kubeadm, { sources: { caCertificate: authority } }, all("services")],
    ["a mirror on k3s", k3s, mirror, all("services")],
    // Its containerd reads the mirrors at each pull.
    ["a mirror on MicroK8s", fileOnHosts("microk8s"), mirror, {}],
    [
      "a setting of k3s's servers beside a secret",
      edited(k3s, secret),
      { k3s: { server: { disable: ["servicelb"] } } },
      servers,
    ],
    [
      "a setting of the kubelet beside a secret",
      edited(kubeadm, secret),
      { kubernetes: { kubelet: { maxPods: 150 } } },
      all("pods"),
    ],
    [
      "a patch of the kubelet's settings",
      kubeadm,
      { kubernetes: { kubeadm: { patches: { "kubeletconfiguration.yaml": { maxPods: 150 } } } } },
      all("pods"),
    ],
  ])("%s", async (_title, before, edit, losses) => {
    const stack = await runningStack(before, before === adopted ? kubeadm : undefined);
    const verdict = await judgeEdit(stack, edited(before, edit));
    expect(verdict).toEqual({ announced: losses, suffered: losses, evictions: [], lies: [] });
  });

  test("a taint that evicts every worker's pods", async () => {
    const taints = [{ key: "repair", effect: "NoExecute" }];
    const after = withValues(kubeadm, { "hosts.nodes.3.taints": taints, "hosts.nodes.4.taints": taints });
    const verdict = await judgeEdit(await runningStack(kubeadm), after);
    expect(verdict).toMatchObject({ evictions: ["w1 repair:NoExecute", "w2 repair:NoExecute"], lies: [] });
  });

  test("an upgrade of k3s's only server needs consent at preview", async () => {
    const alone = fileOnHosts("k3s", ["cp1", "w1"]);
    const { refusal } = await judgeEdit(await runningStack(alone), edited(alone, { k3s: { version: "v1.34.3+k3s1" } }));
    expect(refusal).toContain("k3s.allowApiDowntime");
  });

  test("the move to a proxy on each node cannot be undone, and says so", async () => {
    const after = edited(kubeadm, { kubernetes: { endpoint: { localProxy: {} } } });
    const { printed } = await (await runningStack(kubeadm)).preview(after);
    expect(printed.join()).toContain("kubernetes.endpoint.localProxy cannot be taken out again");
  });

  test("an upgrade of k3s in which one of three servers leaves", async () => {
    const after = edited(fileOnHosts("k3s", NODES.slice(1)), { name: "other", k3s: { version: "v1.34.3+k3s1" } });
    const { refusal, lies } = await judgeEdit(await runningStack(k3s), after);
    expect([refusal, lies]).toEqual([undefined, []]);
  });

  test("an upgrade in which a control plane is replaced", async () => {
    const after = edited(fileOnHosts("kubeadm", [...NODES.slice(1), "cp4"]), { kubernetes: { version: "1.34.3" } });
    expect((await judgeEdit(await runningStack(kubeadm), after)).refusal).toContain("cp1 would run a version too old");
  });

  test("an upgrade in which VMs are rebuilt", async () => {
    const after = edited(fileOnLibvirt(), { kubernetes: { version: "1.34.3" }, pools: { worker: { rebuild: 1 } } });
    expect((await judgeEdit(await runningStack(fileOnLibvirt()), after)).refusal).toContain("rebuild it in the next");
  });

  test("a taint that a killed run has lifted, and that is put back", async () => {
    const tainted = withValues(kubeadm, { "hosts.nodes.4.taints": [{ key: "repair", effect: "NoExecute" }] });
    const stack = await runningStack(tainted);
    await stack.up(kubeadm, { fault: { at: /PATCH .*nodes\/w2/, kind: "killed after" } });
    const verdict = await judgeEdit(stack, tainted, { isResumed: true });
    expect(verdict).toMatchObject({ evictions: ["w2 repair:NoExecute"], lies: [] });
  });

  test("a restart of the only control plane's VM that is killed while it boots, and taken back", async () => {
    const before = edited(fileOnLibvirt(1), { kubernetes: { allowApiDowntime: true } });
    const stack = await runningStack(before);
    const larger = edited(before, { pools: { control: { cpus: 4 } } });
    expect((await stack.up(larger, { fault: { at: /virsh start/, kind: "killed after" } })).error).toBe("killed");
    const { refusal, lies } = await judgeEdit(stack, before, { isResumed: true });
    expect([refusal, lies]).toEqual([undefined, []]);
  });

  test("the removal of a node whose name looks like a token", async () => {
    const name = "node01.datacenterlondon.example.test";
    const before = withValues(kubeadm, { "hosts.nodes.*.name": name });
    const verdict = await judgeEdit(await runningStack(before), fileOnHosts("kubeadm", NODES.slice(0, -1)));
    expect(verdict).toMatchObject({ announced: { [name]: "membership" }, lies: [] });
  });
});
