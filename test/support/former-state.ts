// Gives a simulated stack the state that the last release stored, with resources for each node.
import { unpacked } from "../../model/stored-state";
import type { SimulatedStack } from "./simulated-stack";

const without = (values: object, ...keys: string[]) =>
  Object.fromEntries(Object.entries(values).filter(([key]) => !keys.includes(key)));

export function asBeforeLedgers(stack: SimulatedStack) {
  const keyOf = (kinds: RegExp) => Object.keys(stack.state).find((key) => kinds.test(key));
  const { nodes, machines, cluster } = unpacked(stack.state[keyOf(/^Members /)].inputs);
  const founder = keyOf(/^(ClusterInit|DistributionCluster) /);
  const isNew = (key: string) => /^(Ledger|Preparations|Members|Departures) /.test(key);
  const state = {};
  for (const [key, { inputs, outputs, dependencies, ...rest }] of Object.entries(stack.state)) {
    if (isNew(key)) continue;
    state[key] = {
      ...rest,
      inputs: without(inputs, "inherited", "hasLedger"),
      outputs: without(outputs, "inherited", "hasLedger"),
      dependencies: dependencies.filter((each) => !isNew(each)),
    };
  }
  for (const [name, { controlPlane, marks }] of Object.entries(nodes)) {
    const inputs = { machine: machines[name], controlPlane, marks, cluster };
    const add = (kind: string, dependencies: string[]) => {
      const key = `${kind} cluster/${name} in Node`;
      state[key] = { id: name, inputs, outputs: inputs, dependencies };
      return key;
    };
    const member = cluster.distribution
      ? add("DistributionMember", [founder])
      : add("Member", [founder, add("HostPreparation", [])]);
    state[keyOf(/^(Readiness|InService) /)].dependencies.push(member);
  }
  stack.state = state;
}
