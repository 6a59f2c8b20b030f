// Upstream's programs, built from the Go module of a given release.
import * as fs from "node:fs";
import * as path from "node:path";
import { run } from "../processes";
import { installPackages } from "../requirements";
import { cached } from "./cache";
import { compiler, go, GO_VERSION, moduleFolder, QUICK_BUILD } from "./go";

interface Recipe {
  /** Go packages by program name. Each is in one of `modules`. */
  programs: Record<string, string>;
  modules: string[];
  /** The variable that holds the version, for a program whose source does not state it. */
  stamp?: string;
  /** It builds only with the replacements in its own go.mod. */
  inOwnModule?: boolean;
  /** It is linked statically with this Debian package's C library. */
  library?: { name: string; tags: string };
}

const CONTAINERD = "github.com/containerd/containerd/v2";
const ETCD = {
  etcd: "go.etcd.io/etcd/server/v3",
  etcdctl: "go.etcd.io/etcd/etcdctl/v3",
  etcdutl: "go.etcd.io/etcd/etcdutl/v3",
};
const RUNC = "github.com/opencontainers/runc";
const LOCAL_PATH = "github.com/rancher/local-path-provisioner";
export const METALLB = "go.universe.tf/metallb";

const RECIPES = {
  containerd: {
    programs: Object.fromEntries(
      ["containerd", "containerd-shim-runc-v2", "ctr"].map((name) => [name, `${CONTAINERD}/cmd/${name}`]),
    ),
    modules: [CONTAINERD],
    stamp: `${CONTAINERD}/version.Version`,
  },
  runc: {
    programs: { runc: RUNC },
    modules: [RUNC],
    library: { name: "libseccomp-dev", tags: "seccomp,netgo,osusergo" },
  },
  crictl: {
    programs: { crictl: "sigs.k8s.io/cri-tools/cmd/crictl" },
    modules: ["sigs.k8s.io/cri-tools"],
    stamp: "sigs.k8s.io/cri-tools/pkg/version.Version",
    inOwnModule: true,
  },
  etcd: { programs: ETCD, modules: Object.values(ETCD) },
  "etcd-server": {
    programs: { etcd: ETCD.etcd },
    modules: [ETCD.etcd],
    stamp: "go.etcd.io/etcd/api/v3/version.Version",
  },
  "local-path": { programs: { "local-path-provisioner": LOCAL_PATH }, modules: [LOCAL_PATH], inOwnModule: true },
  metallb: {
    programs: { controller: `${METALLB}/controller`, speaker: `${METALLB}/speaker` },
    modules: [METALLB],
  },
} satisfies Record<string, Recipe>;

async function moduleToBuildIn(scratch: string, { modules, inOwnModule }: Recipe, version: string): Promise<string> {
  const requirements = modules.map((module) => `require ${module} v${version}`);
  fs.mkdirSync(scratch);
  fs.writeFileSync(
    path.join(scratch, "go.mod"),
    ["module lab", `go ${GO_VERSION}`, ...(inOwnModule ? [] : requirements), ""].join("\n"),
  );
  return inOwnModule ? moduleFolder(`${modules[0]}@v${version}`, scratch) : scratch;
}

/** Returns the folder that holds the programs. `stamped` is the version that they then report. */
export function goRelease(name: keyof typeof RECIPES, version: string, stamped = `v${version}`): Promise<string> {
  const recipe: Recipe = RECIPES[name];
  const { programs, stamp, library, inOwnModule } = recipe;
  return compiler.runExclusive(() =>
    cached(`${name}-${version}`, recipe, async (out) => {
      if (library !== undefined) await installPackages([library.name, "pkg-config"]);
      const scratch = path.join(out, "module");
      const cwd = await moduleToBuildIn(scratch, recipe, version);
      const linking = ["-s -w", stamp && `-X ${stamp}=${stamped}`, library && "-linkmode external -extldflags -static"];
      const flags = [
        ...QUICK_BUILD.flags,
        `-mod=${inOwnModule ? "readonly" : "mod"}`,
        `-tags=${library?.tags ?? ""}`,
        `-ldflags=${linking.filter(Boolean).join(" ")}`,
      ];
      const env = { ...QUICK_BUILD.env, CGO_ENABLED: library === undefined ? "0" : "1" };
      for (const [program, source] of Object.entries(programs))
        await run([await go(), "build", ...flags, "-o", path.join(out, program), source], { cwd, env });
      fs.rmSync(scratch, { recursive: true });
    }),
  );
}
