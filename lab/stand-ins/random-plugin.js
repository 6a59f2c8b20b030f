#!/usr/bin/env node
// Stands in for the `random` plugin, for `RandomPassword` alone: any change of its inputs replaces it.
const { randomBytes } = require("node:crypto");
const pulumi = require("node:module").createRequire(`${process.cwd()}/`)("@pulumi/pulumi");

const provider = {
  version: "4.21.6",
  async diff(_id, _urn, state, inputs) {
    const replaces = ["length", "special", "keepers"].filter(
      (key) => JSON.stringify(state[key]) !== JSON.stringify(inputs[key]),
    );
    return { changes: replaces.length > 0, replaces };
  },
  async create(_urn, inputs) {
    const result = randomBytes(inputs.length).toString("hex").slice(0, inputs.length);
    return { id: "none", outs: { ...inputs, result } };
  },
};

pulumi.provider.main(provider, process.argv.slice(2));
