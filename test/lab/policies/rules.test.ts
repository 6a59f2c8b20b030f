import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { goPrograms } from "../../../lab/build/go-programs";
import { CHECKOUT } from "../../../lab/paths";
import { attempt } from "../../../lab/processes";
import { Stack } from "../support/stack";

const example = (name: string) =>
  parse(fs.readFileSync(path.join(CHECKOUT, `examples/environments/Pulumi.${name}.yaml`), "utf8")).config[
    "kubestead:cluster"
  ];
const PREVIEW = ["preview", "--policy-pack", "policies"];
let prod: Stack, dev: Stack;

const bad = () => ({
  name: "bad",
  kubernetes: { version: "1.35.0-rc.1" },
  sources: { registries: { "docker.io": "http://10.0.0.5:5000" } },
  libvirt: {
    uri: "qemu+tcp://10.0.0.6/system",
    image: "./a.qcow2",
    vncAddress: "0.0.0.0",
    network: { cidr: "10.10.10.0/24" },
    cloudInit: { password: "hunter2" },
  },
  pools: { control: { role: "both", count: 2 } },
});
const BROKEN = [
  "control-plane-count",
  "control-plane-spread",
  "node-size",
  "version-pinned",
  "no-open-ports",
  "no-plain-http-registry",
  "libvirt-encrypted",
  "image-checksum",
  "no-plain-secrets",
];

beforeAll(async () => {
  [prod, dev] = [await Stack.open("prod"), await Stack.open("web-dev")];
});

test("a good production stack passes", async () => {
  prod.write(example("prod"));
  expect(await prod.pulumi(...PREVIEW)).not.toMatch(/mandatory|advisory/);
});

test("a bad one is refused, and the report says why", async () => {
  prod.write(bad());
  const { code, output } = await prod.attempt(PREVIEW);
  expect(code).not.toBe(0);
  for (const rule of BROKEN) expect(output).toMatch(new RegExp(`\\[mandatory\\] .*${rule}`));
  expect(output).not.toContain("hunter2");

  const report = await prod.report(PREVIEW.slice(1));
  expect(report).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/the preview failed[^]*Policy violations[^]*even number/),
  });
});

test("a dev stack only gets advice, and an environment can set levels and limits", async () => {
  dev.write(bad());
  expect(await dev.pulumi(...PREVIEW)).toMatch(/\[advisory\] .*libvirt-encrypted/);
  fs.writeFileSync(
    path.join(dev.folder, "own.json"),
    JSON.stringify({ all: "disabled", budget: { enforcementLevel: "mandatory", maxCpus: 3 } }),
  );
  const { code, output } = await dev.attempt([...PREVIEW, "--policy-pack-config", "own.json"]);
  expect([code === 0, output.includes("takes 4 vCPUs, and may take 3"), output.includes("libvirt-encrypted")]).toEqual([
    false,
    true,
    false,
  ]);

  prod.write(example("staging"));
  expect(await prod.failing(...PREVIEW)).toContain("at least 3 control planes");
  await prod.pulumi(...PREVIEW, "--policy-pack-config", "policies/environments/staging.json");
});

test("the workflows pass actionlint", async () => {
  const lint = path.join(await goPrograms("actionlint"), "actionlint");
  expect(await attempt([lint], { cwd: CHECKOUT })).toMatchObject({ code: 0, output: "" });
});
