import { z } from "zod";
import { filePath, shortName } from "./fields";

const hook = z
  .strictObject({
    run: z.string().min(1).optional().describe("A shell command, run on this machine."),
    playbook: filePath.optional().describe("An Ansible playbook, in place of `run`."),
    revision: z.string().optional().describe("Change it to run the hook again."),
  })
  .refine(
    ({ run, playbook }) => (run === undefined) !== (playbook === undefined),
    "give exactly one of run and playbook",
  );
export type Hook = z.output<typeof hook>;

const hooks = z.record(shortName, hook).default({});

export const hooksSchema = z.strictObject({
  afterMachines: hooks.describe("By name. They run once the machines are there, before any becomes a node."),
  afterCluster: hooks.describe("By name. They run once the cluster is ready."),
});
