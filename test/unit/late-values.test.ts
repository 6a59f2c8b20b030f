// A `Cluster` whose settings hold Outputs, on simulated hosts.
import { unpacked } from "../../model/stored-state";
import { edited, expectConverged, fileOnHosts, fileOnLibvirt, succeeding } from "../support/simulated-clusters";
import { STAND_INS } from "../support/simulated-sdk";
import { SimulatedStack } from "../support/simulated-stack";

const { output, secret } = STAND_INS["@pulumi/pulumi"];
const programWith =
  (settings: () => object) =>
  ({ Cluster }) =>
    new Cluster("cluster", { settings: settings() });

function stackFor(file) {
  const stack = new SimulatedStack();
  for (const { name, address } of file.hosts.nodes) stack.cluster.add(name, address);
  return stack;
}

test.each(["kubeadm", "k3s"] as const)(
  "on %s, addresses, logins and a proxy reach the hosts as if they were plain",
  async (kind) => {
    const proxy = "http://user:hush@proxy.example.test:3128";
    const file = edited(fileOnHosts(kind), { sources: { proxy: { url: proxy } } });
    const program = programWith(() => ({
      ...file,
      sources: { proxy: { url: secret(proxy) } },
      hosts: {
        ssh: { password: secret("hush") },
        nodes: file.hosts.nodes.map((node) => ({ ...node, address: output(node.address) })),
      },
    }));
    const stack = stackFor(file);
    await succeeding(stack.up(program));
    await expectConverged(stack, file);

    const state = JSON.stringify(Object.values(stack.state).map(({ inputs }) => unpacked(inputs)));
    expect(state).toContain('"password":"hush"');
    expect(state).not.toMatch(/output-\d|198\.19\./);
    expect(stack.log).not.toContain("hush");
    expect((await stack.preview(program)).changes).toEqual([]);
  },
);

test.each([
  [fileOnHosts("kubeadm"), () => ({ name: output("a") }), "name: must be a plain value, because the preview"],
  [
    fileOnLibvirt(),
    () => ({ sources: { proxy: { url: output("a") } } }),
    "sources.proxy.url: must be a plain value, because the VMs",
  ],
  [fileOnHosts("kubeadm"), () => ({ sources: { proxy: { url: output("a") } } }), "sources.proxy.url: must be an http"],
])("an Output is refused where it must be known, or is not valid (%#)", async (file, more, message) => {
  const { error } = await new SimulatedStack().preview(programWith(() => ({ ...file, ...more() })));
  expect(error).toContain(message);
});
