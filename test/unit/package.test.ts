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

  test("keeps a stack's salt, and never overwrites settings", () => {
    fs.writeFileSync(path.join(cwd, "Pulumi.prod.yaml"), "encryptionsalt: v1:abc\n");
    expect([kubestead("init", "hosts").status, kubestead("init", "k3s").status]).toEqual([0, 1]);
    expect(fs.readFileSync(path.join(cwd, "Pulumi.prod.yaml"), "utf8")).toMatch(/virtualIp[^]*encryptionsalt: v1:abc/);
  });
});
