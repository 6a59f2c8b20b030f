import { parse } from "yaml";
import { z } from "zod";
import { messageOf } from "../errors";
import { isTree, type Tree } from "../objects";
import { encryptable, hostName, secret, shaped } from "./fields";
import { publicKey } from "./hosts";

const account = shaped(/^[a-z_][a-z\d_-]{0,31}$/, "a user name in lower case");

/** cloud-init reads YAML 1.1. */
export const readUserData = (userData: string | Tree = {}): unknown =>
  typeof userData === "string" ? (parse(userData, { version: "1.1", prettyErrors: false }) ?? {}) : userData;

const userData = z
  .unknown()
  .superRefine((value, context) => {
    try {
      if (!isTree(readUserData(value as string)))
        context.addIssue("must be a cloud-config: a map, or its YAML text. Put a script under runcmd");
    } catch (error) {
      context.addIssue(`is not valid YAML: ${messageOf(error)}`);
    }
  })
  .register(encryptable, { standIn: "#cloud-config" }) as z.ZodType<string | Tree, string | Tree>;

const user = z.strictObject({
  name: account.describe("The user's name."),
  authorizedKeys: z.array(publicKey).default([]).describe("Public keys that may log in as this user."),
  password: secret("For the console. Only its hash goes to the VM.").optional(),
  sudo: z.boolean().default(false).describe("Gives it sudo without a password."),
});

export const cloudInitSchema = z.strictObject({
  user: account.default("kube").describe("The main user, who has sudo without a password."),
  authorizedKeys: z.array(publicKey).default([]).describe("Public keys that may log in as the main user."),
  password: secret("The main user's password, for the console. Only its hash goes to the VM.").optional(),
  users: z.array(user).default([]).describe("More users."),
  ntp: z.array(hostName).default([]).describe("NTP servers. By default, the image's own."),
  packages: z
    .array(shaped(/^\w[\w.+:=~-]*$/, "a package name"))
    .default([])
    .describe("Packages to install at first boot."),
  userData: userData.optional().describe("Your own cloud-config, as a map or text. Maps are merged and lists joined."),
});

export type CloudInitConfig = z.output<typeof cloudInitSchema>;
export type CloudInitSettings = z.input<typeof cloudInitSchema>;
