import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { pack } from "tar-stream";

const OCI = "application/vnd.oci.image";

export interface Blob {
  mediaType: string;
  digest: string;
  size: number;
  platform?: { os: string; architecture: string };
}

export interface Layer extends Blob {
  diffId: string;
}

/** Writes an OCI layout of made-up images, for tests and benchmarks. */
export class OciLayout {
  private readonly named: object[] = [];

  constructor(readonly folder: string) {
    fs.mkdirSync(path.join(folder, "blobs/sha256"), { recursive: true });
    fs.writeFileSync(path.join(folder, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  }

  fileOf({ digest }: { digest: string }): string {
    return path.join(this.folder, "blobs", digest.replace(":", "/"));
  }

  /** One file of random bytes, which do not compress. */
  async layer(bytes: number): Promise<Layer> {
    const archive = pack();
    const noise = randomBytes(Math.min(bytes, 2 ** 22));
    function* content(): Generator<Buffer> {
      for (let left = bytes; left > 0; left -= noise.length) yield noise.subarray(0, Math.min(left, noise.length));
    }
    const filled = pipeline(Readable.from(content()), archive.entry({ name: "data", size: bytes })).then(() =>
      archive.finalize(),
    );
    const plain = createHash("sha256");
    const packed = createHash("sha256");
    const through = (hash: typeof plain) =>
      async function* (chunks: AsyncIterable<unknown>): AsyncIterable<unknown> {
        for await (const chunk of chunks) {
          hash.update(chunk as Buffer);
          yield chunk;
        }
      };
    const partial = path.join(this.folder, "partial");
    await Promise.all([
      filled,
      pipeline(
        archive,
        through(plain),
        createGzip({ level: 0, chunkSize: 2 ** 20 }),
        through(packed),
        fs.createWriteStream(partial),
      ),
    ]);
    const layer = {
      mediaType: `${OCI}.layer.v1.tar+gzip`,
      digest: `sha256:${packed.digest("hex")}`,
      size: fs.statSync(partial).size,
    };
    fs.renameSync(partial, this.fileOf(layer));
    return { ...layer, diffId: `sha256:${plain.digest("hex")}` };
  }

  image(layers: Layer[], architecture = "amd64"): Blob {
    const platform = { os: "linux", architecture };
    const config = this.json(`${OCI}.config.v1+json`, {
      ...platform,
      config: {},
      rootfs: { type: "layers", diff_ids: layers.map(({ diffId }) => diffId) },
    });
    const mediaType = `${OCI}.manifest.v1+json`;
    return {
      ...this.json(mediaType, {
        schemaVersion: 2,
        mediaType,
        config,
        layers: layers.map(({ diffId, ...layer }) => layer),
      }),
      platform,
    };
  }

  index(manifests: Blob[]): Blob {
    const mediaType = `${OCI}.index.v1+json`;
    return this.json(mediaType, { schemaVersion: 2, mediaType, manifests });
  }

  /** Something like a signature. With a `subject` it is a referrer. */
  artifact(text: string, subject?: Blob): Blob {
    const mediaType = `${OCI}.manifest.v1+json`;
    return this.json(mediaType, {
      schemaVersion: 2,
      mediaType,
      artifactType: "application/vnd.example.signature",
      config: this.json("application/vnd.oci.empty.v1+json", {}),
      layers: [this.json("application/vnd.example.signature+json", { text })],
      subject: subject && { mediaType: subject.mediaType, digest: subject.digest, size: subject.size },
    });
  }

  name(name: string | undefined, { platform, ...root }: Blob, annotations = {}): Blob {
    this.named.push({ ...root, annotations: { "org.opencontainers.image.ref.name": name, ...annotations } });
    fs.writeFileSync(path.join(this.folder, "index.json"), JSON.stringify({ schemaVersion: 2, manifests: this.named }));
    return root;
  }

  /** Indented, so that a tool which rewrites a manifest changes its digest. */
  json(mediaType: string, value: object): Blob {
    const text = JSON.stringify(value, null, 3);
    const blob = { mediaType, digest: `sha256:${createHash("sha256").update(text).digest("hex")}`, size: text.length };
    fs.writeFileSync(this.fileOf(blob), text);
    return blob;
  }
}
