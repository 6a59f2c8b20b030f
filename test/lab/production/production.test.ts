/** @jest-environment ./test/lab/support/in-sequence.js */
// examples/production on five bare hosts, with no step by hand.
import * as fs from "node:fs";
import * as path from "node:path";
import { parse } from "yaml";
import { moduleFolder } from "../../../lab/build/go";
import { METALLB } from "../../../lab/build/go-releases";
import { BUSYBOX_IMAGE, images, METALLB_VERSION } from "../../../lab/build/images";
import { DEV_NODES } from "../../../lab/dev";
import { GATEWAY } from "../../../lab/network";
import { CHECKOUT, labSource } from "../../../lab/paths";
import { run, until } from "../../../lab/processes";
import { Issuer, ISSUER_URL } from "../../../lab/services/issuer";
import { BUCKET, startObjectStore } from "../../../lab/services/object-store";
import { merge } from "../../../model/objects";
import { Kubectl } from "../support/cluster";
import { EditedStack } from "../support/edited-stack";
import { devSettings, lab, storedState } from "../support/stack";

const hosts = DEV_NODES.map((spec) => lab.node(spec));
const [cp1, , , w1, w2] = hosts;
const prod = new EditedStack("production");
const PASSPHRASE = "a-phrase-for-backups";
const eventually = (what: string, work: () => Promise<unknown>) =>
  until(what, 180, () => work().then(Boolean, () => false));
let issuer: Issuer;

async function as(kubeconfig: string) {
  const file = path.join(lab.folder, "other.kubeconfig");
  fs.writeFileSync(file, kubeconfig);
  return Kubectl.with(file);
}

async function expectLogsAndMetrics() {
  const kubectl = await prod.kubectl();
  await eventually("logs", () => kubectl.run("logs", "-n", "kube-system", "-l", "k8s-app=kube-proxy", "--tail=1"));
  await eventually("metrics", async () => (await kubectl.run("top", "nodes")).match(/\d+Mi/g).length === hosts.length);
  expect(await kubectl.run("get", "-n", "kube-system", "deployment/metrics-server", "-o", "yaml")).not.toContain(
    "insecure-tls",
  );
  expect(await cp1.shell("pgrep -ax kube-apiserver")).toContain("--kubelet-certificate-authority");
}

beforeAll(async () => {
  await lab.upstream.stop();
  await lab.upstream.start(await images({ metricsServer: true, metalLb: true }));
  await Promise.all([startObjectStore(lab), lab.installPlugin("kubernetes"), lab.installPlugin("random"), prod.open()]);
  issuer = await Issuer.start(lab);
});

test("the example comes up", async () => {
  await Promise.all(hosts.map((host) => host.powerOn()));
  const text = fs.readFileSync(path.join(CHECKOUT, "examples/production/Pulumi.prod.yaml"), "utf8");
  const example = parse(text.replaceAll("192.168.1.", "10.77.0.")).config["kubestead:cluster"];
  const module = await moduleFolder(`${METALLB}@v${METALLB_VERSION}`, labSource("go", "crane"));
  const s3 = { ...BUCKET, secretAccessKey: await prod.stack.encrypt(BUCKET.secretAccessKey) };
  prod.write(
    merge(merge(devSettings(), example), {
      kubernetes: {
        oidc: { issuerUrl: ISSUER_URL, caCertificate: issuer.caCertificate },
        backup: { keep: 1, s3, passphrase: await prod.stack.encrypt(PASSPHRASE) },
      },
      addons: { metalLb: { manifest: path.join(module, "config/manifests/metallb-native.yaml") } },
      sources: { registries: { "quay.io": `http://${GATEWAY}:5000/quay.io` } },
      hosts: { ssh: { user: "deploy" } },
    }),
  );
  await prod.stack.up();
  await prod.stack.expectNoChanges();
  const { passwords } = await prod.stack.outputs();
  expect(passwords.grafana).toHaveLength(24);
  for (const secret of [PASSPHRASE, passwords.grafana]) expect(storedState() + prod.stack.log).not.toContain(secret);
});

test("an OIDC token logs in, and a privileged pod is refused", async () => {
  const kubectl = await prod.kubectl();
  const { clusters } = parse((await prod.stack.outputs()).kubeconfig);
  const token = issuer.token({ aud: "kubernetes", email: "someone@example.com", groups: ["ops"] });
  const contexts = [{ name: "c", context: { cluster: clusters[0].name, user: "u" } }];
  const person = await as(
    JSON.stringify({ clusters, contexts, users: [{ name: "u", user: { token } }], "current-context": "c" }),
  );
  expect(await person.run("auth", "whoami")).toMatch(/oidc:someone@example.com[^]*oidc:ops/);
  await expect(kubectl.run("run", "root", `--image=${BUSYBOX_IMAGE}`, "--privileged")).rejects.toThrow(
    "violates PodSecurity",
  );
});

test("each pool has its own settings", async () => {
  const { items } = await (await prod.kubectl()).get("nodes");
  expect(items.map(({ status }) => status.capacity.pods)).toEqual(["110", "110", "110", "200", "30"]);
  const asked = "cat /etc/batch/queue 2>/dev/null; sysctl -n net.core.somaxconn";
  expect([await w2.shell(asked), await w1.shell(asked)]).toEqual([
    "nightly\n8192",
    expect.not.stringMatching(/nightly|8192/),
  ]);
});

test("a LoadBalancer Service answers from outside", async () => {
  const kubectl = await prod.kubectl();
  await kubectl.serve("shop", "w1");
  await kubectl.run("patch", "service", "shop", "-p", '{"spec":{"type":"LoadBalancer"}}');
  await eventually("its address", async () =>
    (await run(lab.network.inside(["curl", "-sfm", "3", "http://10.77.0.200/"]))).includes("shop"),
  );
  expect((await kubectl.get("service", "shop")).status.loadBalancer.ingress[0].ip).toBe("10.77.0.200");
});

test("logs and metrics work with verified certificates", expectLogsAndMetrics);

test("between runs a kubelet gets a new certificate, and none for a name that is not its own", async () => {
  const kubectl = await prod.kubectl();
  await w1.shell(`
request=$(openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:w1 -addext subjectAltName=DNS:w1,IP:10.77.0.10 | base64 -w0)
echo '{"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "a-forgery"}, "spec":
  {"request": "'$request'", "signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"]}}' |
  kubectl --kubeconfig /etc/kubernetes/kubelet.conf create --validate=false -f -
rm /var/lib/kubelet/pki/kubelet-server-*; systemctl restart kubelet`);
  await eventually("its certificate", () => w1.shell("ls /var/lib/kubelet/pki/kubelet-server-current.pem"));
  expect((await kubectl.get("csr", "a-forgery")).status).toEqual({});
  expect(await prod.cli("status")).toMatch(/Pending certificate requests, by:\s+- system:node:w1/);
  await kubectl.run("delete", "csr", "a-forgery");
});

test("a flag that the API server does not know restarts nothing", async () => {
  const withFlag = async (name: string, value: string) => {
    const { settings } = prod;
    const cluster = { apiServer: { extraArgs: [{ name, value }] } };
    prod.write(merge(settings, { kubernetes: { kubeadm: { cluster } } }));
    return prod.stack.failingUp().finally(() => prod.write(settings));
  };
  const before = await cp1.shell("pgrep -x kube-apiserver");
  expect(await withFlag("tls-min-verison", "VersionTLS13")).toContain("--tls-min-verison, which the kube-apiserver");
  expect(await cp1.shell("pgrep -x kube-apiserver")).toBe(before);
});

test("a node is maintained under the same gate, and status says what is wrong with it", async () => {
  await prod.cli("node", "drain", "w2");
  await w2.shell("systemctl stop kubelet");
  await prod.stack.up();
  const kubectl = await prod.kubectl();
  await eventually("it to be missed", async () => !(await kubectl.readyNodes()).includes("w2"));
  expect(await prod.stack.kubestead("status")).toMatchObject({
    code: 1,
    output: expect.stringContaining("w2: Its kubelet is stopped"),
  });
  await prod.cli("node", "reboot", "w2");
  expect(await kubectl.cordoned()).toEqual(["w2"]);
  await prod.cli("node", "resume", "w2");
  expect(await kubectl.cordoned()).toEqual([]);
});

test("ssh, a read-only login and a support bundle need nothing but the stack", async () => {
  const cli = [
    process.execPath,
    path.join(CHECKOUT, "entry/cli.js"),
    "ssh",
    "--stack=production",
    "w1",
    "--",
    "hostname",
  ] as const;
  expect(await run(lab.network.inside(cli), { cwd: prod.stack.folder, env: await lab.environment() })).toBe("w1\n");

  const reader = await as((await prod.stack.kubestead("kubeconfig", "--user=ci", "--read-only", "--hours=1")).stdout);
  expect(await reader.nodeNames()).toHaveLength(hosts.length);
  await expect(reader.run("get", "secrets", "-A")).rejects.toThrow("forbidden");

  await w1.shell(`echo "said ${PASSPHRASE} aloud" >>/var/log/kubestead-kubeadm.log`);
  const file = path.join(lab.folder, `support-${Date.now()}.tar.gz`);
  await prod.cli("support-bundle", "--output", file);
  expect(await run(["tar", "-tzf", file])).toMatch(/w2\/kubelet\.log/);
  expect(await run(["sh", "-c", `tar -xzOf ${file} | grep -a 'aloud\\|PRIVATE KEY'`])).toBe("said [secret] aloud\n");
});

test("the files and flags are as the page on CIS says", async () => {
  const secret = "/etc/kubernetes/{*.conf,manifests/*,pki/*.key,pki/etcd/*.key}";
  expect(await cp1.shell(`stat -c '%a %U:%G' ${secret} | sort -u`)).toBe("600 root:root");
  expect(await cp1.shell("stat -c %a /var/lib/etcd; find /etc/kubernetes/pki -perm /022")).toBe("700");
  expect((await cp1.shell("pgrep -a ^kube-")).match(/--profiling=false/g)).toHaveLength(3);
  expect(await cp1.shell("head -n 1 /var/log/kubernetes/audit.log")).toContain('"kind":"Event"');
  const { kubeletconfig } = JSON.parse(await (await prod.kubectl()).run("get", "--raw=/api/v1/nodes/w1/proxy/configz"));
  expect(kubeletconfig).toMatchObject({
    authentication: { anonymous: { enabled: false } },
    authorization: { mode: "Webhook" },
    rotateCertificates: true,
    seccompDefault: true,
    podPidsLimit: 4096,
  });
  expect(kubeletconfig.readOnlyPort ?? 0).toBe(0);
});

test("status says when etcd needs defragmenting, and the command gives the space back", async () => {
  await cp1.shell(`
for key in $(seq 120); do head -c 1000000 /dev/zero | tr '\\0' x | etcdctl put /junk/$key; done
etcdctl del --prefix /junk/
etcdctl compact --physical "$(etcdctl endpoint status -w fields | awk '$1 == "\\"Revision\\"" {print $3}')"`);
  await eventually("the advice", async () => (await prod.stack.kubestead("status")).output.includes("etcd defrag"));
  await prod.cli("etcd", "defrag");
  for (const host of hosts.slice(0, 3))
    expect(Number(await host.shell("stat -c %s /var/lib/etcd/member/snap/db"))).toBeLessThan(50e6);
});

test("destroy is refused, and deletes nothing even without its preview", async () => {
  expect(await prod.stack.failing("destroy", "--yes")).toContain("because it is protected");
  for (const flags of [[], ["--exclude-protected"]])
    expect(await prod.stack.failing("destroy", "--yes", "--skip-preview", ...flags)).toContain("nothing was deleted");
  await prod.stack.expectNoChanges();
});

test("a backup goes to the object store encrypted, is proved, and is restored from there", async () => {
  const kubectl = await prod.kubectl();
  const word = `word-${Date.now()}`;
  await cp1.shell("systemctl start kubestead-backup; sleep 1");
  await kubectl.run("create", "secret", "generic", word, "--from-literal=a=swordfish");
  await cp1.shell("systemctl start kubestead-backup");
  await kubectl.run("delete", "secret", word);
  const names = (await prod.cli("etcd", "list")).match(/^S3:\S+cp1\S+/gm);
  expect(names).toHaveLength(1);
  expect(await cp1.shell("head -qn 1 /var/backups/kubestead/*")).toBe("kubestead-backup-encrypted-v2");
  expect(JSON.parse((await prod.stack.kubestead("etcd", "verify", names[0], "--json")).stdout)).toMatchObject({
    encryptsSecrets: true,
    restoredOn: expect.stringMatching(/^cp/),
  });
  expect(await prod.cli("status")).toMatch(/MiB are in use[^]*last good backup is \d min old/);

  await prod.cli("etcd", "restore", names[0], "--yes");
  await prod.stack.up("--refresh");
  expect(atob((await (await prod.kubectl()).get("secret", word)).data.a)).toBe("swordfish");
  await expectLogsAndMetrics();
});

test("the encryption key is rotated by an edit that is killed once", async () => {
  const kubectl = await prod.kubectl();
  prod.write(merge(prod.settings, { kubernetes: { rotation: { encryptionKey: 1 } } }));
  await prod.stack.killUp(/cp2: writing with the new key/, async () => undefined);
  await prod.stack.up();
  const keys = await cp1.shell("cat /etc/kubernetes/pki/encryption.yaml");
  expect(keys.match(/key\d/g)).toEqual(["key2"]);
  expect(await kubectl.run("get", "secrets", "-A", "-o", "yaml")).toContain(btoa("swordfish"));
});

test("after a rotation of the CAs that is killed twice, the old kubeconfig is refused and the pods have kept running", async () => {
  const { kubeconfig } = await prod.stack.outputs();
  const containers = async () =>
    (await (await prod.kubectl()).get("pods", "-A")).items
      .filter(
        ({ metadata }) => metadata.labels?.tier !== "control-plane" && !metadata.name.startsWith("metrics-server"),
      )
      .map(({ metadata, status }) => [metadata.name, status.containerStatuses?.map(({ containerID }) => containerID)]);
  const before = await containers();
  const authorities = "cd /etc/kubernetes/pki; sha256sum {,front-proxy-,etcd/}ca.key";
  const oldKeys = (await cp1.shell(authorities)).trim().split("\n");

  prod.write(merge(prod.settings, { kubernetes: { rotation: { certificateAuthorities: 1 } } }));
  await prod.stack.killUp(/cp2: getting certificates from the new CAs/, async () => undefined);
  await prod.stack.killUp(/cp2: ending its trust/, async () => undefined);
  await prod.stack.up();
  await prod.stack.expectNoChanges();

  await expect((await as(kubeconfig)).nodeNames()).rejects.toThrow(/Unauthorized|provide credentials/);
  const newKeys = await cp1.shell(authorities);
  for (const key of oldKeys) expect(newKeys).not.toContain(key);
  expect(await containers()).toEqual(before);
  await expectLogsAndMetrics();
  // The DNS pods read the old CA as they started, and must still hear of a new Service.
  const kubectl = await prod.kubectl();
  await kubectl.serve("later", "w2");
  expect(await kubectl.fetch("shop", "later")).toBe("later");
});

test("a control plane joins again after the rotation, and serves the pods that are older than that", async () => {
  const { settings } = prod;
  const nodes = settings.hosts.nodes.filter(({ name }) => name !== "cp3");
  const bridge = await cp1.shell("cat /etc/kubernetes/pki/ca-bridge.pem");
  prod.write({ ...settings, hosts: { ...settings.hosts, nodes } });
  await prod.stack.up();
  prod.write(settings);
  await prod.stack.up();
  expect(await hosts[2].shell("openssl s_client -showcerts -connect 127.0.0.1:6443 </dev/null")).toContain(bridge);
  await expectLogsAndMetrics();
});

test("a program of the control plane that does not come up is quoted, and taken back", async () => {
  const { settings } = prod;
  const scheduler = { extraArgs: [{ name: "config", value: "/no/such/file" }] };
  prod.write(merge(settings, { kubernetes: { kubeadm: { cluster: { scheduler } } } }));
  expect(await prod.stack.failingUp()).toMatch(/The last lines of kube-scheduler:[^]*\/no\/such\/file/);
  expect(await cp1.shell("cat /etc/kubernetes/manifests/kube-scheduler.yaml")).not.toContain("/no/such/file");
});
