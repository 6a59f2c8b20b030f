import { leftovers, openCloudStack, startCloud } from "../support/openstack";
import { lab, storedState } from "../support/stack";

beforeAll(async () => {
  await Promise.all([startCloud(), lab.installPlugin("random")]);
  lab.cloud.startDataPlane();
});

afterAll(async () => {
  await lab.cloud.stopDataPlane();
  await lab.removeNodes();
});

test("a generated console password is set on a running server, rotated, and locked again", async () => {
  const stack = await openCloudStack("console");
  const network = { cidr: "10.77.0.0/24", external: "public" };
  const openstack = { cloud: "demo", image: "debian-13", flavor: "small", allowFrom: ["198.51.100.0/24"], network };
  async function passwordAfter(revision?: number) {
    const passwords = revision && { console: { consoleUser: "kube", revision } };
    stack.write({ name: "console", openstack, pools: { vm: { role: "none" } }, passwords });
    await stack.up();
    return (await stack.outputs()).passwords?.console;
  }
  const opens = (password: string) =>
    stack.ssh(
      "console-vm-1",
      `sudo perl -e '$hash = (getpwnam "kube")[1]; print crypt("${password}", $hash) eq $hash ? "yes" : "no"'`,
    );

  const first = await passwordAfter(1);
  expect(await opens(first)).toBe("yes");
  await stack.expectNoChanges();
  const second = await passwordAfter(2);
  expect([await opens(first), await opens(second)]).toEqual(["no", "yes"]);
  for (const password of [first, second]) expect(storedState() + stack.log).not.toContain(password);
  await passwordAfter();
  expect(await opens(second)).toBe("no");
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
});
