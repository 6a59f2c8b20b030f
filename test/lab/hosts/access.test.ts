// Hosts as a company has them: behind a bastion and a proxy, with two networks, passwords, and two releases of Debian.
import * as fs from "node:fs";
import * as path from "node:path";
import { GATEWAY } from "../../../lab/network";
import { PASSWORD_SUDOER } from "../../../lab/node/identity";
import { run } from "../../../lab/processes";
import { Kubectl } from "../support/cluster";
import { DESTROY, devSettings, lab, Stack, storedState } from "../support/stack";

const bastion = lab.node({ name: "bastion", number: 5, management: true });
const solo = lab.node({ name: "solo", number: 31, management: true });
const old = lab.node({ name: "old", number: 32, management: true, release: "bookworm" });
const PROXY_PASSWORD = "pr0xy-s3cret";
const settings = devSettings();
let stack: Stack;

/** Each of the lab's repositories is signed with a key of its own. */
async function bothKeys() {
  const env = { GNUPGHOME: fs.mkdtempSync(path.join(lab.folder, "gpg-")) };
  const keys = ["bookworm", "trixie"].map((release) => path.join(lab.folder, "www/debian", release, "key.asc"));
  await run(["gpg", "--batch", "--no-autostart", "--import", ...keys], { env });
  return run(["gpg", "--armor", "--export"], { env });
}

beforeAll(async () => {
  await Promise.all([bastion, solo, old].map((host) => host.powerOn()));
  stack = await Stack.open("access");
  const keyFile = path.join(stack.folder, "my key");
  fs.copyFileSync(lab.keyFile, keyFile);
  await run(["ssh-keygen", "-q", "-p", "-N", "open sesame", "-f", keyFile]);
  const password = await stack.encrypt(PASSWORD_SUDOER.password);
  await solo.shell("echo 'AllowTcpForwarding no' >/etc/ssh/sshd_config.d/hard.conf && systemctl reload ssh");
  await old.shell("rm /etc/apt/sources.list /etc/apt/trusted.gpg.d/lab.asc");

  settings.kubernetes.endpoint = { host: solo.address };
  settings.kubernetes.kubelet = { ...settings.kubernetes.kubelet, maxPods: 77 };
  settings.kubernetes.kubeadm = {
    cluster: { apiServer: { certSANs: ["api.example.com"] } },
    patches: { "kube-scheduler.yaml": { metadata: { annotations: { patched: "yes" } } } },
  };
  // Upstream's own addresses, which the lab's proxy answers for.
  settings.sources = {
    checksums: settings.sources.checksums,
    proxy: { url: await stack.encrypt(`http://me:${PROXY_PASSWORD}@${GATEWAY}:3128`) },
    caCertificate: fs.readFileSync(lab.upstream.certificateFile, "utf8"),
    apt: [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key: await bothKeys() }],
  };
  settings.hosts.ssh = { port: 2222, bastion: { host: bastion.address, user: "deploy", privateKeyFile: lab.keyFile } };
  settings.hosts.nodes = [
    {
      name: "solo",
      address: solo.address,
      role: "both",
      ssh: { host: solo.managementAddress, user: PASSWORD_SUDOER.user, password, hostKey: solo.hostKey },
    },
    {
      name: "old",
      address: old.address,
      role: "worker",
      ssh: {
        host: old.managementAddress,
        user: PASSWORD_SUDOER.user,
        sudoPassword: password,
        privateKeyFile: "my key",
        passphrase: await stack.encrypt("open sesame"),
      },
    },
  ];
});

afterAll(() => Promise.all([bastion, solo, old].map((host) => host.remove())));

test("preflight reports every problem of every host at once, and changes nothing", async () => {
  const machineId = await solo.shell("cat /etc/machine-id");
  await old.shell(`cp /etc/machine-id /tmp/id; echo ${machineId} >/etc/machine-id
    echo '/swapfile file 1024 0 -2' >>/run/lab/swaps; mkdir -p /etc/rancher/node; touch /etc/rancher/node/password`);
  await solo.shell("systemd-run --unit=squatter systemd-socket-activate --listen=6443 --accept cat");
  const broken = structuredClone(settings);
  broken.hosts.mtu = 1500;
  broken.hosts.nodes.push(
    { name: "off", address: "10.77.0.99", role: "worker" },
    {
      name: "locked",
      address: bastion.address,
      role: "worker",
      ssh: { user: "stranger", password: await stack.encrypt("not the one") },
    },
    { name: "impostor", address: "10.77.0.98", role: "worker", ssh: { host: bastion.address, hostKey: old.hostKey } },
  );
  stack.write(broken);

  const failure = await stack.failingUp();

  for (const problem of [
    "solo: has something listening on port 6443",
    "solo: has an MTU of 1400 on eth0, below the stack's 1500",
    "old: has swap on (/swapfile)",
    "old: belongs to another cluster: it has /etc/rancher/node/password",
    "old, solo: have the same /etc/machine-id",
    "off: cannot reach root@10.77.0.99:2222",
    "locked: stranger@10.77.0.5:2222 refused the login",
    "impostor: the host key of root@10.77.0.5:2222 has changed",
  ]) {
    expect(failure).toContain(problem);
  }
  for (const host of [solo, old])
    expect(await host.shell("ls -d /var/lib/kubestead /usr/bin/curl 2>/dev/null; true")).toBe("");
  await old.shell(
    "cat /tmp/id >/etc/machine-id; rm -r /etc/rancher; echo 'Filename Type Size Used Priority' >/run/lab/swaps",
  );
  await solo.shell("systemctl stop squatter");
});

test("a mirror whose file and checksum both differ from upstream's is caught by default", async () => {
  stack.write({ ...settings, sources: { ...settings.sources, checksums: undefined } });
  expect(await stack.failingUp()).toMatch(
    /cni-plugins-linux-amd64\S+ has the SHA-512 checksum \w{128}, but should have/,
  );
  expect(await solo.shell("ls /opt/cni/bin 2>/dev/null; true")).toBe("");
});

test("a download with the wrong checksum is not installed", async () => {
  const checksums = { ...settings.sources.checksums, "kubeadm-amd64": "0".repeat(64), "kubeadm-arm64": "0".repeat(64) };
  stack.write({ ...settings, sources: { ...settings.sources, checksums } });
  expect(await stack.failingUp()).toMatch(
    /https:\/\/dl.k8s.io\/release\/v[\d.]+\/bin\/linux\/\w+\/kubeadm has the SHA-256 checksum \w{64}, but should have 0{64}/,
  );
  expect(await solo.shell("ls /usr/local/bin")).not.toContain("kube");
});

test("the cluster comes up from upstream's addresses, through the proxy and the bastion", async () => {
  stack.write(settings);
  await stack.up();

  const kubectl = await Kubectl.of(stack);
  const { items } = await kubectl.get("nodes");
  expect(await kubectl.readyNodes()).toEqual(["old", "solo"]);
  expect(items.map((node) => node.status.addresses[0].address)).toEqual([old.address, solo.address]);
  expect(items.map((node) => node.metadata.annotations["flannel.alpha.coreos.com/public-ip"])).toEqual([
    old.address,
    solo.address,
  ]);
  expect(items[0].status.nodeInfo.osImage).toContain("bookworm");
  const requests = fs.readFileSync(lab.upstream.server.logFile, "utf8");
  for (const url of [
    "https://registry.k8s.io/v2/pause/",
    "https://ghcr.io/v2/flannel-io/",
    "https://github.com/containernetworking/",
    "https://github.com/containerd/",
    "https://github.com/opencontainers/runc/",
    "https://github.com/kubernetes-sigs/cri-tools/",
    `http://${GATEWAY}/debian/bookworm/`,
  ]) {
    expect(requests).toContain(`proxy ${url}`);
  }
});

test("kubeadm and kubelet settings are passed through", async () => {
  const kubectl = await Kubectl.of(stack);
  expect((await kubectl.get("node", "old")).status.capacity.pods).toBe("77");
  expect(await solo.shell("openssl x509 -in /etc/kubernetes/pki/apiserver.crt -noout -text")).toContain(
    "api.example.com",
  );
  expect((await kubectl.get("pod", "-n", "kube-system", "kube-scheduler-solo")).metadata.annotations.patched).toBe(
    "yes",
  );
});

test("passwords stay out of the state, the log and the control plane's pods", async () => {
  const everything =
    storedState() + stack.log + (await solo.shell("cat /etc/kubernetes/manifests/*; systemctl show containerd"));
  for (const secret of [PROXY_PASSWORD, "open sesame", "not the one", PASSWORD_SUDOER.password.slice(0, 12)]) {
    expect(everything.includes(secret)).toBe(false);
  }
});

test("the SSH config and the inventory go through the bastion", async () => {
  const { sshConfig, ansibleInventory } = await stack.outputs();
  const options = { cwd: stack.folder, env: { ...(await lab.environment()), LC_ALL: "C.UTF-8" } };
  fs.writeFileSync(path.join(stack.folder, "ssh_config"), sshConfig);
  fs.writeFileSync(path.join(stack.folder, "inventory.ini"), ansibleInventory);
  expect(await run(lab.network.inside(["ssh", "-F", "ssh_config", "old", "hostname"]), options)).toBe("old\n");
  expect(
    await run(lab.network.inside(["ansible", "-i", "inventory.ini", "solo", "-m", "raw", "-a", "hostname"]), options),
  ).toMatch(/^solo\r?$/m);
});

test("another stack cannot take these hosts", async () => {
  const other = await Stack.open("intruder");
  other.write({
    ...devSettings(),
    hosts: { mtu: 1400, nodes: [{ name: "solo", address: solo.address, role: "both" }] },
  });
  expect(await other.failingUp()).toContain("solo: belongs to another cluster, kubestead/access/dev");
});

test("a changed host key stops the run until the new one is pinned", async () => {
  await old.shell(
    "rm /etc/ssh/lab_host_key*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/lab_host_key; systemctl restart ssh",
  );
  settings.kubernetes.sysctls["fs.inotify.max_user_watches"] = 999999;
  stack.write(settings);
  expect(await stack.failingUp()).toMatch(/old: the host key of \S+ has changed: expected SHA256:\S+, got SHA256:/);
  expect(await old.shell("sysctl -n fs.inotify.max_user_watches")).toBe("524288");

  settings.hosts.nodes[1].ssh.hostKey = (await old.shell("ssh-keygen -lf /etc/ssh/lab_host_key")).split(" ")[1];
  stack.write(settings);
  expect(await stack.up()).not.toContain(": joining");
  expect(await old.shell("sysctl -n fs.inotify.max_user_watches")).toBe("999999");
});

test("destroy stops at a host that is off, until it is forgotten", async () => {
  await old.powerOff();
  expect(await stack.failing(...DESTROY)).toContain("KUBESTEAD_FORGET_HOSTS=old");
  expect((await stack.attempt(DESTROY, { KUBESTEAD_FORGET_HOSTS: "old" })).code).toBe(0);
  expect(await solo.shell("ls /usr/local/bin")).toBe("");
});
