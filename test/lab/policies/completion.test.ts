// Presses Tab in a real, interactive zsh.
import * as path from "node:path";
import { CHECKOUT } from "../../../lab/paths";
import { run } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";

// The completed line is printed, and not run.
const TYPE_AND_COMPLETE = `
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'autoload -Uz compinit; compinit -u -D; eval "$COMPLETION"; kubestead() { echo "<$*>" }'
zpty -w shell "kubestead $1"$'\\t'
zpty -w shell exit
zpty -r shell`;

beforeAll(() => installPackages(["zsh"]));

test.each([
  ["et", "etcd"],
  ["etcd re", "etcd restore"],
  ["etcd restore file --y", "etcd restore file --yes"],
  ["init mi", "init microk8s"],
  ["check Pulumi.d", "check Pulumi.dev.yaml"],
])("zsh completes `%s` to `%s`", async (typed, completed) => {
  const COMPLETION = await run([process.execPath, path.join(CHECKOUT, "entry/cli.js"), "completion", "zsh"]);
  const screen = await run(["zsh", "-c", TYPE_AND_COMPLETE, "-", typed], { cwd: CHECKOUT, env: { COMPLETION } });
  expect(screen).toContain(`<${completed}>`);
});
