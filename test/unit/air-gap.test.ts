import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import fc from "fast-check";
import { Bundle } from "../../clients/archive/bundle";
import { writeBundle } from "../../clients/archive/bundle-writer";
import { chunksOf } from "../../clients/bytes";
import { packageTree } from "../../clients/node-packages";
import { withScratchFolder } from "../../clients/scratch";
import { checkedList } from "../../model/bundle/checked-packages";
import { baseOfRequest, leftOut } from "../../model/bundle/base";
import { whyDeltaDoesNotFit } from "../../model/bundle/delivery";
import { changesSince, inventoryOf, summaryOf } from "../../model/bundle/inventory";
import { parseBundleManifest } from "../../model/bundle/manifest";
import { namedImagesIn } from "../../model/bundle/manifest-images";
import { withoutQueries } from "../../model/bundle/needs";
import { mirrorListOf, parseMirrorList, sourceLinesFor, urlsOf } from "../../model/bundle/own-repositories";
import { bytesOf, namesOf, unneeded } from "../../model/bundle/prune";
import { mergeAlike, parseRequest, whyNotFor } from "../../model/bundle/request";
import { cycloneDx } from "../../model/bundle/sbom";
import { readYaml } from "../../model/config/yaml-file";
import { allowedSigner, sshSignature } from "../../model/kit/ssh-signature";
import { upScript } from "../../model/kit/up-script";
import { planLayout } from "../../model/layout/layout";
import { needsOf } from "../../model/layout/offline";
import { digestOf, manifestOf } from "../../model/oci/manifest";
import { entryOf, packagesMap, recordsIn, runMap } from "../../model/patching/history";
import { describeIdle, parseUpdates } from "../../model/patching/updates";
import { redact } from "../../model/redact";
import { missingFromBundle } from "../../operations/bundle/check";
import { createBundle } from "../../operations/bundle/create";
import { expectGolden } from "../support/golden";
import { onHosts, SEEDED } from "../support/settings";

const DAY = "2026-01-01T00:00:00.000Z";
const PLATFORM = "debian-13/amd64";
const offline = { bundle: "site.bundle", platforms: [{ os: "debian-13" }], mirror: "w1" };

function manifestWith({ files = {}, images = [], ...rest }) {
  const digests = [...Object.values(files), ...images.map(({ digest }) => digest)];
  const kubernetes = { version: "1.37.3", imageSettings: "", images: [] };
  const blobs = Object.fromEntries(digests.map((digest) => [digest, 1]));
  const json = { version: 2, created: DAY, kubernetes, packages: {}, inBase: [], files, images, blobs, ...rest };
  return parseBundleManifest(Buffer.from(JSON.stringify(json)));
}

const deb = (name: string, version: string, more = {}) => ({
  platform: PLATFORM,
  name,
  version,
  architecture: "amd64",
  digest: digestOf(name + version),
  ...more,
});
const image = (name: string, content = name) => ({
  name,
  digest: digestOf(content),
  mediaType: "",
  architectures: ["amd64"],
});
const kubelet = (version: string) => ({ [`kubernetes/v${version}/bin/linux/amd64/kubelet`]: digestOf(version) });

const older = manifestWith({
  files: kubelet("1.36.8"),
  packageFiles: [deb("curl", "8.1"), deb("libssl3", "1:3.0")],
  images: [image("docker.io/library/nginx:1"), image("quay.io/app:latest", "monday"), image("quay.io/gone:1")],
});
const newer = manifestWith({
  files: kubelet("1.37.3"),
  packageFiles: [
    deb("curl", "8.1"),
    deb("libssl3", "1:3.0+fix1", { isSecurityFix: true }),
    deb("sudo", "2", { replaces: "1" }),
  ],
  images: [image("docker.io/library/nginx:1"), image("quay.io/app:latest", "friday")],
});

test("a diff has versions, moved tags and security fixes, and the summary names them", () => {
  const changes = changesSince(inventoryOf(older), newer);
  expect(changes.map(({ name, from, to, isSecurityFix }) => [name, from, to, isSecurityFix])).toEqual([
    ["quay.io/app", expect.stringMatching(/^latest@\w{12}$/), expect.stringMatching(/^latest@\w{12}$/), false],
    ["quay.io/gone", "1", undefined, false],
    ["libssl3", "1:3.0", "1:3.0+fix1", true],
    ["sudo", "1", "2", false],
    ["kubelet", "1.36.8", "1.37.3", false],
  ]);
  expect(summaryOf(changes).slice(0, 3)).toEqual([
    "The bundle brings 1 security update: libssl3.",
    "The bundle brings 1 other package: sudo.",
    "The bundle brings 1 program: kubelet 1.37.3.",
  ]);
  expect(changesSince(inventoryOf(newer), newer)).toEqual([]);
});

test("a bundle of format 1 lists its packages too", () => {
  const files = { "apt/trixie/curl_8.1_amd64.deb": digestOf("curl8.1"), "apt/trixie/curl_8.1_arm64.deb": digestOf("") };
  expect(manifestWith({ version: 1, files, packages: { [PLATFORM]: [] } }).packageFiles).toEqual([deb("curl", "8.1")]);
});

test("the SBOM", () => expectGolden("sbom.json", `${JSON.stringify(cycloneDx(digestOf(""), newer), null, 2)}\n`));

const request = {
  kubesteadRequest: 1,
  created: DAY,
  stack: "kubestead/prod/site",
  kubernetes: "1.37.3",
  systems: [{ machines: ["cp1"], platform: PLATFORM, packages: { sudo: "1:1.9~rc1" } }],
  mirror: { bundle: digestOf("bundle"), files: {}, repositories: {} },
};

test("a request is for one stack, and for its platforms", () => {
  const parsed = parseRequest(JSON.stringify(request));
  const wanted = { stack: "prod", cluster: "site", platforms: [PLATFORM] };
  expect([whyNotFor(parsed, wanted), whyNotFor(parsed, { cluster: "site" })]).toEqual([undefined, undefined]);
  expect(whyNotFor(parsed, { ...wanted, stack: "dev" })).toContain("from another stack");
  expect(whyNotFor(parsed, { ...wanted, cluster: "other" })).toContain("from another stack");
  expect(whyNotFor(parsed, { ...wanted, platforms: ["debian-12/amd64"] })).toContain(`cp1: ${PLATFORM} is not in`);
  expect(mergeAlike([...request.systems, { ...request.systems[0], machines: ["w1"] }])).toMatchObject([
    { machines: ["cp1", "w1"] },
  ]);
});

test.each([
  [JSON.stringify(request).slice(0, -9), "cut short"],
  ["{}", "not a request"],
  [JSON.stringify({ ...request, kubesteadRequest: 2 }), "newer kubestead"],
  [JSON.stringify(request).replace("1:1.9~rc1", "1\\nDepends: x"), "not valid at systems[0].packages.sudo"],
])("the request %s is refused", (text, message) => expect(() => parseRequest(text)).toThrow(message));

test("a delta leaves out exactly what the mirror has wherever it is needed", () => {
  const digests = fc.uniqueArray(fc.nat(9).map((number) => digestOf(`${number}`)));
  const sizes = (some: string[]) => Object.fromEntries(some.map((digest) => [digest, 1]));
  const uses = fc.record({ files: digests, registry: digests, local: digests });
  fc.assert(
    fc.property(digests, digests, uses, (files, layers, used) => {
      const mirror = { ...request.mirror, files: sizes(files), repositories: { app: sizes(layers) } };
      const { inBase, inRegistry } = leftOut(baseOfRequest({ ...request, mirror }), used);
      for (const digest of [...used.files, ...used.registry]) {
        const isMissing =
          used.local.includes(digest) ||
          (used.files.includes(digest) && !files.includes(digest)) ||
          (used.registry.includes(digest) && !layers.includes(digest));
        expect(inBase.includes(digest)).toBe(!isMissing);
        expect(inRegistry[digest]).toBe(!isMissing && used.registry.includes(digest) ? "app" : undefined);
      }
    }),
    SEEDED,
  );
});

test("a delta on a mirror fits its own stack, base and mirror", () => {
  const [first, second, third] = ["1", "2", "3"].map(digestOf);
  const site = { stack: "p/prod/site", mirror: "depot" };
  const whole = { ...site, contents: { id: first } };
  const delta = (id: string, base: string, stack = site.stack) => ({
    ...site,
    contents: { id, delta: { base, stack } },
  });
  for (const before of [whole, delta(second, first), delta(third, first)])
    expect(whyDeltaDoesNotFit(before, delta(second, first))).toBeUndefined();
  expect(whyDeltaDoesNotFit(whole, delta(second, first, "p/dev/site"))).toContain("for another site");
  expect(whyDeltaDoesNotFit(whole, delta(third, second))).toContain("on another base");
  expect(whyDeltaDoesNotFit(undefined, delta(second, first))).toContain("no mirror yet");
  expect(whyDeltaDoesNotFit(whole, { ...delta(second, first), mirror: "w1" })).toContain("cannot move");
});

test("a delta replaces no file, by whatever name its base is given", () =>
  withScratchFolder(async (folder) => {
    const [file, link] = ["site.bundle", "latest.bundle"].map((name) => path.join(folder, name));
    await writeBundle(file, manifestWith({}), () => chunksOf(Buffer.alloc(0)), {});
    fs.symlinkSync(file, link);
    const { id } = await Bundle.peek(file);
    await expect(createBundle({ file, base: link }, () => undefined)).rejects.toThrow("a delta replaces no file");
    expect((await Bundle.peek(file)).id).toBe(id);
  }));

test("a local manifest or chart is compared by its content, where it is at hand", () =>
  withScratchFolder(async (folder) => {
    const [app, chart] = ["app.yaml", "chart"].map((name) => path.join(folder, name));
    const addons = { charts: { shop: { chart } } };
    const needs = needsOf(planLayout(onHosts({ offline: { ...offline, manifests: [app] }, addons })).config)!;
    const files = { [Object.keys(needs.documents)[0]]: digestOf("old") };
    const bundled = manifestWith({ files, fingerprints: { [needs.localCharts![0]]: digestOf("old") } });
    const outdated = async () =>
      (await missingFromBundle(bundled, needs)).filter((lack) => lack.endsWith("as it is now"));
    expect(await outdated()).toEqual([]);
    fs.writeFileSync(app, "old");
    expect(await outdated()).toEqual([]);
    fs.writeFileSync(app, "new");
    fs.mkdirSync(chart);
    expect(await outdated()).toEqual([`${app} as it is now`, `${chart} as it is now`]);
    expect(await missingFromBundle(bundled, needs)).toContain(`the chart ${chart}`);
  }));

test("an image that is named in pieces or in a variable is pointed out, and not guessed", () => {
  const text = `values: {a: {registry: quay.io, image: tools, tag: "2"}, b: {image: redis, tag: "7"}}
---
containers: [{image: quay.io/operator:1, env: [{value: "quay.io/db:1"}, {value: "db:5432"}], args: ["--sidecar=ghcr.io/a/b:2"]}]
volumes: [{image: {reference: quay.io/data:3}}]`;
  expect(namedImagesIn(text, "app.yaml")).toEqual({
    certain: ["quay.io/operator:1", "quay.io/data:3"],
    possible: ["tools", "redis", "quay.io/db:1", "ghcr.io/a/b:2"],
  });
});

test("apt's lists of mirrors are used to resolve and to download", () => {
  const uri = "mirror+file:/etc/apt/mirrors/debian.list/";
  const list =
    "# ours\nhttp://far.example/debian\nhttp://near.example/debian/\tpriority:1\nhttp://x.example/debian\ttype:index\n";
  const targets = [{ uri, suite: "bookworm", component: "main", mirrors: parseMirrorList(list) }];
  expect([uri, "mirror://example.org/list.txt", "http://deb.debian.org/debian/"].map(mirrorListOf)).toEqual([
    "/etc/apt/mirrors/debian.list",
    "http://example.org/list.txt",
    undefined,
  ]);
  const own = { id: "debian", codename: "bookworm", arch: "amd64" };
  expect(sourceLinesFor({ os: "debian-13", arch: "arm64" }, own, targets, "K")).toEqual([
    `deb [signed-by=K] ${uri} trixie main`,
  ]);
  expect(urlsOf(`${uri}pool/a.deb`, targets)).toEqual([
    "http://near.example/debian/pool/a.deb",
    "http://far.example/debian/pool/a.deb",
  ]);
});

test("Ubuntu's other architecture comes from its other archive, or needs an entry", () => {
  const lines = (uri: string, arch: string) =>
    sourceLinesFor(
      { os: "ubuntu-24.04", arch },
      { id: "ubuntu", codename: "jammy", arch: "amd64" },
      [{ uri, suite: "jammy-security", component: "main", mirrors: [uri] }],
      "K",
    );
  expect(lines("http://security.ubuntu.com/ubuntu/", "arm64")).toEqual([
    "deb [signed-by=K] http://ports.ubuntu.com/ubuntu-ports/ noble-security main",
  ]);
  expect(lines("http://mirror.example/ubuntu/", "amd64")).toEqual([
    "deb [signed-by=K] http://mirror.example/ubuntu/ noble-security main",
  ]);
  expect(() => lines("http://mirror.example/ubuntu/", "arm64")).toThrow("its own `apt` entry");
});

test("an offline host is up to date only as far as its bundle was asked", () => {
  const systems = [{ packages: { sudo: "1", curl: "7" } }];
  expect(checkedList([{ name: "curl" }], systems, DAY)).toBe("2026-01-01\ncurl\nsudo=1\n");
  const idle = (output: string) => describeIdle(parseUpdates(output), false);
  expect(idle("")).toBe("is up to date");
  expect(idle("checked on 2026-01-01\n")).toBe("has every update that upstream had on 2026-01-01");
  expect(idle("checked on \nunchecked sudo\n")).toContain("knows nothing of 1 of its packages");
});

test("the history keeps every run, and a finished record takes the place of only its own start", () => {
  const packages = [{ name: "sudo", from: "1", to: "2" }];
  const started = { time: DAY, revision: "a", node: "w1", packages, rebooted: false, isFinished: false };
  const finished = { ...started, rebooted: true, isFinished: true };
  const again = { ...finished, time: "2026-02-01T00:00:00.000Z", packages: [] };
  const maps = [
    { ...runMap("a", 2), data: entryOf(again) },
    { ...runMap("a"), data: { ...entryOf(started), ...entryOf(finished) } },
    packagesMap(packages),
  ];
  expect(new Set(maps.map(({ metadata }) => metadata.name)).size).toBe(3);
  expect(recordsIn(maps)).toEqual([finished, again]);
  expectGolden("patch-history.json", `${JSON.stringify(maps, null, 2)}\n`);
});

test("pruning keeps what is named, with its platforms, its signatures and every pause image", () => {
  const blob = (text: string) => ({ digest: digestOf(text), size: 10 });
  const revision = (repository: string, tags: string[], json: object) => {
    const manifest = manifestOf({ schemaVersion: 2, ...json });
    return { repository, tags, manifest, digest: manifest.digest, size: 1 };
  };
  const plain = (repository: string, tags: string[], more = {}) =>
    revision(repository, tags, { config: blob(repository + tags.join()), layers: [blob("shared")], ...more });
  const app = "docker.io/library/app";
  const platform = plain(app, []);
  const index = revision(app, ["2"], { manifests: [{ digest: platform.digest, size: 1 }] });
  const moved = plain("quay.io/moved", []);
  const old = plain(app, ["1"]);
  const tagOf = ({ digest }) => `${digest.replace(":", "-")}.sig`;
  const doomed = [old, plain(app, [tagOf(old)])];
  const all = [
    ...doomed,
    platform,
    index,
    moved,
    plain(app, [tagOf(platform)]),
    plain(app, [], { subject: { digest: index.digest, size: 1 } }),
    plain("team/pushed", ["1"]),
    plain("registry.k8s.io/pause", ["3.9"]),
  ];
  const found = unneeded(all, { images: ["app:2", "10.0.0.5:5000/team/pushed:1"], digests: [moved.digest] });
  expect([namesOf(found), bytesOf(found, all)]).toEqual([[`${app}:1`, `${app}:${tagOf(old)}`], 20]);
});

test("a URL is shown and stored without its query", () => {
  const url = "https://git.example/app.yaml?private_token=hunter2&ref=main";
  expect(redact(`Cannot fetch ${url}: 404.`)).toBe("Cannot fetch https://git.example/app.yaml?[secret]: 404.");
  const needs = needsOf(planLayout(onHosts({ offline: { ...offline, manifests: [url], charts: [url] } })).config)!;
  expect(JSON.stringify(withoutQueries(needs))).not.toContain("hunter2");
});

test.each([
  "*hunter2",
  "|hunter2",
  ">hunter2",
  "@hunter2",
  "%hunter2",
  "`hunter2",
  '"\\hunter2"',
  "[hunter2",
  "hunter2: x",
])("the unquoted password %s is refused by its line, and not shown", (password) => {
  const read = () => readYaml(`a:\n  password: ${password}\n`);
  expect(read).toThrow(/^line \d: /);
  expect(read).not.toThrow(/hunter2|\\h/);
});

test("a quote that Pulumi has moved to the margin ends its text", () => {
  const text = "a:\n  key: 'one\n\n    two\n\n'\n  list:\n    - - b: 'x\n\n\n' # why\n  flow: {c: 'y\n\n', d: 1}\n";
  expect(readYaml(text).root).toEqual({ a: { key: "one\ntwo\n", list: [[{ b: "x\n\n" }]], flow: { c: "y\n", d: 1 } } });
});

test("OpenSSH takes a kit's signature, and only for that text", () =>
  withScratchFolder(async (cwd) => {
    const { privateKey } = generateKeyPairSync("ed25519");
    fs.writeFileSync(path.join(cwd, "signers"), `${allowedSigner(privateKey)}\n`);
    fs.writeFileSync(path.join(cwd, "sig"), sshSignature("text", privateKey));
    const args = ["-Y", "verify", "-f", "signers", "-I", "kubestead", "-n", "kubestead", "-s", "sig"];
    const verify = (input: string) => execFileSync("ssh-keygen", args, { cwd, input, stdio: "pipe" }).toString();
    expect(verify("text")).toContain("Good");
    expect(() => verify("texT")).toThrow();
  }));

test("the kit's script", () => {
  const files = {
    bundle: { digest: digestOf("a"), size: 2 ** 30 },
    "helm.tar.gz": { digest: digestOf("b"), size: 2 ** 20 },
  };
  const plugins = { kubernetes: "4.25.0" };
  expectGolden(
    "kit-up.sh",
    upScript({ stack: "site", architecture: "arm64", bundlePath: "a b/site.bundle", plugins, files }),
  );
});

test("packages are laid out anew so that each finds the release that it had", () =>
  withScratchFolder(async (folder) => {
    const install = (place: string, dependencies: object, more = {}) => {
      fs.mkdirSync(path.join(folder, place), { recursive: true });
      fs.writeFileSync(path.join(folder, place, "package.json"), JSON.stringify({ dependencies, ...more }));
      return fs.realpathSync(path.join(folder, place));
    };
    const a = install("node_modules/a", { b: "", c: "" }, { optionalDependencies: { absent: "" } });
    const b = install("node_modules/b", { c: "", a: "" });
    const newC = install("node_modules/c", {});
    const oldC = install("node_modules/b/node_modules/c", {});
    install("node_modules/unused", {});
    expect(Object.fromEntries(packageTree({ a }))).toEqual({
      "node_modules/a": a,
      "node_modules/b": b,
      "node_modules/c": newC,
      "node_modules/b/node_modules/c": oldC,
    });
  }));
