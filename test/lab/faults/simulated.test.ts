import { CHECKOUT } from "../../../lab/paths";
import { runAttached } from "../../../lab/processes";

test("every fault at every step, on simulated hosts", async () => {
  const jest = [process.execPath, require.resolve("jest/bin/jest"), "--runInBand", "test/unit/faults"] as const;
  expect(await runAttached(jest, { cwd: CHECKOUT, env: { FAULT_STRIDE: "1" } })).toBe(0);
}, 3_600_000);
