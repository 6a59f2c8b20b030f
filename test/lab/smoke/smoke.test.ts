import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { KUBERNETES_VERSION } from "../../../lab/build/kubernetes";
import { CONTAINERD_BUILD } from "../../../lab/build/releases";
import { DEV_NODES } from "../../../lab/dev";
import { PASSWORD_SUDOER } from "../../../lab/node/identity";
import { run } from "../../../lab/processes";
import { defaultsFor } from "../../../model/releases/support";
import { Kubectl } from "../support/cluster";
import { cloneCheckout, copyCheckout, devSettings, lab, Stack, storedState } from "../support/stack";

const NAMES = ["cp1", "cp2", "cp3", "w1"];
const hosts = DEV_NODES.filter(({ name }) => NAMES.includes(name)).map((spec) => lab.node(spec));
const privateKey = fs.readFileSync(lab.keyFile, "utf8");
let stack: Stack;
let kubectl: Kubectl;

beforeAll(async () => {
  stack = await Stack.open("smoke", await cloneCheckout("smoke"));
  // The dev stack, with secrets for the last test to look for.
  const settings = devSettings();
  settings.hosts.nodes[1].ssh = { privateKey: await stack.encrypt(privateKey) };
  settings.hosts.nodes[3].ssh = { user: PASSWORD_SUDOER.user, password: await stack.encrypt(PASSWORD_SUDOER.password) };
  // As for a user with no settings of containerd, kubestead then writes its current format.
  const { config } = settings.kubernetes.containerd;
  config.plugins = { "io.containerd.cri.v1.runtime": config.plugins["io.containerd.grpc.v1.cri"] };
  stack.write(settings);
});

afterAll(() => Promise.all(hosts.map((host) => host.remove())));

test("preview shows every resource before any host exists", async () => {
  const preparations = ["control-planes", "workers"].map((role) => `create Preparations ${role}`);
  const kinds = [
    "Preflight",
    "Firewall",
    "Releases",
    "Ledger",
    "Members",
    "Departures",
    "Intent",
    "ClusterInit",
    "Rollout",
    "PodNetwork",
    "Readiness",
    "BackupSchedule",
  ];
  expect(await stack.preview()).toEqual([...preparations, ...kinds.map((kind) => `create ${kind} cluster`)].sort());
});

test("four bare hosts are Ready nodes when up ends", async () => {
  await Promise.all(hosts.map((host) => host.powerOn()));
  for (const host of hosts) expect(await host.shell("command -v containerd kubeadm kubelet || echo bare")).toBe("bare");

  expect(await stack.up()).toContain("carries packets of 1350 bytes, and DNS answers");

  kubectl = await Kubectl.of(stack);
  expect(await kubectl.readyNodes()).toEqual(NAMES);
  expect(await kubectl.etcdMembers("cp1")).toEqual(["cp1", "cp2", "cp3"]);
  expect(await hosts[3].shell("sysctl -n fs.inotify.max_user_watches")).toBe("524288");
  const dns = await kubectl.get("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns");
  const running = dns.items.filter((pod) => !pod.metadata.deletionTimestamp);
  expect(new Set(running.map((pod) => pod.spec.nodeName)).size).toBe(2);
});

test("each host was logged in to once", async () => {
  for (const host of hosts) {
    expect(await host.shell("journalctl -u ssh -o cat | grep -cE 'Accepted .* for (deploy|ops) '")).toBe("1");
  }
});

test("the nodes run the current Kubernetes on upstream's containerd and runc, with tools for whoever logs in", async () => {
  const { nodeInfo } = (await kubectl.get("node", "w1")).status;
  expect(nodeInfo).toMatchObject({
    kubeletVersion: `v${KUBERNETES_VERSION}`,
    containerRuntimeVersion: `containerd://${CONTAINERD_BUILD}`,
  });
  expect(await hosts[3].shell("runc --version")).toContain(`runc version ${defaultsFor(KUBERNETES_VERSION).runc}`);
  expect(await hosts[3].shell("dpkg-query -W -f '${db:Status-Status}' containerd runc 2>&1; true")).not.toMatch(
    /^installed/,
  );

  const asUser = (command: string) => run(lab.ssh(`deploy@${hosts[1].address}`, `sudo ${command}`));
  expect(await asUser("kubectl get nodes -o name")).toContain("node/w1");
  expect(await asUser("crictl ps")).toContain("kube-apiserver");
  expect(await asUser("etcdctl member list")).toContain("cp3");
});

test("pods reach each other across nodes, through a Service and by DNS, with an MTU of 1350", async () => {
  const [, far] = await Promise.all([kubectl.serve("near", "w1"), kubectl.serve("far", "cp2")]);
  const service = await kubectl.get("service", "far");
  for (const host of [far.status.podIP, service.spec.clusterIP, "far.default.svc.cluster.local"]) {
    expect(await kubectl.fetch("near", host)).toBe("far");
  }
  expect(await kubectl.run("exec", "deployment/near", "--", "cat", "/sys/class/net/eth0/mtu")).toBe("1350");
});

test("the outputs work with ssh and Ansible", async () => {
  const { endpoint, nodes, sshConfig, ansibleInventory } = await stack.outputs();
  expect(endpoint).toBe("https://10.77.0.10:6443");
  expect(nodes[3]).toEqual({ name: "w1", role: "worker", address: "10.77.0.21" });

  const env = { ...(await lab.environment()), LC_ALL: "C.UTF-8" };
  const [configFile, inventoryFile] = ["ssh_config", "inventory.ini"].map((name) => path.join(stack.folder, name));
  fs.writeFileSync(configFile, sshConfig);
  fs.writeFileSync(inventoryFile, ansibleInventory);
  expect(await run(lab.network.inside(["ssh", "-F", configFile, "cp3", "hostname"]), { env })).toBe("cp3\n");

  const groups = JSON.parse(await run(["ansible-inventory", "-i", inventoryFile, "--list"], { env }));
  expect(groups.kube_control_plane.hosts).toEqual(["cp1", "cp2", "cp3"]);
  expect(groups.etcd.hosts).toEqual(["cp1", "cp2", "cp3"]);
  expect(groups.kube_node.hosts).toEqual(["w1"]);
  expect(groups.k8s_cluster.children).toEqual(["kube_control_plane", "kube_node"]);
  const ansible = lab.network.inside(["ansible", "-i", inventoryFile, "kube_node", "-m", "raw", "-a", "hostname"]);
  expect(await run(ansible, { env })).toMatch(/^w1\r?$/m);
});

test("a refresh finds nothing, and preview is empty, also from another checkout", async () => {
  await stack.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes");
  await stack.pulumi("preview", "--expect-no-changes");

  const elsewhere = await copyCheckout("another place");
  fs.copyFileSync(stack.file, path.join(elsewhere, path.basename(stack.file)));
  await (await Stack.open(stack.name, elsewhere)).pulumi("preview", "--expect-no-changes");
  expect(storedState()).not.toContain(stack.folder);
});

test("no key, password, token or kubeconfig is in the state or the log", async () => {
  const { user } = parse((await stack.outputs()).kubeconfig).users[0];
  const caKey = await hosts[0].shell("sed -n 2p /etc/kubernetes/pki/ca.key");
  const everything = storedState() + stack.log;
  expect(everything).toContain("ciphertext");
  const password = PASSWORD_SUDOER.password.slice(0, 12);
  for (const secret of [password, privateKey.split("\n")[3], user["client-key-data"].slice(60, 120), caKey]) {
    expect(everything.includes(secret)).toBe(false);
  }
  expect(everything.match(/PRIVATE KEY|client-key-data|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g)).toBeNull();
  const secrets = await kubectl.get("secrets", "-n", "kube-system");
  expect(secrets.items.filter(({ data }) => atob(data.description ?? "").includes("to join"))).toEqual([]);
});

test("preview is empty with every host switched off", async () => {
  await Promise.all(hosts.map((host) => host.powerOff()));
  await stack.pulumi("preview", "--expect-no-changes");
});
