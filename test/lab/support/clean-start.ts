// Jest runs this before each file, so that none can come to rely on the hosts or stacks of an earlier one.
import { clearBackend, lab } from "./stack";

beforeAll(async () => {
  // For going on with `--testNamePattern` in a lab that was kept after a failure.
  if (process.env.KUBESTEAD_LAB_RESUME !== undefined) return;
  await lab.removeNodes();
  clearBackend();
});
