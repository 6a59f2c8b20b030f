#!/usr/bin/env node
// Stands in for the `command` plugin, for `local.Command` alone, as its SDK's reference describes it.
const { spawnSync } = require("node:child_process");
const pulumi = require("node:module").createRequire(`${process.cwd()}/`)("@pulumi/pulumi");

const known = async (value) => (pulumi.Output.isInstance(value) ? value.promise() : value);
const SECRET = pulumi.runtime.specialSecretSig;

/** Secrets arrive wrapped. */
const plain = async (value) =>
  JSON.parse(JSON.stringify(await known(value)), (_key, item) =>
    item?.[pulumi.runtime.specialSigKey] === SECRET ? item.value : item,
  );

function execute(command, inputs, previous) {
  const { interpreter: [program, ...args] = ["/bin/sh", "-c"], dir: cwd, stdin: input, environment } = inputs;
  const earlier = previous && inputs.addPreviousOutputInEnv !== false;
  const outputs = earlier && { PULUMI_COMMAND_STDOUT: previous.stdout, PULUMI_COMMAND_STDERR: previous.stderr };
  const env = { ...process.env, ...environment, ...outputs };
  const { status, stdout, stderr } = spawnSync(program, [...args, command ?? ""], {
    cwd,
    input,
    env,
    encoding: "utf8",
  });
  if (status !== 0)
    throw Object.assign(new Error(`exit status ${status}: running ${JSON.stringify(command)}:\n${stdout}${stderr}`), {
      stack: "",
    });
  return { stdout: stdout.replace(/\n$/, ""), stderr: stderr.replace(/\n$/, "") };
}

const provider = {
  version: "1.2.1",
  create: async (urn, inputs) => ({
    id: urn.split("::").at(-1),
    outs: { ...inputs, ...execute((await plain(inputs)).create, await plain(inputs)) },
  }),
  async update(_id, _urn, state, inputs) {
    const given = await plain(inputs);
    return { outs: { ...inputs, ...execute(given.update ?? given.create, given, await plain(state)) } };
  },
  async delete(_id, _urn, state) {
    const given = await plain(state);
    if (given.delete !== undefined) execute(given.delete, given, given);
  },
};

pulumi.provider.main(provider, process.argv.slice(2));
