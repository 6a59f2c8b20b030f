// `kubestead seed` against a real docker-registry on loopback. skopeo writes most sources, and pulls every result back.
import { createHash } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import * as http from "node:http";
import type { AddressInfo } from "node:net";
import * as path from "node:path";
import { type Blob, type Layer, OciLayout } from "../../../lab/build/oci-layout";
import { CHECKOUT, LAB_HOME } from "../../../lab/paths";
import { attempt, run } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";
import { LoopbackRegistry } from "../../../lab/services/loopback-registry";

const folder = fs.mkdtempSync(path.join(LAB_HOME, "seed-"));
const at = (name: string) => path.join(folder, name);
const layout = new OciLayout(at("layout"));
const registries: LoopbackRegistry[] = [];
let registry: LoopbackRegistry;
let [shared, own]: Layer[] = [];
let [web, rival, multi, arm]: Blob[] = [];
let places = 0;

const shell = (script: string) => run(["bash", "-euc", script], { cwd: folder });
const fresh = () => `${registry.host}/project-${++places}`;

async function startRegistry(settings = {}) {
  registries.push(await LoopbackRegistry.start(at(`registry-${registries.length}`), settings));
  return registries.at(-1)!;
}

const trySeed = (source: string, to: string, flags: string[] = [], env = {}) =>
  attempt([process.execPath, path.join(CHECKOUT, "entry/cli.js"), "seed", source, "--to", to, "--json", ...flags], {
    cwd: folder,
    env: { DOCKER_CONFIG: at("none"), ...env },
  });

async function seed(...args: Parameters<typeof trySeed>) {
  const { code, stdout, output } = await trySeed(...args);
  if (code !== 0) throw new Error(output);
  return { ...JSON.parse(stdout), output };
}

async function refusal(...args: Parameters<typeof trySeed>) {
  const { code, output } = await trySeed(...args);
  expect(code).toBe(1);
  expect(output).not.toMatch(/^\s+at /m);
  return output;
}

/** skopeo checks every blob against its digest on the way. */
async function pull(image: string) {
  const copy = at(`pulled-${++places}`);
  await run([
    "skopeo",
    "copy",
    "-q",
    "--all",
    "--preserve-digests",
    "--src-tls-verify=false",
    `docker://${image}`,
    `dir:${copy}`,
  ]);
  const bytes = fs.readFileSync(path.join(copy, "manifest.json"));
  const manifest = JSON.parse(bytes.toString());
  const config =
    manifest.config && JSON.parse(fs.readFileSync(path.join(copy, manifest.config.digest.slice(7)), "utf8"));
  return {
    digest: `sha256:${createHash("sha256").update(bytes).digest("hex")}`,
    manifest,
    layers: config?.rootfs?.diff_ids,
  };
}

const tagsUnder = (place: string) =>
  shell(`find '${registry.storage}' -path '*/${place.split("/")[1]}/*/_manifests/tags/*' -name current`);

beforeAll(async () => {
  await installPackages(["skopeo", "xz-utils", "zstd"]);
  registry = await startRegistry();
  [shared, own] = [await layout.layer(3_000_000), await layout.layer(70_000)];
  arm = layout.image([await layout.layer(1000)], "arm64");
  web = layout.name("docker.io/library/web:1", layout.image([shared, own]));
  rival = layout.name("quay.io/library/web:1", layout.image([shared]));
  multi = layout.name("registry.example:5000/multi:2", layout.index([layout.image([shared]), arm]));
  await shell(`skopeo copy -q oci:layout:docker.io/library/web:1 docker-archive:saved.tar:web:1
    skopeo copy -q oci:layout:docker.io/library/web:1 oci-archive:skopeo-oci.tar:docker.io/library/web:1
    tar -cf layout.tar layout; gzip -k layout.tar; xz -0 -k saved.tar; zstd -q skopeo-oci.tar
    mv layout.tar.gz misleading.zip`);
});

afterAll(async () => {
  await Promise.all(registries.map((each) => each.stop()));
  fs.rmSync(folder, { recursive: true });
});

test.each(["layout", "layout.tar", "misleading.zip"])(
  "the OCI layout %s keeps every digest, and like names stay apart",
  async (source) => {
    const place = fresh();
    await seed(source, `http://${place}`);
    expect((await pull(`${place}/docker.io/library/web:1`)).digest).toBe(web.digest);
    expect((await pull(`${place}/quay.io/library/web:1`)).digest).toBe(rival.digest);
    expect((await pull(`${place}/registry.example_5000/multi:2`)).digest).toBe(multi.digest);
  },
);

test.each(["saved.tar", "saved.tar.xz", "skopeo-oci.tar", "skopeo-oci.tar.zst"])("skopeo's %s", async (source) => {
  const place = fresh();
  await seed(source, `http://${place}`);
  expect((await pull(`${place}/docker.io/library/web:1`)).layers).toEqual([shared.diffId, own.diffId]);
});

test("`docker save` as Docker 25 writes it, and as older ones link shared layers", async () => {
  const manifest = JSON.parse(fs.readFileSync(layout.fileOf(web), "utf8"));
  const blobPath = ({ digest }) => `blobs/${digest.replace(":", "/")}`;
  const entry = { Config: blobPath(manifest.config), RepoTags: ["web:1"], Layers: manifest.layers.map(blobPath) };
  const annotations = {
    "io.containerd.image.name": "docker.io/library/web:1",
    "org.opencontainers.image.ref.name": "1",
  };
  fs.cpSync(layout.folder, at("new"), { recursive: true });
  fs.writeFileSync(at("new/manifest.json"), JSON.stringify([entry]));
  fs.writeFileSync(at("new/index.json"), JSON.stringify({ schemaVersion: 2, manifests: [{ ...web, annotations }] }));
  await shell(
    `tar -C new -cf new.tar .; rm new/index.json; mkdir new/${"d".repeat(120)}; ln -s ../${entry.Layers[0]} new/${"d".repeat(120)}/layer.tar`,
  );
  fs.writeFileSync(
    at("new/manifest.json"),
    JSON.stringify([{ ...entry, Layers: [`${"d".repeat(120)}/layer.tar`, entry.Layers[1]] }]),
  );
  await shell("tar -C new --format=pax -cf old.tar .");

  const first = fresh();
  const second = fresh();
  await seed("new.tar", `http://${first}`);
  expect((await pull(`${first}/docker.io/library/web:1`)).digest).toBe(web.digest);
  expect((await seed("old.tar", `http://${second}`)).output).toContain("the images get new digests");
  expect((await pull(`${second}/docker.io/library/web:1`)).layers).toEqual([shared.diffId, own.diffId]);
});

test("a registry's own folder, and a list of its images saved on Windows", async () => {
  const other = await startRegistry();
  await shell(`skopeo copy -q --all --preserve-digests --dest-tls-verify=false oci:layout:registry.example:5000/multi:2 docker://${other.host}/team/multi:2
    tar -C '${other.storage}' -czf storage.tgz docker`);
  fs.writeFileSync(
    at("images.txt"),
    `\ufeff# ours\r\n\r\n  http://${other.host}/team/multi:2@${multi.digest}  # pinned\r\n`,
  );

  const place = fresh();
  await seed("storage.tgz", `http://${place}`);
  await seed("images.txt", `http://${place}`);
  expect((await pull(`${place}/team/multi:2`)).digest).toBe(multi.digest);
  expect((await pull(`${place}/${other.host.replace(":", "_")}/team/multi:2`)).digest).toBe(multi.digest);
});

test("a shared blob is sent once, and a second seed sends none", async () => {
  const empty = await startRegistry();
  const { blobs } = await seed("layout", `http://${empty.host}`);
  expect([blobs.uploaded, blobs.mounted, empty.uploads]).toEqual([6, 3, 6]);
  expect((await seed("layout", `http://${empty.host}`)).sentBytes).toBe(0);
  expect(empty.uploads).toBe(6);
});

test("an index with a platform that was not saved is narrowed, unless that one is needed", async () => {
  await shell(`cp -r layout partial; rm partial/blobs/${arm.digest.replace(":", "/")}`);
  const place = fresh();
  expect(await refusal("partial", `http://${place}`, ["--arch", "arm64"])).toContain("multi:2 for arm64");
  expect((await seed("partial", `http://${place}`)).output).toContain("its index gets a new digest");
  expect((await pull(`${place}/registry.example_5000/multi:2`)).manifest.manifests).toHaveLength(1);
});

test.each([
  ["cut.tar", "head -c 2000000 layout.tar >cut.tar", /cut\.tar: it is cut short/],
  ["cut.tgz", "head -c 2000000 misleading.zip >cut.tgz", /cut\.tgz: it cannot be unpacked/],
  [
    "flip.tar",
    "cp layout.tar flip.tar; printf 'flipped!' | dd of=flip.tar bs=1 seek=1500000 conv=notrunc status=none",
    /flip\.tar: .*blobs\/sha256\/\w+ is damaged/,
  ],
  [
    "escape.tar",
    "tar -cPf escape.tar --transform 's,^,../,' images.txt layout",
    /escape\.tar: .*points outside the archive/,
  ],
  ["bomb.zst", "head -c 2G /dev/zero | zstd -q >bomb.zst", /bomb\.zst: it unpacks to more than the limit/],
  ["list.txt", "printf 'nginx\\nNot An Image\\n' >list.txt", /list\.txt: line 2: "Not An Image" is not an image name/],
])("%s is refused by name, and no tag is written", async (source, make, message) => {
  await shell(make);
  const place = fresh();
  expect(await refusal(source, `http://${place}`)).toMatch(message);
  expect(await tagsUnder(place)).toBe("");
});

test("a private CA and a password, from Docker's config or a credential helper", async () => {
  await shell(`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt
    echo "me:$(perl -e 'print crypt("s3:cret", q($2b$05$abcdefghijklmnopqrstuu))')" >htpasswd; mkdir plain helped`);
  const { host } = await startRegistry({
    tls: { certificate: at("tls.crt"), key: at("tls.key") },
    auth: { htpasswd: { realm: "test", path: at("htpasswd") } },
  });
  fs.writeFileSync(
    at("plain/config.json"),
    JSON.stringify({ auths: { [`https://${host}`]: { auth: btoa("me:s3:cret") } } }),
  );
  fs.writeFileSync(at("helped/config.json"), JSON.stringify({ credHelpers: { [host]: "test" } }));
  fs.writeFileSync(
    at("helped/docker-credential-test"),
    `#!/bin/sh\n[ "$(cat)" = ${host} ] && echo '{"Username":"me","Secret":"s3:cret"}'\n`,
    { mode: 0o755 },
  );
  const ca = ["--ca", "tls.crt"];

  expect(await refusal("layout", host)).toContain("private CA");
  expect(await refusal("layout", host, ca)).toContain("needs credentials");
  expect(await refusal("layout", registry.host)).toContain("write http://");
  expect((await seed("layout", `${host}/a`, ca, { DOCKER_CONFIG: at("plain") })).images).toHaveLength(3);
  expect(
    (
      await seed("layout", `${host}/b`, ca, {
        DOCKER_CONFIG: at("helped"),
        PATH: `${at("helped")}:${process.env.PATH}`,
      })
    ).images,
  ).toHaveLength(3);
});

test("bearer tokens with scopes, through a front that fails now and then", async () => {
  const faults = { busy: 2, cut: 2 };
  const front = http.createServer((request, response) => {
    const url = new URL(request.url!, `http://${request.headers.host}`);
    if (url.pathname === "/token") {
      const allowed = request.headers.authorization === `Basic ${btoa("me:pw")}`;
      return response
        .writeHead(allowed ? 200 : 401)
        .end(JSON.stringify({ token: url.searchParams.getAll("scope").join("+") }));
    }
    const repository = /^\/v2\/(.+)\/(blobs|manifests)\//.exec(url.pathname)?.[1];
    const scope = `repository:${repository}:pull${["GET", "HEAD"].includes(request.method!) ? "" : ",push"}`;
    if (!request.headers.authorization?.includes(scope))
      return response.writeHead(401, { "www-authenticate": `Bearer realm="${url.origin}/token",service="test"` }).end();
    if (request.method === "POST" && faults.busy-- > 0) return response.writeHead(503).end();
    if (request.method === "PUT" && faults.cut-- > 0) return request.destroy();
    const { method, headers } = request;
    request.pipe(
      http.request(`http://${registry.host}${request.url}`, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      ),
    );
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(front.address() as AddressInfo).port}`;
  try {
    expect(await refusal("layout", `http://me:wrong@${host}/bearer`)).toContain("refused the credentials");
    await seed("layout", `http://me:pw@${host}/bearer`);
  } finally {
    front.close();
  }
  expect(faults.busy < 0 && faults.cut < 0).toBe(true);
  expect((await pull(`${registry.host}/bearer/docker.io/library/web:1`)).digest).toBe(web.digest);
});

async function withServer(answer: http.RequestListener, work: (origin: string) => Promise<void>) {
  const server = http.createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  await work(`http://127.0.0.1:${(server.address() as AddressInfo).port}`).finally(() =>
    server.close().closeAllConnections(),
  );
}

/** Stands before the real registry, and passes on whatever `intercept` does not answer. */
const front =
  (intercept: (request: http.IncomingMessage, response: http.ServerResponse) => unknown): http.RequestListener =>
  (request, response) => {
    if (intercept(request, response)) return;
    const { method, headers } = request;
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(http.request(`http://${registry.host}${request.url}`, { method, headers }, relay));
  };

const isUpload = ({ method, url }: http.IncomingMessage) => method === "PUT" && url!.includes("/uploads/");
const errors = (error: object) => JSON.stringify({ errors: [error] });

test.each<[string, http.RequestListener, RegExp]>([
  [
    "a web server",
    (_, out) => out.writeHead(200, { "content-type": "text/html" }).end("<p>Hi"),
    /is not a registry.*a web page/,
  ],
  [
    "a sign-in proxy",
    (_, out) => out.writeHead(302, { location: "/login" }).end(),
    /is not a registry.*a redirect to http:\S+\/login/,
  ],
  [
    "a server that says yes to everything",
    (_, out) => out.writeHead(_.method === "GET" || _.method === "HEAD" ? 200 : 201).end("{}"),
    /gives back sha256:\w+ in place of/,
  ],
  [
    "a registry that drops manifests",
    front(({ method, url }, out) => method === "PUT" && url!.includes("/manifests/") && out.writeHead(201).end()),
    /gives back nothing in place of/,
  ],
  [
    "a quota",
    front(
      ({ method }, out) =>
        method === "POST" && out.writeHead(403).end(errors({ code: "DENIED", message: "quota exceeded" })),
    ),
    /403: DENIED: quota exceeded/,
  ],
  [
    "a refusal of HEAD",
    front(
      ({ url }, out) =>
        url!.includes("/blobs/sha256") && out.writeHead(403).end(errors({ message: "project is archived" })),
    ),
    /403: project is archived/,
  ],
  [
    "a full disk",
    front(
      (to, out) =>
        isUpload(to) && out.writeHead(507).end(errors({ message: "unknown error", detail: { Err: "no space left" } })),
    ),
    /unknown error: .*no space left/,
  ],
  [
    "a moved registry",
    front(({ method }, out) => method === "POST" && out.writeHead(308, { location: "http://127.0.0.1:1/v2/" }).end()),
    /308: a redirect to http:\/\/127.0.0.1:1\/v2\//,
  ],
  [
    "a proxy's limit",
    front(
      (to, out) =>
        Number(to.headers["content-length"]) > 2 ** 20 &&
        out.writeHead(413, { connection: "close" }).end("<h1>Too large</h1>", () => to.destroy()),
    ),
    /with 413: (Too large|Payload)/,
  ],
])("%s is named, in its own words", (_name, answer, message) =>
  withServer(answer, async (origin) =>
    expect(await refusal("layout", `${origin}/${fresh().split("/")[1]}`)).toMatch(message),
  ),
);

test("signatures and referrers go along, from a layout, from a registry and from its storage", async () => {
  const signed = new OciLayout(at("signed"));
  const name = "registry.example.org/app:1";
  const image = signed.name(name, signed.image([await signed.layer(1000)]));
  const signature = signed.name(name, signed.artifact("as Hauler keeps it"), { kind: "dev.hauler/sigs" });
  const referrer = signed.name(undefined, signed.artifact("an attestation", image));
  const nested = signed.name(undefined, signed.artifact("its signature", referrer));
  const pinned = signed.image([await signed.layer(1000)]);
  signed.name(`registry.example.org/pinned@${pinned.digest}`, pinned);
  const other = await startRegistry();
  await seed("signed", `http://${other.host}`);
  fs.writeFileSync(at("signed.txt"), `http://${other.host}/${name}`);
  const listed = fresh();
  const stored = fresh();
  await seed("signed.txt", `http://${listed}`);
  await seed(other.storage, `http://${stored}`);

  const tagOf = ({ digest }: Blob) => digest.replace(":", "-");
  for (const place of [other.host, `${listed}/${other.host.replace(":", "_")}`, stored]) {
    const app = `${place}/registry.example.org/app`;
    expect((await pull(`${app}:1`)).digest).toBe(image.digest);
    expect((await pull(`${app}:${tagOf(image)}.sig`)).digest).toBe(signature.digest);
    for (const [subject, { digest }] of [
      [image, referrer],
      [referrer, nested],
    ]) {
      const index = await run([
        "skopeo",
        "inspect",
        "--raw",
        "--tls-verify=false",
        `docker://${app}:${tagOf(subject)}`,
      ]);
      expect(JSON.parse(index).manifests).toMatchObject([
        { digest, artifactType: "application/vnd.example.signature" },
      ]);
      expect((await pull(`${app}@${digest}`)).digest).toBe(digest);
    }
  }
  expect((await pull(`${stored}/registry.example.org/pinned@${pinned.digest}`)).digest).toBe(pinned.digest);
});

test("a tag that stands for two images is refused", async () => {
  const twice = new OciLayout(at("twice"));
  for (const bytes of [1000, 2000]) twice.name("example.org/app:1", twice.image([await twice.layer(bytes)]));
  const place = fresh();
  expect(await refusal("twice", `http://${place}`)).toContain("example.org/app:1 stands for both");
  expect(await tagsUnder(place)).toBe("");
});

test("a manifest that lists no layers is mended from manifest.json, and refused without one", async () => {
  const hollow = new OciLayout(at("hollow"));
  const layer = await hollow.layer(1000);
  const whole = JSON.parse(fs.readFileSync(hollow.fileOf(hollow.image([layer])), "utf8"));
  hollow.name("docker.io/library/hollow:1", hollow.json(whole.mediaType, { ...whole, layers: [] }));
  const place = fresh();
  expect(await refusal("hollow", `http://${place}`)).toContain("its manifest lists 0 layers, and its config 1");

  const blobPath = ({ digest }) => `blobs/${digest.replace(":", "/")}`;
  const entry = { Config: blobPath(whole.config), RepoTags: ["hollow:1"], Layers: [blobPath(layer)] };
  fs.writeFileSync(at("hollow/manifest.json"), JSON.stringify([entry]));
  expect((await seed("hollow", `http://${place}`)).output).toContain("It is made anew from manifest.json");
  expect((await pull(`${place}/docker.io/library/hollow:1`)).manifest.layers).toMatchObject([{ digest: layer.digest }]);
});
