// Each folder of test/fixtures has the state, stack file and bundle of a real cluster, as one release wrote them.
import * as fs from "node:fs";
import * as path from "node:path";
import { CHECKOUT } from "../../../lab/paths";
import { copyCheckout, lab, Stack } from "../support/stack";

const FIXTURES = path.join(CHECKOUT, "test/fixtures");

beforeAll(() => lab.installPlugin("command"));

test.each(fs.readdirSync(FIXTURES))("what %s stored opens with an empty preview", async (name) => {
  const folder = await copyCheckout(name);
  fs.cpSync(path.join(FIXTURES, name), folder, { recursive: true });
  const stack = await Stack.open(name, folder);
  await stack.pulumi("stack", "import", "--file", "state.json");
  expect(await stack.expectNoChanges()).toMatch(/\d\d unchanged/);
});
