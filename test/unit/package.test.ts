import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { isTree } from "../../model/objects";
import { dependencies } from "../../package.json";
import { expectGolden } from "../support/golden";

const ROOT = path.join(__dirname, "../..");

test("the public exports", () => {
  const code =
    'console.log(JSON.stringify(require("kubestead"), (_, each) => (typeof each === "function" ? 0 : each)))';
  const all = Object.entries(JSON.parse(execFileSync(process.execPath, ["-e", code], { cwd: ROOT, encoding: "utf8" })));
  const names = all.flatMap(([name, each]) =>
    isTree(each) ? Object.keys(each).map((inner) => `${name}.${inner}`) : name,
  );
  expectGolden("exports.txt", `${names.sort().join("\n")}\n`);

  const examples = fs
    .readdirSync(path.join(ROOT, "examples"), { recursive: true })
    .filter((file) => `${file}`.endsWith(".ts"));
  const programs = examples.map((file) => fs.readFileSync(path.join(ROOT, "examples", `${file}`), "utf8")).join();
  expect(names.filter((name) => !new RegExp(`new (kubestead\\.)?${name}\\(`).test(programs))).toEqual([
    "ClusterNode",
    "libvirt.macAddress",
  ]);
});

test("Pulumi's packages are peers", () =>
  expect(Object.keys(dependencies).filter((name) => name.startsWith("@pulumi"))).toEqual([]));

const TYPED_OUTPUTS = `
import * as pulumi from "@pulumi/pulumi";
import { Cluster } from "kubestead";
const hosts = { ssh: { password: pulumi.secret("x") }, nodes: [{ name: "a", address: pulumi.output("10.0.0.1") }] };
const built = new Cluster("a", { settings: { name: "a", kubernetes: { version: "1.37.3" }, hosts } });
export const kubeconfig: pulumi.Output<string> = built.kubeconfig;
// @ts-expect-error Only VMs have one.
export const key: pulumi.Output<string> = built.sshPrivateKey;
// @ts-expect-error The preview depends on it.
new Cluster("b", { settings: { name: "b", kubernetes: { version: pulumi.output("1.37.3") } } });
new Cluster("c", { settings: new pulumi.Config().requireObject("cluster") });`;

test("the published types compile with only Pulumi's SDK, and describe each setting", () => {
  execFileSync(process.execPath, ["scripts/bundle-types.js"], { cwd: ROOT });
  const types = fs.readFileSync(path.join(ROOT, "entry/library.d.ts"), "utf8");
  expect(types).toMatch(/Control planes go singly. \*\/\s+maxUnavailable\?: number \| string;/);

  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  for (const folder of ["kubestead", "@pulumi", "@types"])
    fs.mkdirSync(path.join(cwd, "node_modules", folder), { recursive: true });
  for (const name of ["@pulumi/pulumi", "@types/node"])
    fs.symlinkSync(path.join(ROOT, "node_modules", name), path.join(cwd, "node_modules", name));
  fs.writeFileSync(path.join(cwd, "node_modules/kubestead/index.d.ts"), types);
  fs.writeFileSync(path.join(cwd, "outputs.ts"), TYPED_OUTPUTS);
  fs.writeFileSync(
    path.join(cwd, "manual.ts"),
    /```ts\n([^]*?)```/.exec(fs.readFileSync(path.join(ROOT, "docs/components.md"), "utf8"))[1],
  );
  const tsc = [
    require.resolve("typescript/bin/tsc"),
    ..."--noEmit --strict --target es2020 --module commonjs".split(" "),
  ];
  const { stdout } = spawnSync(process.execPath, [...tsc, "manual.ts", "outputs.ts"], { cwd, encoding: "utf8" });
  fs.rmSync(cwd, { recursive: true });
  expect(stdout).toBe("");
}, 180_000);

describe("init", () => {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  const kubestead = (...args: string[]) =>
    spawnSync(process.execPath, [path.join(ROOT, "entry/cli.js"), ...args], { cwd, encoding: "utf8" });
  afterAll(() => fs.rmSync(cwd, { recursive: true }));

  test.each(["hosts", "libvirt", "openstack", "air-gap", "k3s", "microk8s", "existing", "magnum", "openshift"])(
    "writes a valid file for %s",
    (target) => {
      kubestead("init", target, "--stack", target);
      expect(JSON.parse(kubestead("check", `Pulumi.${target}.yaml`, "--json").stdout).name).toBe(target);
    },
  );

  test("makes an empty folder a whole project, and keeps the files that are there", () => {
    const empty = fs.mkdtempSync(path.join(cwd, "empty-"));
    const init = (...args: string[]) =>
      execFileSync(process.execPath, [path.join(ROOT, "entry/cli.js"), "init", ...args], {
        cwd: empty,
        encoding: "utf8",
      });
    expect(init("openstack", "--workflows", "--package", "file:k.tgz")).toContain("npm install\n");
    expect(fs.readdirSync(empty).sort().join(" ")).toBe(
      ".github .gitignore Pulumi.prod.yaml Pulumi.yaml package.json program.js",
    );
    const read = () => fs.readFileSync(path.join(empty, "package.json"), "utf8");
    const before = read();
    expect(JSON.parse(before).dependencies).toMatchObject({
      kubestead: "file:k.tgz",
      "@pulumi/openstack": expect.any(String),
      "@pulumi/policy": expect.any(String),
    });
    expect(init("hosts", "--stack", "dev")).toContain("Wrote Pulumi.dev.yaml.");
    expect(read()).toBe(before);
  });

  test("keeps a stack's salt, and never overwrites settings", () => {
    fs.writeFileSync(path.join(cwd, "Pulumi.prod.yaml"), "encryptionsalt: v1:abc\n");
    expect([kubestead("init", "hosts").status, kubestead("init", "k3s").status]).toEqual([0, 1]);
    expect(fs.readFileSync(path.join(cwd, "Pulumi.prod.yaml"), "utf8")).toMatch(/virtualIp[^]*encryptionsalt: v1:abc/);
  });
});
