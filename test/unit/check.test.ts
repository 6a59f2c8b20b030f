import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import Ajv from "ajv";
import { parse, stringify } from "yaml";
import { whyTooLargeForPulumi } from "../../model/config/limits";
import { readStackFile } from "../../model/config/stack-file";
import { planLayout } from "../../model/layout/layout";
import { generatedFiles } from "../../scripts/generated";
import { expectGolden } from "../support/golden";
import { onHosts } from "../support/settings";

const ROOT = path.join(__dirname, "../..");
const LIBVIRT = "examples/libvirt/Pulumi.staging.yaml";
const EXAMPLES = fs.readdirSync(path.join(ROOT, "examples"), { recursive: true }).map((file) => `examples/${file}`);
const STACK_FILES = ["Pulumi.dev.yaml", ...EXAMPLES.filter((file) => /Pulumi\.\w+\.yaml$/.test(file))];
const text = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
const read = (content: string | Buffer) => readStackFile(Buffer.from(content)).cluster;
const kubestead = (...args: string[]) =>
  spawnSync(process.execPath, ["entry/cli.js", ...args], { cwd: ROOT, encoding: "utf8" });

describe("the command", () => {
  test("prints the layout", () => expectGolden("check.txt", kubestead("check", LIBVIRT).stdout));

  test("prints JSON", () => {
    const { nodes, mtu } = JSON.parse(kubestead("check", LIBVIRT, "--json").stdout);
    expect(nodes).toHaveLength(10);
    expect(nodes[0]).toEqual({ name: "staging-control-1", role: "control-plane", address: "10.10.10.11" });
    expect(mtu).toEqual({ network: 1400, pod: 1350 });
  });

  test("names the line, the config path and the cause", () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
    const file = path.join(folder, "bad.yaml");
    fs.writeFileSync(file, text(LIBVIRT).replace("1.37.3", "1.30"));
    const { status, stdout, stderr } = kubestead("check", file);
    fs.rmSync(folder, { recursive: true });
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain(`${file}:5: kubestead:cluster.kubernetes.version: YAML reads an unquoted 1.30`);
  });

  test.each([
    ["missing.yaml", "there is no such file."],
    ["docs", "it is a folder, not a file."],
    ["Pulumi.yaml", 'it has no "kubestead:cluster" under "config".'],
  ])("refuses %s plainly", (file, cause) => {
    expect(kubestead("check", file)).toMatchObject({ status: 1, stderr: `${file}: ${cause}\n` });
  });
});

describe("a stack file with a Pulumi ESC environment", () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  const file = path.join(folder, "Pulumi.prod.yaml");
  const own = stringify({ config: { "kubestead:cluster": { ...onHosts(), name: "own" } } });
  const answers = `test "$*" = "config get kubestead:cluster --cwd=${folder} --non-interactive --stack=prod" && echo '${JSON.stringify({ ...onHosts(), name: "merged" })}'`;
  const refuses = "echo 'error: no login' >&2; exit 255";
  function check(config: string, pulumi: string) {
    fs.writeFileSync(file, `environment:\n  - site/prod\n${config}`);
    fs.writeFileSync(path.join(folder, "pulumi"), `#!/bin/sh\n${pulumi}\n`, { mode: 0o755 });
    const command = [path.join(ROOT, "entry/cli.js"), "check", file, "--json"];
    const { status, stdout, stderr } = spawnSync(process.execPath, command, {
      env: { PATH: folder },
      encoding: "utf8",
    });
    return { status, name: stdout && JSON.parse(stdout).name, stderr };
  }
  afterAll(() => fs.rmSync(folder, { recursive: true }));

  test.each(["", own])("is checked as Pulumi merges it (%#)", (config) =>
    expect(check(config, answers)).toMatchObject({ status: 0, name: "merged" }),
  );

  test("is checked alone, with a warning, when Pulumi cannot be asked", () =>
    expect(check(own, refuses)).toEqual({
      status: 0,
      name: "own",
      stderr: expect.stringMatching(/left out: .*no login/),
    }));

  test("says why it cannot be checked, when it has no settings of its own", () =>
    expect(check("", refuses)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/alone cannot be checked: .*no login/),
    }));
});

describe("a stack file", () => {
  const clean = text("Pulumi.dev.yaml");

  test("reads the same with CRLF, a BOM or UTF-16", () => {
    const windows = `\ufeff${clean.replaceAll("\n", "\r\n")}`;
    for (const saved of [windows, clean.replaceAll("\n", "\r"), Buffer.from(windows, "utf16le")])
      expect(read(saved)).toEqual(read(clean));
  });

  test("may use anchors and merge keys", () => {
    expect(read("a: &a {x: 1, y: 2}\nconfig:\n  cluster: {y: 3, <<: *a}")).toEqual({ x: 1, y: 3 });
  });

  const bomb = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");
  test.each([
    [`a0: &a0 x\n${bomb}`, "more than the limit of 500000 values"],
    ["a: &a [*a]", "line 1: this alias has no finished anchor"],
    ["a: 1\nb: 2\na: 3", 'line 3: the key "a" appears twice'],
    ["a:\n\tb: 1", "line 2: not valid YAML"],
    ["a:\u00a01\nb: 2", "non-breaking space"],
    ["\n", "it is empty"],
    ["a: 1\n---\nb: 2", "must hold one document"],
    ["[".repeat(100) + "]".repeat(100), "nested more than 64 levels"],
    ["#".repeat(5 * 2 ** 20), "larger than the limit of 4 MiB"],
    [Buffer.from([0x61, 0xe9, 0x3a]), "not UTF-8"],
  ])("is refused (%#)", (content, cause) => expect(() => read(content)).toThrow(cause));

  test("holds 5,000 hosts that share an alias", () => {
    const labels = { rack: "a" };
    const nodes = Array.from({ length: 5000 }, (_, n) => ({
      name: `n${n}`,
      address: `172.16.${n >> 8}.${n & 255}`,
      role: n ? "worker" : "both",
      labels,
    }));
    const cluster = onHosts({ kubernetes: { podCidr: "10.128.0.0/9" }, hosts: { nodes } });
    expect(planLayout(read(stringify({ config: { "kubestead:cluster": cluster } }))).nodes).toHaveLength(5000);
  });

  test("is checked without decrypting its secrets", () => {
    const secure = { secure: "v1:abc" };
    expect(
      planLayout(onHosts({ hosts: { ssh: { password: secure } }, sources: { proxy: { url: secure } } })).nodes,
    ).toHaveLength(2);
  });
});

describe("the JSON Schema", () => {
  const valid = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(text("stack.schema.json")));
  const file = (cluster: unknown) => ({ config: { "kubestead:cluster": cluster } });

  test.each(Object.entries(generatedFiles()))("%s is what `npm run generate` writes", (name, wanted) => {
    expect(text(name)).toBe(wanted);
  });

  test.each(STACK_FILES)("and the planner accept %s", (name) => {
    expect(valid(parse(text(name))) || valid.errors).toBe(true);
    expect(planLayout(read(text(name))).warnings).toEqual([]);
  });

  test("takes secrets, and refuses unknown keys", () => {
    expect(valid(file(onHosts({ hosts: { ssh: { password: { secure: "x" } } } })))).toBe(true);
    expect(valid(file(onHosts({ hosts: { shh: {} } })))).toBe(false);
  });
});

test("settings that Pulumi could not hand to the program get a warning", () => {
  const hosts = (length: number) => ({
    hosts: { nodes: Array.from({ length }, (_, n) => ({ name: `n${n}`, address: "10.78.10.10", role: "worker" })) },
  });
  expect(whyTooLargeForPulumi(hosts(1800))).toBeUndefined();
  expect(whyTooLargeForPulumi(hosts(2100))).toContain("more than 128");
});
