import { CHECKOUT } from "../../../lab/paths";
import { runAttached } from "../../../lab/processes";

test.each([
  ["the whole sweep of faults", "test/unit/faults"],
  ["every edit on every kind of cluster", "test/unit/plan-truth"],
])(
  "%s, on simulated hosts",
  async (_title, tests) => {
    const jest = [process.execPath, require.resolve("jest/bin/jest"), "--runInBand", tests] as const;
    // Some 20,000 runs in one process outgrow Node's default heap.
    const env = { FAULT_STRIDE: "1", NODE_OPTIONS: "--max-old-space-size=8192" };
    expect(await runAttached(jest, { cwd: CHECKOUT, env })).toBe(0);
  },
  7_200_000,
);
