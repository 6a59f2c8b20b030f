import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { ARCH, sha256 } from "./download";

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

/** Writes OCI images straight into the folder that a registry's filesystem driver serves. */
export class RegistryStorage {
  constructor(private readonly folder: string) {}

  /** Layers are plain tar: nothing to unzip on every node. */
  async layerOfFolder(source: string): Promise<Descriptor> {
    const tar = path.join(this.folder, "layer.tar");
    await run(["tar", "-C", source, "--sort=name", "--mtime=@0", "-cf", tar, "."]);
    const layer = this.blob("layer.v1.tar", fs.readFileSync(tar));
    fs.rmSync(tar);
    return layer;
  }

  /** `programs` maps a path in the image to its content. */
  async layerOfPrograms(programs: Record<string, Buffer | string>): Promise<Descriptor> {
    const staging = path.join(this.folder, "staging");
    for (const [target, content] of Object.entries(programs)) {
      fs.mkdirSync(path.dirname(path.join(staging, target)), { recursive: true });
      fs.writeFileSync(path.join(staging, target), content, { mode: 0o755 });
    }
    const layer = await this.layerOfFolder(staging);
    fs.rmSync(staging, { recursive: true });
    return layer;
  }

  addImage(reference: string, layers: Descriptor[], entrypoint?: string): void {
    const config = this.blob(
      "config.v1+json",
      JSON.stringify({
        architecture: ARCH,
        os: "linux",
        config: { Entrypoint: entrypoint && [entrypoint], Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"] },
        rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.digest) },
      }),
    );
    const mediaType = "application/vnd.oci.image.manifest.v1+json";
    const { digest } = this.blob("manifest.v1+json", JSON.stringify({ schemaVersion: 2, mediaType, config, layers }));
    const [name = "", tag = ""] = reference.split(":");
    const link = (place: string, target: string): void => this.write(`repositories/${name}/${place}/link`, target);
    for (const blob of [config, ...layers]) link(`_layers/${blob.digest.replace(":", "/")}`, blob.digest);
    link(`_manifests/revisions/${digest.replace(":", "/")}`, digest);
    link(`_manifests/tags/${tag}/current`, digest);
  }

  private blob(kind: string, data: Buffer | string): Descriptor {
    const hash = sha256(data);
    this.write(`blobs/sha256/${hash.slice(0, 2)}/${hash}/data`, data);
    return { mediaType: `application/vnd.oci.image.${kind}`, digest: `sha256:${hash}`, size: Buffer.byteLength(data) };
  }

  private write(place: string, data: Buffer | string): void {
    const file = path.join(this.folder, "docker/registry/v2", place);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, data);
  }
}
