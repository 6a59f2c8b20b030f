import * as pulumi from "@pulumi/pulumi";
import type { PasswordConfig } from "../../model/config/passwords";
import type { Trust } from "../../model/machine";
import { mapValues } from "../../model/objects";
import { type MachineArgs, machineInput } from "../machine";
import { Managed, Packed } from "../managed";
import { randomSdk } from "../sdks";

export function declarePasswords(
  name: string,
  passwords: Record<string, PasswordConfig>,
  parent: pulumi.Resource,
): Record<string, pulumi.Output<string>> {
  return mapValues(passwords, ({ length, revision }, key) => {
    const args = { length, special: false, keepers: { revision: `${revision}` } };
    return pulumi.secret(new (randomSdk().RandomPassword)(`${name}/passwords/${key}`, args, { parent }).result);
  });
}

export function declareConsoleLogins(
  name: string,
  { settings, values }: { settings: Record<string, PasswordConfig>; values: Record<string, pulumi.Output<string>> },
  {
    machines,
    trust,
  }: { machines: { name: string; machine: MachineArgs }[]; trust?: pulumi.Output<Record<string, Trust>> },
  parent: pulumi.Resource,
): void {
  for (const [key, { consoleUser: user }] of Object.entries(settings)) {
    if (user === undefined) continue;
    const packed = new Packed({
      password: values[key] as pulumi.Output<string>,
      machines: machines.map((each) => machineInput(each.name, each.machine)),
      trust,
    });
    new Managed<"ConsolePassword", "password" | "machines" | "trust">(
      "ConsolePassword",
      `${name}/passwords/${key}`,
      { user, packed },
      { parent },
    );
  }
}
