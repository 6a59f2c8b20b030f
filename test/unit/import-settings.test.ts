// Each setting of an inventory is carried, or named in a DECIDE comment.
import { parse } from "yaml";
import { fromInventory } from "../../model/import/ansible/draft";
import { readInventory } from "../../model/import/ansible/formats";
import { stackText } from "../../model/import/stack-text";
import { planLayout } from "../../model/layout/layout";

const hostsIn = (first: string, second: string, more = "") =>
  `[${first}]\na ansible_host=172.20.0.1\n[${second}]\nb ansible_host=172.20.0.2\n${more}`;
const KUBESPRAY = hostsIn("kube_control_plane", "kube_node");

function imported(inventory: string, groups = {}) {
  const hosts = readInventory(inventory).resolve({ groups: new Map(Object.entries(groups)), hosts: new Map() });
  const text = stackText(fromInventory(hosts));
  const settings = parse(text).config["kubestead:cluster"];
  return { text, settings, decisions: text.match(/DECIDE.*/g)?.join("\n") ?? "", nodes: planLayout(settings).nodes };
}

test.each([
  [{}, { cni: "calico", kubeProxy: { mode: "ipvs" }, endpoint: { localProxy: {} }, podCidr: "10.233.64.0/18" }],
  [
    { kube_network_plugin: "cilium", kube_pods_subnet: "10.8.0.0/16" },
    { cni: "cilium", podCidr: "10.8.0.0/16" },
  ],
  [{ kubelet_max_pods: 64 }, { kubelet: { maxPods: 64 } }],
  [
    { loadbalancer_apiserver: { address: "172.20.0.9", port: 444 }, kube_vip_address: "172.20.0.8" },
    { endpoint: { port: 444 } },
  ],
])("Kubespray's %j is carried, from a group that it makes at run time", (variables, kubernetes) => {
  const { settings, text } = imported(KUBESPRAY, { k8s_cluster: variables });
  expect(settings.kubernetes).toMatchObject(kubernetes);
  expect(text).not.toContain("virtualIp");
});

test.each([
  [{ container_manager: "crio" }, "container_manager"],
  [{ cert_manager_enabled: true }, "cert_manager_enabled"],
  [{ kube_network_plugin: "kube-ovn" }, "kube-ovn"],
  [{ kube_pods_subnet: "{{ lookup('env', 'PODS') }}" }, "kube_pods_subnet"],
])("%j is named", (variables, name) => expect(imported(KUBESPRAY, { all: variables }).decisions).toContain(name));

test("what is switched off is not named", () =>
  expect(imported(KUBESPRAY, { all: { cert_manager_enabled: false } }).decisions).not.toContain("cert_manager"));

test("an etcd group that is not the control planes is named", () =>
  expect(imported(`${KUBESPRAY}[etcd]\nb\n`).decisions).toContain("the etcd group (b)"));

test("a general group gives no role beside Kubespray's", () => {
  const { nodes } = imported(
    `${KUBESPRAY}[masters]\nb\nprinter ansible_host=172.20.0.3\n`.replace("masters", "servers"),
  );
  expect(nodes.map(({ role }) => role)).toEqual(["control-plane", "worker", "none"]);
});

test("more hosts than the pods' range has room for get a wider one", () => {
  const { decisions, nodes } = imported("[kube_control_plane]\n172.20.9.1\n[kube_node]\n172.20.[1:2].[1:200]\n");
  expect([nodes.length, decisions]).toEqual([401, expect.stringContaining("for each of 401 nodes")]);
});

test("Ansible's older spelling of the login wins", () => {
  const all = { ansible_user: "new", ansible_ssh_user: "old" };
  expect(imported(KUBESPRAY, { all }).settings.hosts.ssh.user).toBe("old");
});

test("k3s-ansible's flags and endpoint are carried, and its token is not", () => {
  const all = {
    k3s_version: "v1.34.1+k3s1",
    api_endpoint: "api.example.org",
    extra_server_args: "--disable traefik --token hunter2",
    agent_config_yaml: "node-label: [a=b]",
  };
  const { settings, text } = imported(hostsIn("server", "agent"), { all });
  expect(JSON.stringify(settings.k3s.server)).toContain("traefik");
  expect(settings.k3s).toMatchObject({ endpoint: "api.example.org", agent: { "node-label": ["a=b"] } });
  expect(text).not.toContain("hunter2");
});
