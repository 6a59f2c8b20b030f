// A sample of the faults, with the real pulumi and real nodes. The tests run in order, on one cluster.
import { DEV_NODES } from "../../../lab/dev";
import { until } from "../../../lab/processes";
import { AptSuite } from "../../../lab/services/apt-suite";
import { Kubectl } from "../support/cluster";
import { devSettings, lab, Stack, storedState, UP } from "../support/stack";

const [cp1, w1, w2] = [DEV_NODES[0], DEV_NODES[3], DEV_NODES[4]].map((spec) => lab.node(spec));
const SESSIONS = "$(pgrep -u deploy sshd)";
let stack: Stack, kubectl: Kubectl;

function write(hosts: (typeof cp1)[], { timeoutSeconds = 240, patching = undefined } = {}) {
  const settings = devSettings();
  settings.hosts.nodes = hosts.map(({ name, address }) => ({
    name,
    address,
    role: name === "cp1" ? "both" : "worker",
  }));
  stack.write({ ...settings, kubernetes: { ...settings.kubernetes, timeoutSeconds }, patching });
}

/** Runs `command` on the host as soon as a process there matches. */
const once = (host: typeof cp1, pattern: string, command = "true") =>
  host.shell(`timeout 180 sh -c 'until pgrep -f "^${pattern}" >/dev/null; do sleep 0.02; done' && ${command}`);

async function upBeside(strike: Promise<unknown>) {
  const [result] = await Promise.all([stack.attempt(UP), strike]);
  return result;
}

const pauseApi = (seconds: number) =>
  cp1.shell(
    `api=$(pgrep -x kube-apiserver) && kill -STOP $api && systemd-run --on-active=${seconds} --timer-property=AccuracySec=1s kill -CONT $api`,
  );

async function expectConverged(names: string[]) {
  await stack.up();
  kubectl = await Kubectl.of(stack);
  await until("the nodes", 120, async () => (await kubectl.readyNodes()).length === names.length);
  const ours = async (kind: string, name: string) =>
    JSON.parse((await kubectl.run("get", kind, name, "-n", "kube-system", "-o", "json", "--ignore-not-found")) || "{}");
  expect({
    nodes: await kubectl.nodeNames(),
    cordoned: await kubectl.cordoned(),
    out: (await ours("configmap", "kubestead-outages")).data,
    lockedBy: (await ours("lease", "kubestead-operator")).spec?.holderIdentity || undefined,
    secrets: (storedState() + stack.log).match(/PRIVATE KEY|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g),
  }).toEqual({ nodes: names, cordoned: [], secrets: null });
  await stack.expectNoChanges();
}

beforeAll(async () => {
  await Promise.all([cp1, w1, w2].map((host) => host.powerOn()));
  stack = await Stack.open("faults");
});

afterAll(() => lab.removeNodes());

test("create: one Ctrl-C during the install, then SIGKILL during kubeadm init", async () => {
  write([cp1]);
  await stack.killUp(/cp1: installing/, async () => undefined, "SIGINT");
  await stack.killUp(/running kubeadm init/, () => once(cp1, "kube-apiserver"));
  const authority = await cp1.shell("cat /etc/kubernetes/pki/ca.crt");
  await expectConverged(["cp1"]);
  expect(await cp1.shell("cat /etc/kubernetes/pki/ca.crt")).toBe(authority);
});

test("join: a full disk, a cut connection, a hanging one, then a power cut", async () => {
  write([cp1, w1]);
  await w1.shell("mount -t tmpfs -o size=1M none /usr/local/bin");
  const cut = await upBeside(once(w1, "apt-get", `kill -KILL ${SESSIONS}`));
  expect(cut.output).toMatch(/w1: cannot reach .* by SSH/);
  expect(await stack.failingUp()).toContain("No space left on device");
  await w1.shell("umount /usr/local/bin");

  const hung = await upBeside(once(w1, "curl", `kill -STOP ${SESSIONS}`));
  expect(hung.output).toMatch(/w1: cannot reach .* by SSH/);
  await w1.shell(`kill -KILL ${SESSIONS}`);

  const powerCut = once(w1, "kubeadm join").then(() => w1.powerOff());
  expect((await upBeside(powerCut)).code).not.toBe(0);
  await w1.powerOn();
  await expectConverged(["cp1", "w1"]);
});

test("join: the registry stalls", async () => {
  write([cp1, w1, w2], { timeoutSeconds: 20 });
  const registry = lab.upstream.registry.pid;
  process.kill(registry, "SIGSTOP");
  const failure = await stack.failingUp().finally(() => process.kill(registry, "SIGCONT"));
  expect(failure).toMatch(/gave up after \d+ s of waiting for the nodes to be Ready: 1 to go. w2/);
  write([cp1, w1, w2]);
  await expectConverged(["cp1", "w1", "w2"]);
});

test("patch: the connection is cut while dpkg runs, then the API server is away", async () => {
  const updates = new AptSuite(lab, "lab-updates");
  await updates.release("slow", "1");
  await w1.shell(
    `echo '${updates.sourceLine}' >/etc/apt/sources.list.d/lab.list && apt-get update && apt-get install slow`,
  );
  await updates.release("slow", "2", "sleep 5; touch /run/reboot-required");
  write([cp1, w1, w2], { patching: { revision: "1" } });

  const cut = await upBeside(once(w1, "sleep 5", `kill -KILL ${SESSIONS}`));
  expect(cut.output).toContain("w1: drained and cordoned, with its change unfinished");
  await pauseApi(20);
  await expectConverged(["cp1", "w1", "w2"]);
  expect((await stack.outputs()).patching.w1).toMatchObject({ packages: [{ name: "slow", to: "2" }], rebooted: true });
});

test("remove: SIGKILL during the reset, then the API server is away", async () => {
  write([cp1, w1]);
  await stack.killUp(/w2: resetting/, async () => undefined);
  await pauseApi(20);
  await expectConverged(["cp1", "w1"]);
  expect(await w2.shell("find /etc/kubernetes /usr/local/bin -type f")).toBe("");
});
