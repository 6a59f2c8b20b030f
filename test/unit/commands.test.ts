import { execFileSync, spawnSync } from "node:child_process";
import * as path from "node:path";
import { PassThrough } from "node:stream";
import { showActivity } from "../../cli/terminal";
import { version } from "../../package.json";

const CLI = path.join(__dirname, "../../entry/cli.js");
const kubestead = (args: string[], input = "") =>
  spawnSync(process.execPath, [CLI, ...args], { input, encoding: "utf8" });

test("--version", () => expect(kubestead(["--version"]).stdout).toBe(`${version}\n`));

describe("completion in bash", () => {
  const script = kubestead(["completion", "bash"]).stdout;

  test.each([
    ["et", "etcd"],
    ["etcd re", "restore"],
    ["etcd restore file --y", "--yes"],
    ["init mi", "microk8s"],
    ["check ", ""],
  ])("of `%s` is `%s`", (typed, completed) => {
    const ask = 'COMP_WORDS=(kubestead "$@"); COMP_CWORD=$#; _kubestead; echo "${COMPREPLY[*]}"';
    const words = typed.split(" ");
    expect(execFileSync("bash", ["-c", `${script}\n${ask}`, "-", ...words], { encoding: "utf8" }).trim()).toBe(
      completed,
    );
  });
});

test("report --json has the nodes' fates, and keeps the exit code", () => {
  const urn = "urn:pulumi:prod::kubestead::pulumi-nodejs:dynamic/kubestead:Members::cluster";
  const steps = [{ op: "delete", urn, oldState: { inputs: { nodes: { w1: { controlPlane: false } } } } }];
  const { status, stdout } = kubestead(["report", "--json", "--fail-on-destructive"], JSON.stringify({ steps }));
  expect(JSON.parse(stdout)).toMatchObject({
    stack: "prod",
    isDestructive: true,
    nodes: [{ node: "w1", fate: "leaves" }],
  });
  expect(status).toBe(1);
});

test.each([
  [true, /working \(3 s\)\r<erased>$/],
  [false, /^$/],
])("on a terminal (%s), long work shows its time, which a printed line erases", (isTTY, shown) => {
  jest.useFakeTimers();
  jest.replaceProperty(process, "env", { TERM: "xterm" });
  const { log, error } = console;
  console.log = () => undefined;
  const stream = new PassThrough();
  showActivity(Object.assign(stream, { isTTY, clearLine: () => stream.write("<erased>") }));
  jest.advanceTimersByTime(3000);
  console.log("a line");
  Object.assign(console, { log, error });
  jest.useRealTimers();
  jest.restoreAllMocks();
  expect(String(stream.read() ?? "")).toMatch(shown);
});
