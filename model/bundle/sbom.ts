// A bundle's contents as CycloneDX.
import { hexOf } from "../oci/manifest";
import { osFamilyOf } from "../os/systems";
import type { Item } from "./fields";
import { inventoryOf } from "./inventory";
import type { BundleManifest } from "./manifest";

const TYPES: Record<Item["kind"], string> = {
  program: "application",
  package: "library",
  image: "container",
  chart: "application",
  file: "file",
};

/** The names under which vulnerability databases know them. */
const GO_MODULES: Record<string, string> = {
  kubeadm: "k8s.io/kubernetes",
  kubelet: "k8s.io/kubernetes",
  kubectl: "k8s.io/kubernetes",
  containerd: "github.com/containerd/containerd",
  runc: "github.com/opencontainers/runc",
  crictl: "sigs.k8s.io/cri-tools",
  "cni-plugins": "github.com/containernetworking/plugins",
};

function purlOf({ kind, name, version, platform = "", digest }: Item, architecture = ""): string | undefined {
  const encoded = encodeURIComponent;
  if (kind === "package") {
    const os = platform.replace(/\/.*/, "");
    const vendor = os.replace(/-.*/, "");
    const qualifiers = `arch=${architecture}&distro=${os}`;
    if (osFamilyOf(os) === "debian") return `pkg:deb/${vendor}/${encoded(name)}@${encoded(version)}?${qualifiers}`;
    const [, epoch, release = ""] = /^(?:(\d+):)?(.*)$/.exec(version) ?? [];
    const rpm = `${vendor === "rhel" ? "redhat" : vendor}/${encoded(name)}@${encoded(release)}`;
    return `pkg:rpm/${rpm}?${qualifiers}${epoch === undefined ? "" : `&epoch=${epoch}`}`;
  }
  if (kind === "image") {
    const tag = version === "" ? "" : `&tag=${encoded(version)}`;
    return `pkg:oci/${name.replace(/.*\//, "")}@${encoded(digest)}?repository_url=${encoded(name)}${tag}`;
  }
  const major = name === "containerd" && !version.startsWith("1.") ? `/v${parseInt(version)}` : "";
  return kind === "program" ? `pkg:golang/${GO_MODULES[name]}${major}@v${version}` : undefined;
}

/** It lists all that the bundle stands for, and so for a delta also what its base has. The same bundle gives the same text. */
export function cycloneDx(id: string, manifest: BundleManifest): object {
  const architectures = new Map(manifest.packageFiles.map(({ digest, architecture }) => [digest, architecture]));
  const components = inventoryOf(manifest).map((item) => ({
    "bom-ref": [item.kind, item.platform, item.name, item.version, hexOf(item.digest)].filter(Boolean).join("/"),
    type: TYPES[item.kind],
    name: item.name,
    version: item.version || undefined,
    hashes: [{ alg: "SHA-256", content: hexOf(item.digest) }],
    purl: purlOf(item, architectures.get(item.digest)),
    properties: item.platform === undefined ? undefined : [{ name: "kubestead:platform", value: item.platform }],
  }));
  const uuid = hexOf(id).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-5$3-8$4-$5");
  return {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    serialNumber: `urn:uuid:${uuid}`,
    version: 1,
    metadata: {
      timestamp: manifest.created,
      tools: { components: [{ type: "application", name: "kubestead" }] },
      component: { type: "platform", name: "kubestead bundle", version: id },
    },
    components: [...new Map(components.map((component) => [component["bom-ref"], component])).values()],
  };
}
