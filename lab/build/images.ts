import * as fs from "node:fs";
import * as path from "node:path";
import { etcdStepBefore } from "../../model/releases/path";
import { defaultsFor } from "../../model/releases/support";
import { UNRECORDED } from "../../model/releases/table";
import { isOlderRelease, minorOf } from "../../model/versions";
import { labSource } from "../paths";
import { run } from "../processes";
import { cached, contents } from "./cache";
import { imageTools, mmdebstrap } from "./debian";
import { goPrograms } from "./go-programs";
import { goRelease } from "./go-releases";
import { KUBERNETES_VERSION, kubernetesPrograms } from "./kubernetes";
import { RegistryStorage } from "./registry-storage";

export const BUSYBOX_IMAGE = "docker.io/library/busybox:lab";

// kubeadm runs `pause -v` as a health check, and needs it to exit 0.
const PAUSE = '#!/bin/sh\n[ "$1" != -v ] || exit 0\nexec catatonit -P\n';
const INSTALL_CONF = '#!/bin/sh\ncp "$1" "$2.tmp" && mv "$2.tmp" "$2"\n';

/** The real release that stands behind each tag of etcd: the oldest that can be had, from the tag on. */
const ETCD_RELEASES = ["3.6.8", "3.6.15", "3.7.0"];

const read = (folder: string, name: string): Buffer => fs.readFileSync(path.join(folder, name));

type Programs = Record<string, Buffer | string>;
interface Image {
  name: string;
  /** The folders that it is made from, for the cache's key. */
  sources: string[];
  programs: () => Programs;
  entry?: string;
}

function imageOf(name: string, folder: string, programs: string[], entry?: string): Image {
  const inImage = (): Programs =>
    Object.fromEntries(programs.map((program) => [`usr/local/bin/${program}`, read(folder, program)]));
  return { name, sources: [folder], programs: inImage, entry };
}

export const OLD_ETCD = "3.5.26";

/** The newest server of 3.5 that can be had, under a later number, with the tools of 3.6. */
async function oldEtcdPrograms(): Promise<string> {
  const [server, tools] = await Promise.all([goRelease("etcd-server", "3.5.23", OLD_ETCD), goRelease("etcd", "3.6.8")]);
  return cached("old-etcd", [server, tools], async (out) => {
    await run(["ln", path.join(server, "etcd"), path.join(tools, "etcdctl"), path.join(tools, "etcdutl"), out]);
  });
}

export async function etcdPrograms(tag: string): Promise<string> {
  if (tag.startsWith(OLD_ETCD)) return oldEtcdPrograms();
  return goRelease("etcd", ETCD_RELEASES.find((release) => !isOlderRelease(release, tag)) ?? tag);
}

const etcdImage = async (tag: string): Promise<Image> =>
  imageOf(`registry.k8s.io/etcd:${tag}`, await etcdPrograms(tag), ["etcd", "etcdctl", "etcdutl"]);

/** Every bundle has the step of etcd from the minor before. Only an upgrade runs it, so it is empty unless there is one. */
function unusedEtcdStep(): Image[] {
  const tag = etcdStepBefore(`1.${minorOf(KUBERNETES_VERSION) - 1}`, KUBERNETES_VERSION);
  return tag === undefined ? [] : [{ name: `registry.k8s.io/etcd:${tag}`, sources: [], programs: () => ({}) }];
}

async function kubeadmImages(version: string): Promise<Image[]> {
  const kubernetes = await kubernetesPrograms(version);
  const wanted = await run([
    path.join(kubernetes, "kubeadm"),
    "config",
    "images",
    "list",
    "--kubernetes-version",
    version,
  ]);
  const imageFor = async (image: string): Promise<Image> => {
    const [name = "", tag = ""] = path.basename(image).split(":");
    if (name === "pause")
      return { name: image, sources: [], programs: () => ({ "usr/local/bin/pause": PAUSE }), entry: name };
    if (name === "coredns") return imageOf(image, await goPrograms("coredns"), [name], name);
    return name === "etcd" ? etcdImage(tag) : imageOf(image, kubernetes, [name]);
  };
  return Promise.all(wanted.trim().split("\n").map(imageFor));
}

const FLANNEL_STAND_IN = labSource("stand-ins", "flannel-cni");

async function flannelImages(ipv6 = false): Promise<Image[]> {
  const [daemon, plugin] = await Promise.all([goPrograms("flannel"), goPrograms("flannel-cni")]);
  return [
    {
      name: "ghcr.io/flannel-io/flannel-cni-plugin:v1.10.0-flannel1",
      sources: [ipv6 ? contents(FLANNEL_STAND_IN) : plugin],
      programs: () => ({ flannel: ipv6 ? fs.readFileSync(FLANNEL_STAND_IN) : read(plugin, "flannel") }),
    },
    {
      name: "ghcr.io/flannel-io/flannel:v0.28.11",
      sources: [daemon],
      programs: () => ({ "opt/bin/flanneld": read(daemon, "flanneld"), "opt/bin/install-conf": INSTALL_CONF }),
    },
  ];
}

async function metricsServerImages(): Promise<Image[]> {
  const name = "registry.k8s.io/metrics-server/metrics-server:v0.8.1";
  return [imageOf(name, await goPrograms("metrics-server"), ["metrics-server"], "metrics-server")];
}

/** Both tags hold the newer program. */
async function localPathImages(): Promise<Image[]> {
  const { localPath } = defaultsFor();
  const folder = await goRelease("local-path", localPath);
  const provisioners = [UNRECORDED.localPath, localPath].map((tag) =>
    imageOf(`docker.io/rancher/local-path-provisioner:v${tag}`, folder, ["local-path-provisioner"]),
  );
  return [...provisioners, { name: "docker.io/library/busybox:1.37", sources: [], programs: () => ({}) }];
}

export const METALLB_VERSION = "0.16.2";

async function metalLbImages(): Promise<Image[]> {
  const folder = await goRelease("metallb", METALLB_VERSION);
  return ["controller", "speaker"].map((name) =>
    imageOf(`quay.io/metallb/${name}:v${METALLB_VERSION}`, folder, [name], name),
  );
}

export const NGINX_IMAGE = "docker.io/library/nginx:lab";

/** Debian's, with the module that upstream's image has built in. */
async function nginxImages(): Promise<Image[]> {
  const folder = await cached("nginx", NGINX_IMAGE, (out) =>
    mmdebstrap(["--variant=extract", "--include=nginx,libnginx-mod-stream", "trixie", path.join(out, "root")]),
  );
  const root = path.join(folder, "root");
  const libraries = fs
    .readdirSync(path.join(root, "usr/lib"), { recursive: true, encoding: "utf8" })
    .filter((file) => /\/(lib(crypt|crypto|ssl|pcre2-8|z|zstd)\.so\.\d+|ngx_stream_module\.so)$/.test(file));
  const files = ["usr/sbin/nginx", ...libraries.map((file) => `usr/lib/${file}`)];
  const start = `#!/bin/sh
mkdir -p /var/lib/nginx /var/log/nginx
echo nobody:x:65534:65534::/:/bin/false >>/etc/passwd; echo nogroup:x:65534: >>/etc/group
exec /usr/sbin/nginx -g 'daemon off; load_module /usr/lib/nginx/modules/ngx_stream_module.so;'
`;
  const programs = (): Programs => ({
    ...Object.fromEntries(files.map((file) => [file, read(root, file)])),
    "usr/local/bin/start-nginx": start,
  });
  return [{ name: NGINX_IMAGE, sources: [folder], programs, entry: "start-nginx" }];
}

export interface MoreImages {
  /** Versions of Kubernetes besides the lab's own. */
  olderVersions?: string[];
  metricsServer?: boolean;
  localPath?: boolean;
  nginx?: boolean;
  oldEtcd?: boolean;
  metalLb?: boolean;
  /** The release of flannel's CNI plugin that can be had knows only IPv4, so this takes a stand-in. */
  ipv6?: boolean;
}

/** Returns a registry's storage with every image that a cluster pulls, named `UPSTREAM-REGISTRY/NAME`. */
export async function images({
  olderVersions = [],
  metricsServer,
  localPath,
  nginx,
  oldEtcd,
  metalLb,
  ipv6,
}: MoreImages = {}): Promise<string> {
  const etcdSteps = olderVersions.flatMap((version) => etcdStepBefore(version, KUBERNETES_VERSION) ?? []);
  const [tools, ...groups] = await Promise.all([
    imageTools(),
    flannelImages(ipv6),
    ...[...olderVersions, KUBERNETES_VERSION].map(kubeadmImages),
    Promise.all([...etcdSteps, ...(oldEtcd ? [`${OLD_ETCD}-0`] : [])].map(etcdImage)),
    metricsServer ? metricsServerImages() : [],
    localPath ? localPathImages() : [],
    nginx ? nginxImages() : [],
    metalLb ? metalLbImages() : [],
  ]);
  const all = [...new Map([...unusedEtcdStep(), ...groups.flat()].map((image) => [image.name, image])).values()];

  return cached("images", [tools, all, contents(__filename)], async (out) => {
    const storage = new RegistryStorage(out);
    const base = await storage.layerOfFolder(path.join(tools, "rootfs"));
    storage.addImage(BUSYBOX_IMAGE, [base]);
    for (const { name, programs, entry } of all) {
      const own = programs();
      storage.addImage(
        name,
        Object.keys(own).length === 0 ? [base] : [base, await storage.layerOfPrograms(own)],
        entry,
      );
    }
  });
}
