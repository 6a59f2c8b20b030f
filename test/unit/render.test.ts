import { parse as parseToml } from "smol-toml";
import { parseAllDocuments } from "yaml";
import { refusedSpecChanges } from "../../model/spec-changes";
import { redact } from "../../model/redact";
import { containerdConfig, registryMirror } from "../../model/render/containerd";
import { flannelObjects } from "../../model/render/flannel";
import { ansibleInventory, type InventoryNode } from "../../model/render/inventory";
import { keepalivedConfig } from "../../model/render/keepalived";
import { initConfig, joinConfig } from "../../model/render/kubeadm";
import { sshConfig } from "../../model/render/ssh-config";
import { toYaml } from "../../model/render/yaml";
import { expectGolden } from "../support/golden";
import { planOf } from "../support/settings";

const node = { name: "no", address: "192.168.1.11", controlPlane: true, taints: [] };
const { spec } = planOf();

const withHosts = (spec) => ({ spec, controlPlanes: {} });

test("kubeadm's configuration", () => {
  expectGolden("kubeadm-init.yaml", initConfig(spec, node));
  expectGolden("kubeadm-join.yaml", joinConfig(spec, node));
});

test("a user's arguments are added to ours, and a worker gets no controlPlane section", () => {
  const kubeletExtraArgs = [{ name: "v", value: "2" }];
  const own = planOf({ kubeadm: { join: { nodeRegistration: { kubeletExtraArgs }, controlPlane: {} } } }).spec;
  const join = parseAllDocuments(joinConfig(own, { ...node, controlPlane: false }))[0].toJS();
  expect(join.nodeRegistration.kubeletExtraArgs).toEqual([
    { name: "node-ip", value: "192.168.1.11" },
    ...kubeletExtraArgs,
  ]);
  expect(join).not.toHaveProperty("controlPlane");
});

test.each(["1.7.24", "2.0.5", "2.2.1"])("containerd %s", (version) => {
  expectGolden(`containerd-${version}.toml`, containerdConfig(version, "registry.k8s.io/pause:3.10.1"));
});

test.each(["https://me:p%40ss@harbor.example/k8s/", "https://me:p%40ss@harbor.example/v2/k8s"])(
  "the mirror %s",
  (url) => {
    expect(parseToml(registryMirror(url))).toMatchObject({
      server: "https://harbor.example/v2/k8s",
      header: { authorization: `Basic ${btoa("me:p@ss")}` },
    });
  },
);

test("keepalived", () => expectGolden("keepalived.conf", keepalivedConfig(spec.endpoint, node.address, "eth0")));

test("flannel is given the nodes' MTU, since it takes off its own overhead", () => {
  const { data } = flannelObjects("10.244.0.0/16", 1400).find(({ kind }) => kind === "ConfigMap")!;
  expect(JSON.parse((data as object)["net-conf.json"]).Backend.MTU).toBe(1400);
});

test("the inventory and the SSH config", () => {
  const bastion = { host: "jump.example", user: "me", privateKeyFile: "~/my keys/100%", hostKey: "ssh-ed25519 BBBB" };
  const nodes: InventoryNode[] = [
    { name: "cp1", role: "both", address: "10.0.0.1", ssh: { host: "10.0.0.1", hostKey: "ssh-ed25519 AAAA comment" } },
    {
      name: "w1",
      role: "worker",
      address: "10.0.0.2",
      ssh: { host: "w1.example", port: 2222, privateKeyFile: "{{ key }} #1", bastion },
    },
    { name: "w2", role: "worker", address: "10.0.0.3", ssh: { host: "10.0.0.3", password: "hunter2", bastion } },
  ];
  expectGolden("inventory.ini", ansibleInventory(nodes));
  expectGolden("ssh_config", sshConfig(nodes));
  expect(ansibleInventory(nodes) + sshConfig(nodes)).not.toContain("hunter2");
});

test("a running cluster refuses a new range, and takes new join settings", () => {
  const refused = (changes) =>
    refusedSpecChanges(withHosts(spec), withHosts(planOf(changes).spec)).map((reason) => reason.split(" ")[0]);
  expect(refused({ serviceCidr: "10.97.0.0/16" })).toEqual(["kubernetes.serviceCidr"]);
  expect(refused({ kubeadm: { join: { timeouts: { discovery: "9m" } } }, swap: "disable" })).toEqual([]);
});

test("secrets are taken out of a log", () => {
  const log =
    "token abcdef.0123456789abcdef via http://me:pw@proxy, sudo s3cret\n-----BEGIN RSA PRIVATE KEY-----\nMIIE";
  expect(redact(log, ["s3cret", undefined])).toBe("token [secret] via http://[secret]@proxy, sudo [secret]\n[secret]");
});

test.each(["=", "<<", "a\tb"])("%j is quoted, since cloud-init's parser takes it in no other way", (text) =>
  expect(toYaml([text])).toBe(`- ${JSON.stringify(text)}\n`),
);
