import { execFileSync } from "node:child_process";
import { hookLaunch, hookScript } from "../../model/scripts/hook";

const LONGEST_WHOLE = 128 * 1024 - "HOOK_INVENTORY=".length - 1;

const variables = (inventory: string) => ({
  ...{ HOOK_INVENTORY: inventory, HOOK_SSH_CONFIG: "Host a\n" },
  ...{ HOOK_KEY: "", HOOK_KUBECONFIG: "" },
});

function runHook(run: string, inventory: string) {
  const { environment, interpreter: [shell, ...args] = ["/bin/sh", "-c"] } = hookLaunch(variables(inventory));
  const env = { PATH: process.env.PATH, ...environment };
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
  expect(hookLaunch(given)).toStrictEqual({ environment: given });
});
