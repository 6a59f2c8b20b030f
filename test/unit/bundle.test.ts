import { generateKeyPairSync } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import fc from "fast-check";
import { Bundle } from "../../clients/archive/bundle";
import { writeBundle } from "../../clients/archive/bundle-writer";
import { chunksOf, collect } from "../../clients/bytes";
import { withScratchFolder } from "../../clients/scratch";
import { type BundleManifest, parseBundleManifest } from "../../model/bundle/manifest";
import { imagesInManifests } from "../../model/bundle/manifest-images";
import { offlineSources } from "../../model/bundle/mirror";
import { planLayout } from "../../model/layout/layout";
import { needsOf } from "../../model/layout/offline";
import { digestOf } from "../../model/oci/manifest";
import { formatImageName, parseImageName, tryParseImageName } from "../../model/oci/reference";
import { fileHeader, parseHeader } from "../../model/oci/tar";
import { mirrorServices } from "../../model/render/mirror";
import { mirrorScript } from "../../model/scripts/mirror";
import { wrapScript } from "../../model/scripts/shell";
import { expectGolden } from "../support/golden";
import { onHosts, problemsOf, SEEDED } from "../support/settings";

const content = Buffer.from("a program".repeat(100));
const digest = digestOf(content);
const manifest: BundleManifest = {
  version: 1,
  created: "2026-01-01T00:00:00.000Z",
  images: [],
  packages: {},
  inBase: [],
  kubernetes: { version: "1.34.3", imageSettings: "", images: [] },
  files: { "kubernetes/kubelet": digest },
  blobs: { [digest]: content.length },
};
const offline = { bundle: "site.bundle", platforms: [{ os: "Debian-13" }], mirror: "w1" };

const problemsIn = (bundle: string) =>
  Bundle.open({ bundle }).then(
    (opened) => opened.damage(),
    (error) => [error.message],
  );

test("a flipped bit or a cut anywhere in a bundle is found, and names the file", () =>
  withScratchFolder(async (folder) => {
    const file = path.join(folder, "b");
    await writeBundle(file, manifest, () => chunksOf(content), {
      signingKey: generateKeyPairSync("ed25519").privateKey,
    });
    const whole = fs.readFileSync(file);
    expect(await problemsIn(file)).toEqual([]);
    await fc.assert(
      fc.asyncProperty(fc.noBias(fc.nat(whole.length - 1)), fc.boolean(), async (offset, cut) => {
        const damaged = Buffer.from(cut ? whole.subarray(0, offset) : whole);
        if (!cut) damaged[offset] ^= 1;
        fs.writeFileSync(file, damaged);
        expect((await problemsIn(file))[0]).toContain(file);
      }),
      SEEDED,
    );
  }));

test("parts of any size read as the whole", () =>
  withScratchFolder(async (folder) => {
    for (const partBytes of [100, 512, 777, 10 ** 6]) {
      const parts = await writeBundle(path.join(folder, "b"), manifest, () => chunksOf(content), { partBytes });
      expect(fs.readdirSync(folder)).toHaveLength(parts.length);
      expect(await collect((await Bundle.open({ bundle: parts.at(-1)! })).read(digest), "it")).toEqual(content);
    }
  }));

test("the first format of the manifest stays readable", () => {
  expectGolden("bundle-v1.json", `${JSON.stringify(manifest, null, 1)}\n`);
  const parsed = parseBundleManifest(fs.readFileSync(path.join(__dirname, "../golden/bundle-v1.json")));
  expect(parsed).toEqual({ ...manifest, packageFiles: [], charts: [], fingerprints: {}, inRegistry: {} });
});

test.each([
  [{ version: 3 }, "from a newer kubestead"],
  [{ files: { "../etc/passwd": digest } }, "not valid at files"],
  [{ blobs: {} }, "without listing it"],
])("a manifest with %j is refused", (change, message) => {
  expect(() => parseBundleManifest(Buffer.from(JSON.stringify({ ...manifest, ...change })))).toThrow(message);
});

test("a tar header holds a size past 8 GiB", () => {
  expect(parseHeader(fileHeader("big", 2 ** 35 + 1))).toMatchObject({ name: "big", size: 2 ** 35 + 1 });
});

test("image names follow Docker's rules", () => {
  const names = ["nginx", "me/app:1", "index.docker.io/nginx:1", "localhost/a", `Reg.example:5000/a/b@${digest}`];
  expect(names.map((name) => formatImageName(parseImageName(name)))).toEqual([
    "docker.io/library/nginx:latest",
    "docker.io/me/app:1",
    "docker.io/library/nginx:1",
    "localhost/a:latest",
    `reg.example:5000/a/b@${digest}`,
  ]);
  expect(["", "Nginx", "a/../b", "a:", "a@sha256:1", "{{ .image }}"].filter(tryParseImageName)).toEqual([]);
});

test("images are found at any depth of any document", () => {
  const text =
    "spec:\r\n  initContainers: [{image: a}]\r\n---\r\nimage: {type: string}\r\nx: [{image: 'quay.io/b:1'}]\r\n";
  expect(imagesInManifests(text, "app.yaml")).toEqual(["docker.io/library/a:latest", "quay.io/b:1"]);
});

test("an offline stack needs a mirror that exists", () => {
  expect(problemsOf(onHosts({ offline: { ...offline, mirror: "" } }))).toEqual([
    expect.stringContaining("offline.mirror: is required"),
  ]);
  expect(problemsOf(onHosts({ offline: { ...offline, mirror: "w9" } }))).toEqual([
    expect.stringContaining("no host or VM named w9"),
  ]);
});

test("what the site serves itself is neither bundled nor taken from the mirror", () => {
  const site = { url: "https://me:p%40ss@harbor.site/k8s" };
  const sources = { apt: [{ url: "http://apt.site/debian" }], proxy: { url: "http://proxy.site" } };
  const { config } = planLayout(onHosts({ offline: { ...offline, serve: ["files"], registry: site }, sources }));
  expect(needsOf(config)).toMatchObject({
    packages: {},
    images: expect.arrayContaining([expect.stringContaining("flannel")]),
  });

  const mirror = {
    address: "10.0.0.5",
    port: 5000,
    services: ["files" as const],
    caCertificate: "CA",
    pullPassword: "pw",
  };
  expect(offlineSources(config.sources, ["registry.k8s.io"], mirror, site)).toMatchObject({
    kubernetes: "https://10.0.0.5:5000/files/kubernetes",
    registries: { "registry.k8s.io": "https://me:p%40ss@harbor.site/k8s/registry.k8s.io" },
    apt: config.sources.apt,
    proxy: { noProxy: ["10.0.0.5"] },
    dns: [],
  });
});

test("the mirror's script", () => {
  const { sources, offline: settings } = planLayout(onHosts({ offline })).config;
  const spec = { address: "10.0.0.5", port: 5000, services: settings!.serve };
  const services = mirrorServices(
    spec,
    { certificate: "CERT", key: "KEY", pull: "HASH", push: "HASH" },
    { w1: "10.0.0.5" },
    ["10.0.0.1"],
  );
  expectGolden("mirror.sh", wrapScript(mirrorScript(spec, services, sources)));
});
