import { z } from "zod";
import { DAYS, isTimeZone } from "../patching/window";
import { checked, shaped } from "./fields";

const time = shaped(/^([01]?\d|2[0-3]):[0-5]\d$/, 'a time of day, such as "02:30"');
const commands = z.array(z.string().min(1)).default([]);

const window = z
  .strictObject({
    days: z.array(z.enum(DAYS)).min(1).optional().describe("The days on which it opens. Every day by default."),
    start: time.describe("When it opens."),
    end: time.describe("When it closes. A time before `start` is on the next day."),
    timeZone: checked(isTimeZone, "a time zone, such as Europe/Berlin or UTC").describe("The zone of those times."),
  })
  .refine(({ start, end }) => start.padStart(5, "0") !== end.padStart(5, "0"), "start and end must differ");

export const patchingSchema = z.strictObject({
  revision: shaped(/^[^\p{Cc}]{1,100}$/u, "text on one line").describe("Any text. Change it to patch the cluster."),
  securityOnly: z.boolean().default(false).describe("Takes only security fixes."),
  hold: z
    .array(shaped(/^[A-Za-z\d*][\w*+.-]*$/, "a package name, in which * stands for anything"))
    .default([])
    .describe("Packages to keep as they are, besides Kubernetes' own and those that apt or dnf holds."),
  reboot: z.enum(["if-needed", "always", "never"]).default("if-needed").describe("When a node is rebooted."),
  window: window.optional().describe("No node is started outside it."),
  podSelector: shaped(/^[\w./=!,() -]+$/, "a label selector")
    .optional()
    .describe("Drains only the pods that match this label selector."),
  evictReplicas: z
    .enum(["if-needed", "always"])
    .default("if-needed")
    .describe("Longhorn: `if-needed` copies data only when a node has a volume's last healthy replica."),
  beforeDrain: commands.describe("Shell commands to run on a node, as root, before it is drained."),
  afterReboot: commands.describe("The same, after it has rebooted and before it is uncordoned."),
});
export type PatchingConfig = z.output<typeof patchingSchema>;
