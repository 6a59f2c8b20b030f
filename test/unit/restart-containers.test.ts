// The script runs in a real bash whose stderr nobody reads any more, as after a killed run.
import { spawnSync } from "node:child_process";
import { sh, wrapScript } from "../../model/scripts/shell";
import { restartContainers } from "../../model/scripts/upgrade";

function outputWith(list: string) {
  const ctr = `ctr() {
    echo "DEPRECATION: cgroup v1" >&2 || exit 1
    case "$3 $4" in "containers list") ${list} ;; "tasks kill") echo "killed $5" ;; *) return 1 ;; esac
  }`;
  const script = wrapScript(sh`${restartContainers(["etcd"])}; echo done`);
  return spawnSync("bash", ["-c", `${ctr}\nexec 2> >(true); wait $!\n${script}`], { encoding: "utf8" }).stdout;
}

test("a warning from ctr keeps no container from restarting", () => {
  expect(outputWith("echo running")).toMatch(/^killed running\n[^]*done\n$/);
});

test("a containerd that does not answer is not taken for one without containers", () => {
  expect(outputWith("return 1")).toBe("");
});
