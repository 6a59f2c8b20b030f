// A bundle is made, upstream is stopped, and a cluster is built from the bundle alone. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { GATEWAY } from "../../../lab/network";
import { PASSWORD_SUDOER } from "../../../lab/node/identity";
import { attempt, run, until } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";
import { Kubectl } from "../support/cluster";
import { devSettings, lab, Stack, storedState } from "../support/stack";

const [cp1, w1, w2] = [11, 21, 22].map((number, index) => lab.node({ name: ["cp1", "w1", "w2"][index], number }));
const depot = lab.node({ name: "depot", number: 9 });
const settings = devSettings();
const hostEntry = ({ name, address }: typeof cp1, role: string) => ({ name, address, role });
let stack: Stack;
let kubectl: Kubectl;

const at = (name: string) => path.join(stack.folder, name);
const tryCli = async (...args: string[]) =>
  attempt(lab.network.inside([process.execPath, "entry/cli.js", ...args]), {
    cwd: stack.folder,
    env: await lab.environment(),
  });

async function cli(...args: string[]) {
  const { code, output } = await tryCli(...args);
  if (code !== 0) throw new Error(output);
  return output;
}

async function failingCli(...args: string[]) {
  const { code, output } = await tryCli(...args);
  expect(code).toBe(1);
  return output;
}

/** Calls the mirror's registry as its admin. */
async function registry(method: string, urlPath: string) {
  const { url, username, password, caCertificate } = (await stack.outputs()).mirror;
  fs.writeFileSync(at("mirror.crt"), caCertificate);
  const curl = [
    "curl",
    "-sS",
    "--cacert",
    at("mirror.crt"),
    "-u",
    `${username}:${password}`,
    "-X",
    method,
    "-i",
    "-H",
    "Accept: application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json",
  ] as const;
  return run(lab.network.inside([...curl, `${url}/v2/${urlPath}`]), { env: await lab.environment() });
}

beforeAll(async () => {
  await installPackages(["skopeo"]);
  await Promise.all([cp1, w1, w2, depot].map((host) => host.powerOn()));
  stack = await Stack.open("offline");
  await run(
    [
      "bash",
      "-c",
      "for name in ours theirs; do openssl genpkey -algorithm ed25519 -out $name.key; openssl pkey -in $name.key -pubout -out $name.pub; done",
    ],
    { cwd: stack.folder },
  );
  fs.writeFileSync(at("app.yaml"), `kind: Pod\nspec:\n  containers:\n    - image: ${BUSYBOX_IMAGE}\n`);
  const key = fs.readFileSync(path.join(await debian("trixie"), "repository/key.asc"), "utf8");
  settings.sources.apt = [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key }];
  settings.offline = {
    bundle: "site.bundle",
    platforms: [{ os: "debian-13" }],
    mirror: "w1",
    manifests: ["app.yaml"],
    publicKey: fs.readFileSync(at("ours.pub"), "utf8"),
  };
  const sudoer = { user: PASSWORD_SUDOER.user, password: await stack.encrypt(PASSWORD_SUDOER.password) };
  settings.hosts.nodes = [hostEntry(cp1, "control-plane"), { ...hostEntry(w1, "worker"), ssh: sudoer }];
  stack.write(settings);
});

afterAll(async () => {
  await Promise.all([cp1, w1, w2, depot].map((host) => host.remove()));
  await lab.upstream.start();
});

test("bundle create resumes after a break, and writes signed parts", async () => {
  const create = ["bundle", "create", stack.file, "--sign", "ours.key", "--split", "200Mi"];
  stack.write({ ...settings, offline: { ...settings.offline, images: ["ghcr.io/no/such:image"] } });
  expect(await failingCli(...create)).toContain("ghcr.io/no/such:image");
  const cached = fs.readdirSync(at("site.bundle.cache")).length;

  stack.write(settings);
  const [, total, fetched] = /(\d+) blobs, of which (\d+) were fetched/.exec(await cli(...create))!;

  expect(cached).toBeGreaterThan(50);
  // All but app.yaml, which has no digest to be known by.
  expect(Number(total) - Number(fetched)).toBe(cached - 1);
  expect(
    fs
      .readdirSync(stack.folder)
      .filter((name) => name.startsWith("site.bundle"))
      .join(),
  ).toMatch(/^(site\.bundle\.part-\d-of-\d,?){2,}$/);
});

test("a delta holds only what is new", async () => {
  stack.write({ ...settings, offline: { ...settings.offline, packages: ["nftables"] } });
  await cli("bundle", "create", stack.file, "--sign", "ours.key", "--base", "site.bundle", "-o", "delta.bundle");
  await cli("bundle", "create", stack.file, "--base", "delta.bundle", "-o", "other.bundle");
  expect(fs.statSync(at("delta.bundle")).size).toBeLessThan(5 * 2 ** 20);
  expect(await failingCli("bundle", "create", stack.file, "--base", "delta.bundle")).toContain(
    "a delta replaces no file",
  );
  stack.write(settings);
});

test("with upstream stopped, list and verify work, and each kind of damage is named", async () => {
  await lab.upstream.stop();
  expect(await cli("bundle", "list", "site.bundle")).toMatch(
    /docker.io\/library\/busybox:lab[\s\S]*registry.k8s.io\/etcd[\s\S]*debian-13\/amd64: /,
  );
  expect(await cli("bundle", "verify", "site.bundle", "--stack", stack.file)).toContain("its signature is good");
  const verified = JSON.parse(
    (await tryCli("bundle", "verify", "site.bundle", "--stack", stack.file, "--json")).stdout,
  );
  expect(verified).toEqual({ blobs: expect.any(Number), signature: "good", problems: [] });
  expect(await failingCli("bundle", "verify", "site.bundle", "--key", "theirs.pub")).toContain(
    "site.bundle: its signature is not from this key",
  );
  expect(await failingCli("bundle", "verify", "delta.bundle", "--base", "other.bundle")).toMatch(
    /delta.bundle: it is a delta on the bundle \w+, but other.bundle is/,
  );

  const part = fs.readdirSync(stack.folder).find((name) => name.includes("part-2"))!;
  fs.renameSync(at(part), at("aside"));
  expect(await stack.failing("preview")).toContain(`a part is missing: ${part}`);
  const bytes = fs.readFileSync(at("aside"));
  bytes[5_000_000] ^= 1;
  fs.writeFileSync(at(part), bytes);
  expect(await stack.failingUp()).toMatch(new RegExp(`${part}.* is damaged`));
  expect(await w1.shell("ls -d /var/lib/kubestead* 2>/dev/null; true")).toBe("");
  fs.renameSync(at("aside"), at(part));
});

test("a bundle that lacks things is refused at preview, with all of them named", async () => {
  const offline = {
    ...settings.offline,
    images: ["nginx:1"],
    packages: ["htop"],
    platforms: [{ os: "debian-13" }, { os: "debian-12", arch: "arm64" }],
  };
  stack.write({ ...settings, offline, kubernetes: { ...settings.kubernetes, version: "1.37.4" } });
  const refusal = await stack.failing("preview");
  for (const lack of [
    "Kubernetes 1.37.4",
    "the image docker.io/library/nginx:1",
    "the package htop",
    "all packages for debian-12/arm64",
    "kube-proxy:v1.37.3 for arm64",
  ]) {
    expect(refusal).toContain(lack);
  }
  stack.write(settings);
});

test("a manifest that was edited after the bundle was made is refused", async () => {
  const bundled = fs.readFileSync(at("app.yaml"), "utf8");
  fs.writeFileSync(at("app.yaml"), bundled.replace(":lab", ":newer"));
  try {
    expect(await stack.failing("preview")).toContain("app.yaml as it is now");
    expect(await failingCli("bundle", "verify", "site.bundle", "--stack", stack.file)).toContain(
      "app.yaml as it is now",
    );
  } finally {
    fs.writeFileSync(at("app.yaml"), bundled);
  }
});

test("a cluster is built from the bundle alone, and a pod runs an upstream-named image", async () => {
  expect(await stack.up()).toContain("DNS answers");
  kubectl = await Kubectl.of(stack);
  expect(await kubectl.readyNodes()).toEqual(["cp1", "w1"]);
  expect((await kubectl.serve("web", "cp1")).spec.containers[0].image).toBe(BUSYBOX_IMAGE);
  await stack.pulumi("preview", "--expect-no-changes");
  const { password } = (await stack.outputs()).mirror;
  expect((storedState() + stack.log).match(new RegExp(`${password}|PRIVATE KEY|//node:`))).toBeNull();
});

test("the registry needs a password, and the nodes' own cannot push", async () => {
  const status = (method: string, header: string) =>
    cp1.shell(
      `curl -s -o /dev/null -w '%{http_code}' -X ${method} ${header} https://${w1.address}:5000/v2/${method === "GET" ? "" : "x/blobs/uploads/"}`,
    );
  const asNode = `-H "Authorization: $(grep -m1 -oP 'Basic [^"]+' /etc/containerd/certs.d/docker.io/hosts.toml)"`;
  expect([await status("GET", ""), await status("GET", asNode), await status("POST", asNode)]).toEqual([
    "401",
    "200",
    "401",
  ]);
});

test("after the mirror has rebooted, it serves NTP and DNS, and a worker joins", async () => {
  await w1.powerOff();
  await w1.powerOn();
  settings.hosts.nodes.push(hostEntry(w2, "worker"));
  stack.write(settings);
  expect(await stack.pulumi("preview")).toContain("note: w2 will join.");
  await stack.up();

  expect(await kubectl.readyNodes()).toContain("w2");
  expect(await w2.shell("getent hosts cp1; timeout 3 getent hosts example.com; echo $?")).toMatch(
    /^10.77.0.11 +cp1\n2$/,
  );
  const ntp = `exec 3<>/dev/udp/${w1.address}/123; { printf '\\x23'; head -c 47 /dev/zero; } | dd bs=48 iflag=fullblock status=none >&3; timeout 5 head -c 2 <&3 | od -An -tu1`;
  expect((await w2.shell(ntp)).split(/ +/)).toEqual(["36", "10"]);
  expect(await w2.shell("cat /etc/systemd/timesyncd.conf.d/kubestead.conf")).toContain(`NTP=${w1.address}`);
});

test("an image deleted from the registry comes back with a refresh", async () => {
  const manifest = "docker.io/library/busybox/manifests";
  const digest = /docker-content-digest: (\S+)/i.exec(await registry("GET", `${manifest}/lab`))![1];
  expect(await registry("DELETE", `${manifest}/${digest}`)).toContain(" 202 ");
  expect(await registry("GET", `${manifest}/lab`)).toContain(" 404 ");
  await stack.up("--refresh");
  await kubectl.serve("again", "w2");
});

test("`kubestead seed` takes the bundle too, over SSH, and skopeo reads both it and the result", async () => {
  const { url, username, password } = (await stack.outputs()).mirror;
  fs.mkdirSync(at("bin"));
  fs.writeFileSync(
    at("bin/ssh"),
    `#!/bin/sh\nexec /usr/bin/ssh -F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null "$@"\n`,
    { mode: 0o755 },
  );
  const env = await lab.environment();
  const inLab = (script: string) =>
    run(lab.network.inside(["bash", "-euc", script]), {
      cwd: stack.folder,
      env: { ...env, PATH: `${at("bin")}:${env.PATH}` },
    });
  await inLab(`node entry/cli.js seed delta.bundle --base site.bundle --key ours.pub --ca mirror.crt --ssh root@${cp1.address} --to ${url.replace("//", `//${username}:${password}@`)}/copy
    skopeo copy -q --src-tls-verify=false --src-creds ${username}:${password} docker://${new URL(url).host}/copy/${BUSYBOX_IMAGE} dir:pulled
    cat site.bundle.part-* >whole.tar; skopeo copy -q oci-archive:whole.tar:${BUSYBOX_IMAGE} dir:direct`);
  expect(fs.readdirSync(at("pulled"))).toEqual(fs.readdirSync(at("direct")));
});

test("the mirror moves to a host outside the cluster, with a delta on top", async () => {
  settings.hosts.nodes.push(hostEntry(depot, "none"));
  Object.assign(settings.offline, {
    mirror: "depot",
    bundle: "delta.bundle",
    bases: ["site.bundle"],
    packages: ["nftables"],
  });
  stack.write(settings);
  await stack.up();

  expect(await kubectl.nodeNames()).toEqual(["cp1", "w1", "w2"]);
  expect(await w1.shell("ls -d /var/lib/kubestead-mirror 2>/dev/null; pgrep nginx; true")).toBe("");
  await until("w1 to be Ready", 60, async () => (await kubectl.readyNodes()).includes("w1"));
  await kubectl.serve("moved", "w1");
  expect(
    await w1.shell(`curl -fsS https://${depot.address}:5000/files/apt/trixie/Packages | grep -cx 'Package: nftables'`),
  ).toBe("1");
});

test("destroy takes the mirror away, and gives the hosts their own DNS back", async () => {
  await stack.destroy();
  expect(
    await depot.shell("ls -d /var/lib/kubestead-mirror 2>/dev/null; systemctl list-units --no-legend 'kubestead-*'"),
  ).toBe("");
  expect(await cp1.shell("cat /etc/resolv.conf")).toBe(`nameserver ${GATEWAY}`);
});

test("a program of one's own gives `offline` to KubeadmCluster", async () => {
  const { kubernetes, sources, hosts, offline } = settings;
  const args = { kubernetes, sources, mtu: hosts.mtu, offline };
  fs.writeFileSync(
    at("program.js"),
    `const { KubeadmCluster, ControlPlaneNode } = require("kubestead");
    const machine = (address) => ({ address, ssh: { host: address } });
    const nodes = [new ControlPlaneNode("cp1", { machine: machine("${cp1.address}"), runsWorkloads: true })];
    const otherMachines = { depot: machine("${depot.address}") };
    exports.kubeconfig = new KubeadmCluster("own", { ...${JSON.stringify(args)}, nodes, otherMachines }).kubeconfig;`,
  );
  const own = await Stack.open("own", stack.folder);
  await own.up();
  await (await Kubectl.of(own)).serve("own", "cp1");
  await own.expectNoChanges();
  expect((await own.kubestead("bundle", "request")).stdout).toBe("own.request.json\n");
});
