/** @jest-environment ./test/lab/support/in-sequence.js */
import * as fs from "node:fs";
import * as path from "node:path";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { hostSystem } from "../../../lab/build/systems";
import { GATEWAY } from "../../../lab/network";
import { attempt } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";
import { RpmRepository } from "../../../lab/services/rpm-repository";
import { lab } from "../support/stack";
import { MixedCluster, powerOnWithFirewalls, rocky, rulesOf, ubuntu } from "../support/systems";

const cluster = new MixedCluster("systems-offline");
const keyOf = async (system: "resolute" | "rocky", folder: string) =>
  fs.readFileSync(path.join(await hostSystem(system), folder, "key.asc"), "utf8");
let updates: RpmRepository;
let rulesBefore: string[];

const tryCli = async (...args: string[]) =>
  attempt(lab.network.inside([process.execPath, "entry/cli.js", ...args]), {
    cwd: cluster.stack.folder,
    env: await lab.environment(),
  });

async function createBundle(...flags: string[]) {
  const { code, output } = await tryCli("bundle", "create", cluster.stack.file, ...flags);
  if (code !== 0) throw new Error(output);
  return output;
}

async function declare(rpmKey: string) {
  const apt = [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key: await keyOf("resolute", "repository") }];
  const rpm = [
    { url: `http://${GATEWAY}/rocky/$releasever`, key: rpmKey },
    { url: updates.url, trusted: true },
  ];
  const platforms = [
    { os: "ubuntu-26.04", apt },
    { os: "rocky-9", rpm },
  ];
  await cluster.declare(ubuntu, rocky, {
    offline: { bundle: "site.bundle", platforms, mirror: ubuntu.name, images: [BUSYBOX_IMAGE] },
  });
}

beforeAll(async () => {
  await Promise.all([cluster.open(), installPackages(["python3-dnf", "rpm", "createrepo-c"])]);
  updates = new RpmRepository(lab, "rocky-updates");
});

afterAll(async () => {
  await lab.upstream.stop();
  await lab.upstream.start();
});

test("a bundle takes no RPM that its key has not signed", async () => {
  await powerOnWithFirewalls();
  rulesBefore = await Promise.all([ubuntu, rocky].map(rulesOf));
  for (const name of ["fixed", "ordinary"]) await updates.release(name, "1");
  await rocky.shell(`dnf -y --repofrompath once,${updates.url} --nogpgcheck install fixed ordinary`);
  await declare(await keyOf("resolute", "repository"));
  expect((await tryCli("bundle", "create", cluster.stack.file)).output).toMatch(/dnf failed:[^]*key/i);
});

test("a cluster is built from a bundle, with upstream stopped", async () => {
  await declare(await keyOf("rocky", "rpm"));
  await createBundle();
  await lab.upstream.stop();
  await cluster.stack.up();
  await cluster.expectWorking();
  await rocky.shell("dnf -y --repo kubestead-mirror install keepalived");
});

test("a delta for the site's request brings the dnf host its security fixes", async () => {
  await cluster.cli("bundle", "request", "--output", "site.request");
  await lab.upstream.start();
  await updates.release("fixed", "2", { isSecurityFix: true });
  await updates.release("fixed", "3");
  await updates.release("ordinary", "2");
  const offline = { ...cluster.settings.offline, bundle: "delta.bundle" };
  cluster.write({ ...cluster.settings, offline, patching: { revision: "1", securityOnly: true } });
  await createBundle("--request", "site.request");
  await lab.upstream.stop();

  expect(await cluster.stack.pulumi("preview")).toContain("1 security update: fixed");
  await cluster.stack.up();
  expect(await rocky.shell("rpm -q --qf '%{VERSION} ' fixed ordinary")).toBe("3 1");
  expect((await cluster.stack.outputs()).patching.w1.unchecked).toBeUndefined();
});

test("the next delta keeps the updates that every host has by now, for one that joins later", async () => {
  await cluster.cli("bundle", "request", "--output", "next.request");
  await lab.upstream.start();
  cluster.write({ ...cluster.settings, offline: { ...cluster.settings.offline, bundle: "next.bundle" } });
  await createBundle("--request", "next.request");
  await lab.upstream.stop();

  await cluster.stack.up();
  await rocky.shell("rpm -e fixed && dnf -y --refresh --repo kubestead-mirror install fixed");
  expect(await rocky.shell("rpm -q --qf '%{VERSION}' fixed")).toBe("3");
});

test("destroy closes the mirror's ports too, and takes back its repository and its CA", async () => {
  await cluster.stack.destroy();
  expect(await Promise.all([ubuntu, rocky].map(rulesOf))).toEqual(rulesBefore);
  expect(await rocky.shell("find /etc/yum.repos.d /etc/pki/ca-trust/source -type f")).toBe("/etc/yum.repos.d/lab.repo");
});
