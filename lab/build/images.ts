import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { cached, contents } from "./cache";
import { imageTools } from "./debian";
import { goPrograms } from "./go-programs";
import { KUBERNETES_VERSION, kubernetesPrograms, OLDER_VERSION } from "./kubernetes";
import { RegistryStorage } from "./registry-storage";

export const BUSYBOX_IMAGE = "docker.io/library/busybox:lab";

// kubeadm runs `pause -v` as a health check, and needs it to exit 0.
const PAUSE = '#!/bin/sh\n[ "$1" != -v ] || exit 0\nexec catatonit -P\n';
const INSTALL_CONF = '#!/bin/sh\ncp "$1" "$2.tmp" && mv "$2.tmp" "$2"\n';

/** Returns a registry's storage with every image that a cluster pulls, named `UPSTREAM-REGISTRY/NAME`. */
export async function images({ forLifecycle = false } = {}): Promise<string> {
  const sources = await Promise.all([
    imageTools(),
    goPrograms("etcd"),
    goPrograms("coredns"),
    goPrograms("flannel"),
    goPrograms("flannel-cni"),
  ]);
  const [tools, etcd, coredns, flannel, flannelCni] = sources;
  const read = (folder: string, name: string): Buffer => fs.readFileSync(path.join(folder, name));

  const versions = forLifecycle ? [OLDER_VERSION, KUBERNETES_VERSION] : [KUBERNETES_VERSION];
  const metrics = forLifecycle ? await goPrograms("metrics-server") : undefined;
  const releases = await Promise.all(
    versions.map(async (version) => ({ version, kubernetes: await kubernetesPrograms(version) })),
  );

  return cached(
    forLifecycle ? "lifecycle-images" : "images",
    [sources, releases, metrics, contents(__filename)],
    async (out) => {
      const storage = new RegistryStorage(out);
      const base = await storage.layerOfFolder(path.join(tools, "rootfs"));
      const add = async (image: string, programs: Record<string, Buffer | string>, entry?: string): Promise<void> =>
        storage.addImage(image, [base, await storage.layerOfPrograms(programs)], entry);

      storage.addImage(BUSYBOX_IMAGE, [base]);
      await add("ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1", { flannel: read(flannelCni, "flannel") });
      await add("ghcr.io/flannel-io/flannel:v0.28.11", {
        "opt/bin/flanneld": read(flannel, "flanneld"),
        "opt/bin/install-conf": INSTALL_CONF,
      });

      if (metrics !== undefined) {
        const programs = { "usr/local/bin/metrics-server": read(metrics, "metrics-server") };
        await add("registry.k8s.io/metrics-server/metrics-server:v0.8.1", programs, "metrics-server");
      }

      for (const { version, kubernetes } of releases) {
        const kubeadm = path.join(kubernetes, "kubeadm");
        const wanted = await run([kubeadm, "config", "images", "list", "--kubernetes-version", version]);
        for (const image of wanted.trim().split("\n")) {
          const name = path.basename(image).replace(/:.*/, "");
          const target = `usr/local/bin/${name}`;
          const etcdPrograms = ["", "ctl", "utl"].map(
            (suffix) => [target + suffix, read(etcd, `etcd${suffix}`)] as const,
          );
          if (name === "pause") await add(image, { [target]: PAUSE }, name);
          else if (name === "coredns") await add(image, { [target]: read(coredns, name) }, name);
          else if (name === "etcd") await add(image, Object.fromEntries(etcdPrograms));
          else await add(image, { [target]: read(kubernetes, name) });
        }
      }
    },
  );
}
