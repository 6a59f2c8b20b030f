import { z } from "zod";
import { ROLES } from "../machine";
import { addressRun, nodeMarks, size } from "./fields";

const machineSettings = {
  count: z.int().min(0).optional().describe("How many VMs. 1 by default."),
  cpus: z.int().min(1).max(1024).optional().describe("vCPUs for each. 2 by default."),
  memory: size.optional().describe("Memory for each. 2Gi by default."),
  disk: size.optional().describe("The system disk of each. 20Gi by default."),
  addresses: addressRun
    .optional()
    .describe("The pool's own address range. By default it follows from the pool's name."),
};

/** Settings that mean nothing for hosts that exist already. */
export const MACHINE_SETTINGS = Object.keys(machineSettings) as (keyof typeof machineSettings)[];

export const poolSchema = z.strictObject({
  role: z.enum(ROLES).default("worker").describe("`both` is a control plane that also runs workloads."),
  ...nodeMarks.shape,
  ...machineSettings,
});

export type PoolConfig = z.output<typeof poolSchema>;
