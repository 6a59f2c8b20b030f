// A k3s cluster that a playbook built, with flags and files of its own.
import { bareApi, startHost } from "../support/bare-cluster";
import { Kubectl } from "../support/cluster";
import { K3S_SOURCES, publishK3s } from "../support/k3s";
import { lab, Stack } from "../support/stack";

const hosts = ["s1", "a1", "s2"].map((name, index) => lab.node({ name, number: 61 + index }));
const [s1, a1] = hosts;
const VERSION = "v1.36.2+k3s1";
const REGISTRIES = "/etc/rancher/k3s/registries.yaml";
let stack: Stack;
let kubectl: Kubectl;

function write(count: number, k3s = {}, sources = {}) {
  const nodes = hosts
    .slice(0, count)
    .map(({ name, address }) => ({ name, address, role: name === "a1" ? "worker" : "both" }));
  const settings = { version: VERSION, timeoutSeconds: 25, ...K3S_SOURCES, ...k3s };
  stack.write({ name: "theirs", k3s: settings, sources, hosts: { ssh: { user: "deploy" }, nodes } });
}

async function installByHand(host, role: string, settings: string) {
  const program = `${K3S_SOURCES.releases}/${encodeURIComponent(VERSION)}/k3s`;
  await host.shell(`mkdir -p /etc/rancher/k3s /var/lib/rancher/k3s/server/manifests
    printf 'node-name: ${host.name}\\nnode-ip: ${host.address}\\n${settings}\\n' >/etc/rancher/k3s/config.yaml
    curl -sf ${program} -o /usr/local/bin/k3s && chmod +x /usr/local/bin/k3s
    curl -sf ${K3S_SOURCES.installer} | INSTALL_K3S_SKIP_DOWNLOAD=true sh -s ${role}
    systemctl start ${role === "server" ? "k3s" : "k3s-agent"}`);
}

beforeAll(async () => {
  publishK3s(VERSION);
  await bareApi.start();
  await Promise.all(hosts.map((host) => startHost(host)));
  [stack, kubectl] = [await Stack.open("k3s-adopted"), await Kubectl.with(bareApi.kubeconfigFile)];
  await installByHand(s1, "server", "cluster-init: true\\ncluster-cidr: 10.50.0.0/16");
  const token = await s1.shell("cat /var/lib/rancher/k3s/server/token");
  await installByHand(a1, "agent", `server: https://${s1.address}:6443\\ntoken: ${token}`);
  await a1.shell(`echo 'mirrors: {own.example: {}}' >${REGISTRIES}`);
});

afterAll(() => Promise.all([lab.removeNodes(), bareApi.stop()]));

test("an agent with a server folder is adopted as an agent", async () => {
  write(2);
  expect(await stack.up()).toContain("a1: is in the cluster");
});

test("a new server is refused until the stack file has the cluster's true flags", async () => {
  write(3);
  expect(await stack.failingUp()).toMatch(/s2: a server needs the flags[^]*cluster-cidr: 10.50.0.0\/16/);
  write(3, { server: { "cluster-cidr": "10.60.0.0/16" } });
  expect(await stack.failingUp()).toMatch(/Nothing was changed[^]*it runs with cluster-cidr: 10.50.0.0\/16/);
  write(3, { server: { "cluster-cidr": "10.50.0.0/16" } });
  await stack.up();
  expect(await kubectl.readyNodes()).toEqual(["a1", "s1", "s2"]);
  write(3);
  expect(await stack.failing("preview")).toContain("cluster-cidr cannot be changed on a running cluster");
});

test("a proxy and a mirror reach every node and go again, and the node's own registries come back", async () => {
  const k3s = { server: { "cluster-cidr": "10.50.0.0/16" } };
  const environment = () => a1.shell("tr '\\0' ' ' </proc/$(systemctl show --value -p MainPID k3s-agent)/environ");
  const proxy = { url: "http://10.77.0.1:3128", noProxy: ["10.77.0.1"] };
  write(3, k3s, { proxy, registries: { "docker.io": "http://10.77.0.1:5000/docker.io" } });
  expect(await stack.up()).toContain(`a1: its own ${REGISTRIES} is kept as`);
  expect(await environment()).toMatch(new RegExp(`NO_PROXY=\\S*${s1.address}`));
  expect(await kubectl.readyNodes()).toHaveLength(3);

  write(3, k3s);
  await stack.up();
  expect(await environment()).not.toMatch(/_proxy/i);
  expect(await a1.shell(`cat ${REGISTRIES}`)).toContain("own.example");
});
