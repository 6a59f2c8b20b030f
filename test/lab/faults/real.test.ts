// A sample of the faults, with the real pulumi and real nodes. Each strikes one worker as it joins or leaves.
import { DEV_NODES } from "../../../lab/dev";
import { until } from "../../../lab/processes";
import { Kubectl } from "../support/cluster";
import { devSettings, lab, Stack, storedState, UP } from "../support/stack";

const [cp1, w1] = [DEV_NODES[0], DEV_NODES[3]].map((spec) => lab.node(spec));
let stack: Stack, kubectl: Kubectl;

function write(hosts: (typeof cp1)[]) {
  const settings = devSettings();
  settings.hosts.nodes = hosts.map(({ name, address }) => ({
    name,
    address,
    role: name === "cp1" ? "both" : "worker",
  }));
  stack.write({ ...settings, kubernetes: { ...settings.kubernetes, timeoutSeconds: 90 } });
}

/** Strikes once w1 runs that program. */
async function upWhile(program: string, strike: () => Promise<unknown>) {
  const running = stack.attempt(UP);
  await w1.shell(`timeout 120 sh -c 'until pgrep -x ${program}; do sleep 0.05; done'`);
  await strike();
  return running;
}

async function expectConverged(names: string[]) {
  await stack.up();
  await until("the nodes", 120, async () => (await kubectl.readyNodes()).length === names.length);
  expect([await kubectl.nodeNames(), await kubectl.cordoned()]).toEqual([names, []]);
  expect((storedState() + stack.log).match(/PRIVATE KEY|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g)).toBeNull();
}

beforeAll(async () => {
  await Promise.all([cp1.powerOn(), w1.powerOn()]);
  stack = await Stack.open("faults");
  write([cp1]);
  await stack.up();
  kubectl = await Kubectl.of(stack);
});

afterAll(() => lab.removeNodes());

test("a full disk, then a cut connection, then a power cut, as a node joins", async () => {
  write([cp1, w1]);
  await w1.shell("mount -t tmpfs -o size=1M none /usr/local/bin");
  expect(await stack.failingUp()).toContain("No space left on device");
  await w1.shell("umount /usr/local/bin");

  expect((await upWhile("curl", () => w1.shell("pkill -KILL -u deploy sshd"))).code).not.toBe(0);
  await upWhile("kubeadm", () => w1.powerOff().then(() => w1.powerOn()));
  await expectConverged(["cp1", "w1"]);
});

test("the API server is away as a node leaves", async () => {
  write([cp1]);
  await cp1.shell(
    "pkill -STOP kube-apiserver; systemd-run --on-active=25 --timer-property=AccuracySec=1s pkill -CONT kube-apiserver",
  );
  await expectConverged(["cp1"]);
});

test("the release server is down, and then one Ctrl-C, as a node joins", async () => {
  write([cp1, w1]);
  await lab.upstream.stop();
  expect(await stack.failingUp().finally(() => lab.upstream.start())).toContain("could not download");
  await stack.killUp(/w1: installing/, async () => undefined, "SIGINT");
  await expectConverged(["cp1", "w1"]);
});
