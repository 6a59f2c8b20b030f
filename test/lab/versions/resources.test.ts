/** @jest-environment ./test/lab/support/in-sequence.js */
// A cluster that the last release made follows the changelog's steps, to resources that stand for all nodes.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { images } from "../../../lab/build/images";
import { kubernetesRelease } from "../../../lab/build/releases";
import { Kubectl } from "../support/cluster";
import { processesOn } from "../support/migration";
import { checkoutOfRelease } from "../support/release";
import { copyCheckout, lab, Stack } from "../support/stack";

const VERSION = "1.36.8";
const hosts = [11, 21, 22].map((number, index) => lab.node({ name: ["cp1", "w1", "w2"][index], number }));
const [cp1, w1, w2] = hosts;
const CONTROL_PLANE = { name: "cp1", address: cp1.address, role: "both" };
let settings, stack: Stack, kubectl: Kubectl;

beforeAll(async () => {
  lab.upstream.publish(await kubernetesRelease(VERSION));
  await lab.upstream.restart(await images({ olderVersions: [VERSION] }));
  await Promise.all(hosts.map((host) => host.powerOn()));
  const folder = await checkoutOfRelease();
  const released = await Stack.open("resources", folder);
  settings = parse(fs.readFileSync(path.join(folder, "Pulumi.dev.yaml"), "utf8")).config["kubestead:cluster"];
  // That release does not know what kubeadm 1.35 asks of a host with cgroup v1.
  const onCgroupV1 = { nodeRegistration: { ignorePreflightErrors: ["SystemVerification"] } };
  const kubeadm = { init: onCgroupV1, join: onCgroupV1 };
  Object.assign(settings.kubernetes, { version: VERSION, kubelet: { failCgroupV1: false }, kubeadm });
  settings.hosts.nodes = [CONTROL_PLANE, ...[w1, w2].map(({ name, address }) => ({ name, address, role: "worker" }))];
  released.write(settings);
  await released.up();
  kubectl = await Kubectl.of(released);
  const project = await copyCheckout("resources");
  fs.copyFileSync(released.file, path.join(project, path.basename(released.file)));
  stack = await Stack.open("resources", project);
}, 3_600_000);

afterAll(() => lab.removeNodes());

test("the first `up` changes no file and restarts no process", async () => {
  const onAll = (command: string) => Promise.all(hosts.map((host) => host.shell(command)));
  const before = await processesOn(hosts);
  await onAll("touch /run/before");
  expect((await stack.report([], "--fail-on-destructive")).code).toBe(0);

  await stack.up();

  expect(await processesOn(hosts)).toEqual(before);
  const changed = await onAll("find /etc /usr/local /var/lib/kubestead -type f -newer /run/before");
  expect(changed).toEqual(["", "", ""]);
  expect(await stack.read("stack", "export")).not.toMatch(/kubestead:(Member|HostPreparation|kubernetes:Node)"/);
  await stack.expectNoChanges();
});

test("writing the workers as a range changes no node", async () => {
  settings.hosts.nodes = [CONTROL_PLANE, { name: "w[1:2]", address: "10.77.0.[21:22]", role: "worker" }];
  stack.write(settings);
  expect(await stack.preview()).toEqual([]);
});

test("with maxUnavailable at 100%, both workers are patched at once", async () => {
  settings.kubernetes.maxUnavailable = "100%";
  settings.patching = { revision: "1", reboot: "always" };
  stack.write(settings);
  const output = await stack.up();
  const firstBack = output.search(/w\d: [^\n]*rebooted/);
  for (const { name } of [w1, w2]) expect(output.slice(0, firstBack)).toContain(`${name}: draining`);
  expect(output).toMatch(/Patching: (\d) of \1 nodes done/);
  expect(await kubectl.cordoned()).toEqual([]);
});

test("a canary goes first and is watched; zones go one after another, whatever maxUnavailable allows", async () => {
  const reboot = async (revision: string, roll: object) => {
    settings.kubernetes.roll = roll;
    settings.patching.revision = revision;
    stack.write(settings);
    return stack.up();
  };
  expect(await reboot("2", { canaries: ["w2"], pauseSeconds: 5 })).toMatch(
    /w2: [^\n]*rebooted[^]*w2: being watched for 5 s[^]*w1: draining/,
  );
  await kubectl.run("label", "node", "w1", "zone=b");
  await kubectl.run("label", "node", "w2", "zone=a");
  expect(await reboot("3", { byLabel: "zone" })).toMatch(/w2: [^\n]*rebooted[^]*w1: draining/);
  expect(await kubectl.cordoned()).toEqual([]);
});

test("a refresh finds a stopped kubelet and a deleted Node, and `up` repairs both", async () => {
  await w1.shell("systemctl stop kubelet");
  await kubectl.run("delete", "node", "w2");
  const { stdout } = await stack.report(["--refresh"]);
  expect(stdout).toMatch(/Joining \(1\): `w2`[^]*w1 is repaired: its kubelet is stopped/);
  await stack.up("--refresh");
  expect(await kubectl.nodeNames()).toEqual(["cp1", "w1", "w2"]);
  await stack.expectNoChanges("--refresh");
});

test("a node from before leaves, and destroy resets the others", async () => {
  settings.hosts.nodes[1] = { name: "w1", address: w1.address, role: "worker" };
  stack.write(settings);
  expect(await stack.up()).toContain("w2: has left the cluster");
  await stack.destroy();
  for (const host of hosts)
    expect(await host.shell("pgrep -x kubelet; ls /var/lib/kubestead 2>/dev/null; true")).toBe("");
});
