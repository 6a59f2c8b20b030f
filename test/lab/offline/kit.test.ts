// A closed site's first two months, worked from a bare host inside. Each test starts where the last ended.
import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import { debian } from "../../../lab/build/debian";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { OciLayout } from "../../../lab/build/oci-layout";
import { helmProgram, toolReleases } from "../../../lab/build/tools";
import { GATEWAY } from "../../../lab/network";
import { labSource } from "../../../lab/paths";
import { attempt, Daemon, run } from "../../../lab/processes";
import { AptSuite } from "../../../lab/services/apt-suite";
import { copyCheckout, devSettings, lab } from "../support/stack";

const [cp1, w1, depot, desk] = Object.entries({ cp1: 11, w1: 21, depot: 9, desk: 8 }).map(([name, number]) =>
  lab.node({ name, number }),
);
const machines = [cp1, w1, depot];
const siteDns = new Daemon(lab.folder, "site-dns");
const settings = devSettings();
const MIB = 2 ** 20;
const PROJECT = "kubestead-site";
const IN_PROJECT = `cd ${PROJECT} && . ./activate && export PULUMI_CONFIG_PASSPHRASE=site KUBECONFIG=~/kubeconfig`;
const UP = "pulumi up --yes --skip-preview --non-interactive --color=never";
let folder: string, rootfs: string, security: AptSuite, updates: AptSuite, printed: string;
let versions: Record<string, string>;

const at = (name: string) => path.join(folder, name);
const writeStackFile = () =>
  fs.writeFileSync(
    at("Pulumi.site.yaml"),
    stringify({ config: { "kubestead:cluster": settings } }, { aliasDuplicateObjects: false }),
  );
const onDesk = (command: string) => attempt(lab.ssh(`root@${desk.address}`, command));
const versionsOn = (host: typeof cp1) => host.shell("dpkg-query -W -f '${Version}\\n' libssl3t64 sed sudo");

async function tryOutside(...args: string[]) {
  const command = lab.network.inside([process.execPath, "entry/cli.js", ...args]);
  return attempt(command, { cwd: folder, env: await lab.environment() });
}

async function succeeding(result: ReturnType<typeof attempt>) {
  const { code, output } = await result;
  fs.appendFileSync(path.join(lab.folder, "pulumi.log"), output);
  if (code !== 0) throw new Error(output.slice(-8000));
  return output;
}

async function failing(result: ReturnType<typeof attempt>) {
  const { code, output } = await result;
  if (code === 0) throw new Error(`It should have failed:\n${output.slice(-8000)}`);
  return output;
}

const outside = (...args: string[]) => succeeding(tryOutside(...args));
const tryInside = (command: string) => onDesk(`${IN_PROJECT} && ${command}`);
const inside = (command: string) => succeeding(tryInside(command));
const jsonInside = async (command: string) => JSON.parse((await tryInside(command)).stdout);

const carry = (file: string, to: string) =>
  run(["sh", "-c", '"$@" <"$0"', file, ...lab.ssh(`root@${desk.address}`, `cat >${to}`)]);

/** An image of the site's own, with a signature that refers to it. */
async function saveImage(name: string, bytes: number) {
  const layout = new OciLayout(at(name));
  const image = layout.name(`registry.example.org/tool:${name}`, layout.image([await layout.layer(bytes)]));
  layout.name(undefined, layout.artifact(name, image));
}

/** Its image is named nowhere but in its values and the stack's. */
async function publishChart() {
  const repository = path.join(lab.folder, "charts");
  const container = {
    name: "shop",
    image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}",
    command: ["sh", "-c", "echo open >/tmp/index.html; exec httpd -f -p 80 -h /tmp"],
  };
  const metadata = { name: "shop", labels: { app: "shop" } };
  const template = { metadata, spec: { terminationGracePeriodSeconds: 1, containers: [container] } };
  const files = {
    "Chart.yaml": { apiVersion: "v2", name: "shop", version: "1.0.0" },
    "values.yaml": { image: { repository: BUSYBOX_IMAGE.replace(/:.*/, ""), tag: "no-such-tag" } },
    "templates/shop.yaml": {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: metadata.labels }, template },
    },
  };
  fs.mkdirSync(path.join(repository, "shop/templates"), { recursive: true });
  for (const [name, content] of Object.entries(files))
    fs.writeFileSync(
      path.join(repository, "shop", name),
      stringify(content, { lineWidth: 0, aliasDuplicateObjects: false }),
    );
  const helm = await helmProgram();
  await run([helm, "package", "shop"], { cwd: repository });
  await run([helm, "repo", "index", "."], { cwd: repository });
  lab.upstream.publish({ charts: repository });
}

beforeAll(async () => {
  lab.upstream.publish(await toolReleases(["kubernetes"]));
  await Promise.all([...machines, desk].map((host) => host.powerOn()));
  const server = ["--require", require.resolve("tsx/cjs"), labSource("services", "site-dns.ts")];
  siteDns.start(lab.network.inside([process.execPath, ...server, GATEWAY, "wiki.site.example", "10.77.0.99"]));
  folder = await copyCheckout("outside");
  rootfs = path.join(await debian("trixie"), "rootfs");
  security = new AptSuite(lab, "trixie-security");
  updates = new AptSuite(lab, "trixie-updates");
  await Promise.all([security.index(), updates.index(), publishChart(), saveImage("old", 30 * MIB)]);
  await run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", at("key.pem")]);

  const key = fs.readFileSync(path.join(rootfs, "../repository/key.asc"), "utf8");
  settings.name = "site";
  Object.assign(settings.sources, {
    apt: [
      { url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key },
      ...[security, updates].map(({ url }) => ({ url, suite: "./", trusted: true })),
    ],
    node: `http://${GATEWAY}/nodejs.org/dist`,
    pulumi: `http://${GATEWAY}/github.com/pulumi/pulumi/releases/download`,
    plugins: `http://${GATEWAY}/github.com/pulumi`,
    helm: `http://${GATEWAY}/get.helm.sh`,
  });
  settings.hosts.ssh = { ...settings.hosts.ssh, privateKeyFile: "~/key" };
  settings.hosts.nodes = machines.map(({ name, address }, index) => ({
    name,
    address,
    role: ["both", "worker", "none"][index],
  }));
  settings.offline = {
    bundle: "site.bundle",
    platforms: [{ os: "debian-13" }],
    mirror: "depot",
    images: ["./old"],
    packages: ["nftables"],
  };
  const values = { image: { tag: BUSYBOX_IMAGE.replace(/.*:/, "") } };
  settings.addons = {
    charts: { shop: { chart: "shop", repository: `http://${GATEWAY}/charts`, version: "1.0.0", values } },
  };
  writeStackFile();
}, 1_800_000);

afterAll(async () => {
  await lab.upstream.start();
  if (process.env.KUBESTEAD_LAB_KEEP !== undefined) return;
  await Promise.all([siteDns.stop(), lab.removeNodes()]);
});

test("a kit is one file, and one that is changed or for another machine installs nothing", async () => {
  printed = await outside("bundle", "create", "Pulumi.site.yaml", "--kit", "--sign", "key.pem");
  await lab.upstream.stop();
  await Promise.all([carry(at("site.kit"), "site.kit"), carry(lab.keyFile, "key")]);
  await desk.shell(`echo '${/kubestead ssh-ed25519 \S+/.exec(printed)![0]}' >signers`);
  const [unpack, verify, up] = printed.split("Inside, run:\n")[1].split("\n");

  await desk.shell(`${unpack}; mkdir arm; printf '#!/bin/sh\\necho Linux riscv64' >arm/uname; chmod +x arm/uname`);
  expect(await failing(onDesk(`PATH=~/arm:$PATH ${up}`))).toMatch(
    /This kit is for Linux \w+, and this machine is Linux riscv64/,
  );
  expect(await failing(onDesk(`echo >>kubestead-kit/kubectl; ${up}`))).toContain("damaged or has been changed");
  await failing(onDesk(`echo >>kubestead-kit/up; ${verify}`));
  expect(await desk.shell("rm -r kubestead-kit arm; ls")).toBe("key\nsigners\nsite.kit");
}, 900_000);

test("on a host with no Node and no Pulumi, three commands lead to a cluster that runs the chart", async () => {
  expect(await desk.shell("command -v node pulumi kubectl helm openssl curl; true")).toBe("");
  const [unpack, verify, up] = printed.split("Inside, run:\n")[1].split("\n");
  await succeeding(onDesk(unpack));
  expect(await succeeding(onDesk(verify))).toContain('Good "kubestead" signature');
  await succeeding(onDesk(`PULUMI_CONFIG_PASSPHRASE=site ${up} --yes --non-interactive --color=never`));

  await inside("pulumi stack output kubeconfig --show-secrets >~/kubeconfig");
  await inside("kubectl rollout status deployment/shop --timeout=120s");
  expect(await inside("kubectl exec deployment/shop -- wget -qO- http://localhost/")).toBe("open\n");
  expect(await inside("ls node_modules/kubestead/docs; find . -name 'key.pem'")).toMatch(
    /air-gap\.md(?![^]*\.\/key\.pem)/,
  );
  await inside("pulumi preview --expect-no-changes");
}, 1_200_000);

test("apt-get on a node finds the bundle's packages, and the site's own names still resolve", async () => {
  await w1.shell("apt-get install -qy --no-install-recommends nftables");
  expect(await w1.shell("nft --version")).toContain("nftables");
  expect(await w1.shell("getent hosts wiki.site.example cp1 | cut -d' ' -f1")).toBe(`10.77.0.99\n${cp1.address}`);
});

test("helm uses the mirror as a repository and as a registry, with the login alone", async () => {
  const { url, reader, caCertificate } = await jsonInside("pulumi stack output mirror --show-secrets --json");
  await desk.shell(`echo '${caCertificate}' >ca.crt`);
  const login = `--username ${reader.username} --password ${reader.password}`;
  const repository = `helm repo add site ${url}/files/charts --ca-file ~/ca.crt`;
  expect(await failing(tryInside(repository))).toContain("401");
  expect(await inside(`${repository} ${login} && helm template site/shop --set image.tag=9`)).toContain("busybox:9");
  const reference = `${url.replace("https", "oci")}/charts/shop --version 1.0.0`;
  expect(await inside(`helm show chart ${reference} --ca-file ~/ca.crt ${login}`)).toContain("name: shop");
  const status = (place: string) =>
    w1.shell(`curl -s -o /dev/null -w '%{http_code}' --path-as-is ${url}/files/${place}`);
  expect(await Promise.all(["manifests/", "apt/../charts/index.yaml", "apt/trixie/Packages"].map(status))).toEqual([
    "401",
    "401",
    "200",
  ]);
});

test("a value that names another image is a warning at preview", async () => {
  const set = (tag: string) =>
    inside(`pulumi config set --path kubestead:cluster.addons.charts.shop.values.image.tag ${tag}`);
  await set("newer");
  const preview = await inside("pulumi preview").finally(() => set("lab"));
  expect(preview).toContain("site.bundle lacks the image docker.io/library/busybox:newer, which the chart shop names");
});

test("until a bundle has been made from a request, no machine is called up to date", async () => {
  await inside("pulumi config set --path kubestead:cluster.patching.revision month-1");
  await inside("pulumi config set --path kubestead:cluster.patching.securityOnly true");
  const output = await inside(UP);
  expect(output).not.toContain("up to date");
  for (const { name } of machines)
    expect(output).toContain(`${name}: has nothing to install, but the bundle knows nothing of`);
  expect(await inside("kubestead status")).toMatch(/depot +\S+ +no node +- +0 or more/);
});

test("a request has no secret, and its delta holds little more than the new files", async () => {
  await inside("kubestead bundle request && rm site.bundle ~/site.kit ~/kubestead-kit/bundle");
  const request = await desk.shell(`cat ${PROJECT}/site.request.json`);
  const { password, reader } = await jsonInside("pulumi stack output mirror --show-secrets --json");
  expect(request).not.toMatch(new RegExp(`${password}|${reader.password}|BEGIN`));
  expect(
    JSON.parse(request)
      .systems.flatMap((system) => system.machines)
      .sort(),
  ).toEqual(["cp1", "depot", "w1"]);
  fs.writeFileSync(at("site.request.json"), request);
  fs.rmSync(at("site.bundle"));

  await lab.upstream.start();
  versions = {
    libssl: await security.reissue(rootfs, "libssl3t64", "+fix1"),
    sudo: await security.reissue(rootfs, "sudo", "+fix1"),
    sed: await updates.reissue(rootfs, "sed", "+point1"),
  };
  await saveImage("new", 2 * MIB);
  settings.offline.images = ["./new"];
  writeStackFile();
  const create = ["bundle", "create", "Pulumi.site.yaml", "--request"];
  await outside(...create, "site.request.json", "-o", "month-2.bundle");
  const forge = async (name: string, edit: (json) => unknown) => {
    const json = JSON.parse(request);
    edit(json);
    fs.writeFileSync(at(`${name}.json`), JSON.stringify(json));
    return tryOutside(...create, `${name}.json`, "-o", `${name}.bundle`);
  };
  expect(await failing(forge("stack", (json) => (json.stack = "kubestead/other/site")))).toContain(
    "from another stack",
  );
  await succeeding(forge("base", (json) => (json.mirror.bundle = json.site)));
  await succeeding(forge("site", (json) => (json.site = json.mirror.bundle)));
  await lab.upstream.stop();

  const added = await run(["sh", "-c", 'cat "$0"/apt/*/*.deb new/blobs/*/* | wc -c', lab.folder], { cwd: folder });
  console.log(
    `request ${request.length} B, delta ${fs.statSync(at("month-2.bundle")).size} B, new files ${added.trim()} B`,
  );
  expect(fs.statSync(at("month-2.bundle")).size).toBeLessThan(Number(added) + MIB);
  const diff = await outside("bundle", "diff", "month-2.bundle");
  console.log(diff);
  expect(diff).toMatch(/package +sudo +debian-13\/\w+ +\d\S+ +\S+\+fix1 +security\n/);
  expect(diff).toMatch(/package +sed +debian-13\/\w+ +\d\S+ +\S+\+point1\n/);
  expect(diff).toMatch(/image +registry.example.org\/tool +old +new\n/);
  const { components } = JSON.parse((await tryOutside("bundle", "sbom", "month-2.bundle")).stdout);
  expect(components.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["sudo", "kubelet", "shop", "registry.k8s.io/etcd"]),
  );
}, 900_000);

test("a delta for another base or site, or one that does not fit on the disk, leaves the mirror as it is", async () => {
  const mirror = () => depot.shell("cd /var/lib/kubestead-mirror && find . -type f | sort | sha256sum");
  const before = await mirror();
  await inside("pulumi config set --path 'kubestead:cluster.offline.images[0]' ./new");
  const use = async (name: string) => {
    await carry(at(name), `${PROJECT}/${name}`);
    await inside(`pulumi config set --path kubestead:cluster.offline.bundle ${name}`);
  };
  await use("base.bundle");
  expect(await failing(tryInside("pulumi preview"))).toContain("base.bundle is a delta on another base");
  await use("site.bundle");
  expect(await failing(tryInside(UP))).toContain("site.bundle is a delta for the mirror of another site");

  await use("month-2.bundle");
  const report = await inside("pulumi preview --json | kubestead report");
  expect(report).toContain("The bundle brings 2 security updates: libssl3t64, sudo.");
  const output = await depot.withFreeSpace(MIB, () => failing(tryInside(UP)));
  expect(output).toMatch(/depot: the bundle needs \d+Mi more in \/var\/lib, and \dMi is free/);
  expect(await mirror()).toBe(before);
});

test("with the delta alone and securityOnly, every machine gets the two fixes, and the third update is pending", async () => {
  const [, oldSed] = (await versionsOn(cp1)).split("\n");
  await inside("pulumi config set --path kubestead:cluster.patching.revision month-2");
  await inside(UP);

  for (const host of machines) expect(await versionsOn(host)).toBe([versions.libssl, oldSed, versions.sudo].join("\n"));
  const { nodes } = await jsonInside("kubestead status --json");
  expect(
    nodes.map(({ name, updates, securityFixes, coverage }) => [name, updates, securityFixes, coverage.unchecked]),
  ).toEqual(machines.map(({ name }) => [name, [{ name: "sed", from: oldSed, to: versions.sed }], [], []]));
  const history = await jsonInside("kubestead history --json");
  const { id } = JSON.parse((await tryOutside("bundle", "list", "month-2.bundle", "--json")).stdout);
  const packages = [
    { name: "libssl3t64", from: versions.libssl.replace("+fix1", ""), to: versions.libssl },
    { name: "sudo", from: versions.sudo.replace("+fix1", ""), to: versions.sudo },
  ];
  expect(history.filter(({ revision }) => revision === "month-1")).toHaveLength(3);
  expect(history.filter(({ revision }) => revision === "month-2")).toMatchObject(
    machines.map(({ name }) => ({ node: name, bundle: id, packages, rebooted: false, isFinished: true })),
  );
  console.log(
    await inside("kubestead status && kubestead history && rm month-2.bundle && pulumi preview --expect-no-changes"),
  );
}, 900_000);

test("the mirror is rebooted when an update needs that, and serves again", async () => {
  await depot.shell("touch /run/reboot-required");
  await inside("pulumi config set --path kubestead:cluster.patching.revision reboot");
  expect(await inside(UP)).toContain("depot: no packages changed, rebooted");
  expect((await jsonInside("kubestead history --json")).at(-1)).toMatchObject({ node: "depot", rebooted: true });
  await w1.shell("crictl pull registry.example.org/tool:new");
});

test("pruning frees the old image's bytes, and keeps what the bundle and the pods need", async () => {
  const store = "/var/lib/kubestead-mirror/registry";
  const used = async () => Number(await depot.shell(`du -sb ${store} | cut -f1`));
  const before = await used();
  const listing = await inside("kubestead mirror prune");
  expect(listing.match(/^ +\S+/gm)!.filter((line) => !line.includes("registry.example.org/tool"))).toEqual([]);
  expect([listing, await used()]).toEqual([expect.stringContaining("tool:old"), before]);
  const { images, freedBytes } = await jsonInside("kubestead mirror prune --json");
  expect([images.join(), freedBytes]).toEqual([expect.stringContaining("tool:old"), 0]);

  expect(await inside("kubestead mirror prune --yes")).toContain("Freed 30Mi");
  expect(before - (await used())).toBeGreaterThan(30 * MIB);
  const tags = await depot.shell(
    `ls ${store}/docker/registry/v2/repositories/registry.example.org/tool/_manifests/tags`,
  );
  expect(tags).toMatch(/^new\nsha256-[\da-f]{64}$/);
  await w1.shell("crictl pull registry.k8s.io/kube-scheduler:$(kubeadm version -o short)");
  expect(await inside("pulumi preview --refresh --expect-no-changes")).not.toContain("missing");
});
