import { CHECKOUT } from "../../../lab/paths";
import { runAttached } from "../../../lab/processes";

test.each([
  ["the whole sweep of faults", "test/unit/faults"],
  ["every edit on every kind of cluster", "test/unit/plan-truth"],
])(
  "%s, on simulated hosts",
  async (_title, tests) => {
    const jest = [process.execPath, require.resolve("jest/bin/jest"), "--runInBand", tests] as const;
    expect(await runAttached(jest, { cwd: CHECKOUT, env: { FAULT_STRIDE: "1" } })).toBe(0);
  },
  7_200_000,
);
