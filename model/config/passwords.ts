import { z } from "zod";
import { userName } from "./fields";

export const passwordSchema = z.strictObject({
  length: z.int().min(12).max(128).default(24).describe("In letters and digits, which every console's keyboard has."),
  revision: z.int().min(0).default(0).describe("Raise it for a new password."),
  consoleUser: userName.optional().describe("A user of every VM who gets it, for a login at the console."),
});
export type PasswordConfig = z.output<typeof passwordSchema>;
