// A new user's project, with each supported Node, npm 12 and the newest Pulumi SDK.
import * as fs from "node:fs";
import * as path from "node:path";
import { nodeRelease } from "../../../lab/build/node";
import { CHECKOUT } from "../../../lab/paths";
import { attempt, run } from "../../../lab/processes";
import { Kubectl } from "../support/cluster";
import { devSettings, lab, Stack } from "../support/stack";

const host = lab.node({ name: "main", number: 51 });
const POLICIES = ["--policy-pack", "node_modules/kubestead/policies"];
const npm12 = path.join(lab.folder, "npm12");

async function emptyProject(name: string, node: string) {
  const cwd = path.join(lab.folder, "projects", name);
  const tools = [path.join(npm12, "node_modules/.bin"), await nodeRelease(node)];
  const env = { PATH: [...tools, (await lab.environment()).PATH].join(path.delimiter) };
  fs.rmSync(cwd, { recursive: true, force: true });
  fs.mkdirSync(cwd, { recursive: true });
  await run(["npm", "init", "--yes"], { cwd, env });
  expect(await run(["sh", "-c", "node -v; npm -v"], { env })).toMatch(`v${node}\n12.`);
  return { cwd, env };
}

async function initialized(name: string, project: Awaited<ReturnType<typeof emptyProject>>) {
  await run(["npx", "kubestead", "init", "hosts", "--stack", name], project);
  return Stack.open(name, project.cwd, project.env);
}

function onOneHost(more = {}) {
  const settings = devSettings();
  settings.kubernetes.endpoint.virtualIp = "10.77.0.50";
  const nodes = [{ name: "main", address: host.address, role: "both" }];
  return { ...settings, hosts: { ...settings.hosts, nodes, ...more } };
}

beforeAll(() => Promise.all([host.powerOn(), run(["npm", "install", "--no-audit", "--prefix", npm12, "npm@12"])]));
afterAll(() => host.remove());

test.each(["22.22.3", "24.16.0"])("on Node %s, the packed tarball builds a cluster and destroys it", async (node) => {
  const tarball = (await run(["npm", "pack", "--silent", "--pack-destination", lab.folder], { cwd: CHECKOUT })).trim();
  const project = await emptyProject(`node-${node}`, node);
  await run(["npm", "install", path.join(lab.folder, tarball), "@pulumi/pulumi@latest", "@pulumi/policy"], project);
  console.log(await run(["npm", "ls"], project));
  const stack = await initialized(`dev-${node.split(".")[0]}`, project);

  stack.write(onOneHost());
  expect(await stack.up(...POLICIES)).toContain("kubestead@v");
  expect(await (await Kubectl.of(stack)).run("get", "nodes")).toMatch(/main +Ready/);
  await stack.expectNoChanges();
  await stack.destroy();
});

test("from a git URL, once that is allowed, `init` makes a project that `doctor` can judge", async () => {
  const project = await emptyProject("from-git", "24.16.0");
  const install = ["npm", "install", `git+file://${CHECKOUT}`] as const;
  expect((await attempt(install, project)).output).toContain("EALLOWGIT");
  await run(["npm", "config", "set", "--location=project", "allow-git=root"], project);
  await run(install, project);
  const installed = fs.readdirSync(path.join(project.cwd, "node_modules/kubestead"));
  expect(installed.filter((name) => /^(dist|lab|test|bench)$/.test(name))).toEqual(["dist"]);

  const stack = await initialized("fresh", project);
  await stack.pulumi("preview");
  stack.write(onOneHost({ mtu: 9000 }));
  const { code, stdout } = await stack.kubestead("doctor", "--json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout).filter(({ ok }) => !ok)).toEqual([
    { check: "the hosts", ok: false, problem: expect.stringContaining("Set the stack's mtu to 1400") },
  ]);
});

test("in an empty folder, `init` writes a project that installs and previews", async () => {
  const tarball = (await run(["npm", "pack", "--silent", "--pack-destination", lab.folder], { cwd: CHECKOUT })).trim();
  const project = await emptyProject("from-nothing", "24.16.0");
  fs.rmSync(path.join(project.cwd, "package.json"));
  const init = ["init", "hosts", "--stack", "dev", "--workflows", "--package", path.join(lab.folder, tarball)];
  await run([process.execPath, path.join(CHECKOUT, "entry/cli.js"), ...init], project);
  await run(["npm", "install"], project);
  const stack = await Stack.open("dev", project.cwd, project.env);
  expect(await stack.pulumi("preview", ...POLICIES)).toContain("kubestead@v");

  await run(["git", "init", "--quiet"], project);
  const secrets = ["key.pem", "ci.kubeconfig", "pull-secret.json", "prod.backup", "site.kit"];
  expect((await run(["git", "check-ignore", ...secrets], project)).trim().split("\n")).toEqual(secrets);
});
