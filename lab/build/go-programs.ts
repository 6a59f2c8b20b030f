import * as fs from "node:fs";
import * as path from "node:path";
import { Mutex } from "async-mutex";
import { labSource } from "../paths";
import { findOnPath, run } from "../processes";
import { cached, contents } from "./cache";
import { ARCH, download } from "./download";

const GO_VERSION = "1.26.8";
const PULUMI_VERSION = "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version";
const CNI = "github.com/containernetworking/plugins/plugins";
const CONTAINERD = "github.com/containerd/containerd/v2";

export const CONTAINERD_VERSION = "2.2.10";

interface GoModule {
  /** Program name to Go package. */
  programs: Record<string, string>;
  /** In lab/go. The module's own name by default. */
  folder?: string;
  linkerFlags?: string;
  cgo?: boolean;
}

/** Each folder's go.mod pins the versions. */
const MODULES = {
  pulumi: {
    programs: { pulumi: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi" },
    linkerFlags: `${PULUMI_VERSION}=v3.219.0`,
  },
  "openstack-plugin": { programs: { plugin: "./openstack" }, folder: "pulumi" },
  "kubernetes-plugin": {
    programs: { plugin: "./kubernetes" },
    folder: "pulumi",
    linkerFlags: "-X github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=v4.25.0",
  },
  "language-host": {
    programs: { "pulumi-language-nodejs": "github.com/pulumi/pulumi/sdk/v3/nodejs/cmd/pulumi-language-nodejs" },
    linkerFlags: `${PULUMI_VERSION}=v3.68.0`,
  },
  etcd: {
    programs: {
      etcd: "go.etcd.io/etcd/server/v3",
      etcdctl: "go.etcd.io/etcd/etcdctl/v3",
      etcdutl: "go.etcd.io/etcd/etcdutl/v3",
    },
  },
  "metrics-server": { programs: { "metrics-server": "sigs.k8s.io/metrics-server/cmd/metrics-server" } },
  actionlint: { programs: { actionlint: "github.com/rhysd/actionlint/cmd/actionlint" } },
  crane: { programs: { crane: "github.com/google/go-containerregistry/cmd/crane" } },
  coredns: { programs: { coredns: "." } },
  flannel: { programs: { flanneld: "github.com/flannel-io/flannel" }, cgo: true },
  "flannel-cni": { programs: { flannel: `${CNI}/meta/flannel` } },
  "cni-plugins": {
    programs: {
      bridge: `${CNI}/main/bridge`,
      loopback: `${CNI}/main/loopback`,
      "host-local": `${CNI}/ipam/host-local`,
      portmap: `${CNI}/meta/portmap`,
    },
  },
  containerd: {
    programs: {
      containerd: `${CONTAINERD}/cmd/containerd`,
      "containerd-shim-runc-v2": `${CONTAINERD}/cmd/containerd-shim-runc-v2`,
      ctr: `${CONTAINERD}/cmd/ctr`,
    },
    linkerFlags: `-X ${CONTAINERD}/version.Version=v${CONTAINERD_VERSION}`,
  },
} satisfies Record<string, GoModule>;

/** One build uses every core, and the next reuses its packages. */
const compiler = new Mutex();

async function go(): Promise<string> {
  // From 1.21 on, Go fetches the toolchain that a go.mod asks for.
  const installed = findOnPath("go");
  if (installed !== undefined && Number(/go1\.(\d+)/.exec(await run([installed, "version"]))?.[1]) >= 21) {
    return installed;
  }
  const folder = await cached("go", GO_VERSION, async (out) => {
    const archive = path.join(out, "go.tar.gz");
    await download(`https://dl.google.com/go/go${GO_VERSION}.linux-${ARCH}.tar.gz`, archive);
    await run(["tar", "-C", out, "-xzf", archive]);
    fs.rmSync(archive);
  });
  return path.join(folder, "go/bin/go");
}

/** Returns the folder that holds the module's programs. */
export function goPrograms(name: keyof typeof MODULES): Promise<string> {
  const { programs, folder = name, linkerFlags = "", cgo = false }: GoModule = MODULES[name];
  const cwd = labSource("go", folder);
  return compiler.runExclusive(() =>
    cached(name, [MODULES[name], contents(cwd)], async (out) => {
      for (const [program, source] of Object.entries(programs)) {
        const flags = ["-trimpath", "-buildvcs=false", "-ldflags", `-s -w ${linkerFlags}`];
        await run([await go(), "build", ...flags, "-o", path.join(out, program), source], {
          cwd,
          env: { CGO_ENABLED: cgo ? "1" : "0" },
        });
      }
    }),
  );
}

/** Folders to add to PATH for `pulumi`: none when it is installed. */
export async function pulumiFolders(): Promise<string[]> {
  if (findOnPath("pulumi") !== undefined) return [];
  return [labSource("go", "launchers"), await goPrograms("pulumi"), await goPrograms("language-host")];
}
