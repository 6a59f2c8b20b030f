// Each fault at each request of a seed, over real HTTP to a simulated registry.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { Registry } from "../../clients/registry/registry";
import { OciLayout } from "../../lab/build/oci-layout";
import { type Interception, SimulatedRegistry } from "../../lab/simulation/registry";
import { UserError } from "../../model/errors";
import { seed } from "../../operations/seed/seed";

jest.mock("node:timers/promises", () => ({ setTimeout: () => Promise.resolve() }));

const PASSWORD = "registry-password";
const source = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-test-"));

interface Fault {
  /** The run that meets it is expected to fail. */
  lasts?: boolean;
  strike(registry: SimulatedRegistry, startRival: () => void): Interception;
}

const cut = (response) => void response.destroy();
const FAULTS: Record<string, Fault> = {
  "killed before": { lasts: true, strike: () => (_act, response) => cut(response) },
  "full disk": { lasts: true, strike: () => () => [500] },
  "cut before": { strike: () => (_act, response) => cut(response) },
  "cut after": { strike: () => (act, response) => (act(), cut(response)) },
  busy: { strike: () => () => [503] },
  stalling: { strike: () => () => undefined },
  restarting: { strike: (registry) => (act) => (registry.uploads.clear(), act()) },
  "second operator": { strike: (_registry, startRival) => (act) => (startRival(), act()) },
};

beforeAll(async () => {
  const layout = new OciLayout(source);
  const shared = await layout.layer(2000);
  for (const name of ["a", "b"]) layout.name(`example.com/${name}:1`, layout.image([shared, await layout.layer(1000)]));
});

afterAll(() => fs.rmSync(source, { recursive: true }));

/** Seeds with the fault at that request, and then again without. */
async function trial(fault?: Fault, at = 0) {
  const registry = new SimulatedRegistry();
  const origin = await registry.start();
  const outcome = { requests: 0, log: "", failed: false };
  const runs: Promise<unknown>[] = [];
  const run = () => {
    const idleSeconds = fault === FAULTS.stalling ? 1 : undefined;
    const client = new Registry({ origin, prefix: "", username: "me", password: PASSWORD }, { idleSeconds });
    return seed({ source, parallel: 1 }, client, (line) => (outcome.log += line));
  };
  const strike = fault?.strike(registry, () => runs.push(run()));
  registry.intercept = (act, response) =>
    ++outcome.requests === at || (fault?.lasts && outcome.requests > at) ? strike(act, response) : act();
  try {
    await run().catch((error) => {
      expect(error).toBeInstanceOf(UserError);
      Object.assign(outcome, { failed: true, log: outcome.log + error.message });
    });
    await Promise.all(runs);
    registry.intercept = (act) => act();
    await run();
  } finally {
    registry.stop();
  }
  const { blobs, manifests, brokenPromises } = registry;
  return { ...outcome, stored: { blobs, manifests, brokenPromises } };
}

test.each(Object.entries(FAULTS))("seed: %s at any request", async (name, fault) => {
  const clean = await trial();
  expect([clean.stored.manifests.size, clean.stored.blobs.size, clean.stored.brokenPromises.size]).toEqual([2, 6, 0]);
  const steps = Array.from({ length: clean.requests }, (_, index) => index + 1);
  const outcomes = await Promise.all(steps.map((at) => trial(fault, at)));
  for (const [index, { failed, log, stored }] of outcomes.entries()) {
    expect({ index, failed, stored }).toEqual({ index, failed: fault.lasts ?? false, stored: clean.stored });
    expect(log).not.toContain(PASSWORD);
  }
  if (process.env.FAULT_STRIDE === "1") process.stderr.write(`seed, ${name}: ${steps.length} steps\n`);
});
