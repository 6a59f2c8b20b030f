import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import * as os from "node:os";
import { HOOK_INTERPRETER, hookEnvironment, hookScript } from "../../model/scripts/hook";

const LONGEST_WHOLE = 128 * 1024 - "HOOK_INVENTORY=".length - 1;

const variables = (inventory: string) => ({
  HOOK_INVENTORY: inventory,
  HOOK_SSH_CONFIG: "Host a\n",
  HOOK_KEY: "",
  HOOK_KUBECONFIG: "",
});

const [shell, ...args] = HOOK_INTERPRETER;
const TMPDIR = fs.mkdtempSync(`${os.tmpdir()}/hooks-`);
afterAll(() => fs.rmSync(TMPDIR, { recursive: true }));

function runHook(run: string, inventory: string) {
  const env = { PATH: process.env.PATH, TMPDIR, ...hookEnvironment(variables(inventory)) };
  return execFileSync(shell, [...args, hookScript({ run }).text], { env, encoding: "utf8", stdio: "pipe" });
}

test.each([
  ["the longest that fits one variable", "a".repeat(LONGEST_WHOLE)],
  ["one byte more", "a".repeat(LONGEST_WHOLE + 1)],
  ["a large one with shell syntax and wide characters", "n1  * '$(exit 1)' \"😀\" \\ 节点\n\n".repeat(12_000)],
])("a hook gets its whole inventory, and no variable of it: %s", (_, inventory) => {
  expect(runHook('! env | grep ^HOOK_ && cat "$ANSIBLE_INVENTORY"', inventory)).toBe(inventory);
});

test("a hook fails the run when its inventory came in pieces too", () => {
  expect(() => runHook("echo broken >&2; exit 3", "a".repeat(200_000))).toThrow("broken");
});

test("the inputs of a hook that fits stay as they are stored", () => {
  const given = variables("a".repeat(LONGEST_WHOLE));
  expect(hookEnvironment(given)).toStrictEqual(given);
});

/** Returns how to signal it, with all that it has started, as a cancelled job is. */
async function startHook() {
  const env = { PATH: process.env.PATH, TMPDIR, ...variables(""), HOOK_KEY: "secret" };
  const child = spawn(shell, [...args, hookScript({ run: "echo started; exec sleep 60" }).text], {
    env,
    detached: true,
  });
  await once(child.stdout, "data");
  return (signal: string) => {
    process.kill(-child.pid, signal);
    return once(child, "exit");
  };
}

test.each(["SIGINT", "SIGTERM", "SIGHUP"])("a hook that gets %s fails, and leaves no key", async (signal) => {
  const stop = await startHook();
  expect(fs.readdirSync(TMPDIR)).toHaveLength(1);
  expect((await stop(signal))[0]).toBeGreaterThan(128);
  expect(fs.readdirSync(TMPDIR)).toEqual([]);
});

test("the next hook removes the keys of one that was killed, but not of one that runs", async () => {
  const stop = await startHook();
  runHook("true", "");
  await stop("SIGKILL");
  expect(fs.readdirSync(TMPDIR)).toHaveLength(1);
  runHook("true", "");
  expect(fs.readdirSync(TMPDIR)).toEqual([]);
});
