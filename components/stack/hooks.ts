import * as pulumi from "@pulumi/pulumi";
import type { Hook } from "../../model/config/hooks";
import { hookLaunch, hookScript } from "../../model/scripts/hook";
import { commandSdk } from "../sdks";
import type { ClusterOutputs } from "./outputs";

/** In the order of their names, since Pulumi keeps no other. Each runs again when it is edited or the machines change. */
export function declareHooks(
  prefix: string,
  hooks: Record<string, Hook> | undefined,
  { nodes, ansibleInventory, sshConfig, sshPrivateKey, kubeconfig }: ClusterOutputs,
  options: { parent: pulumi.Resource; dependsOn?: pulumi.Resource[] },
): pulumi.Resource[] {
  const variables = {
    ...{ HOOK_INVENTORY: ansibleInventory, HOOK_SSH_CONFIG: sshConfig },
    ...{ HOOK_KEY: sshPrivateKey ?? "", HOOK_KUBECONFIG: kubeconfig ?? "" },
  };
  const declared: pulumi.Resource[] = [];
  for (const [name, hook] of Object.entries(hooks ?? {}).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const launch = pulumi.output(variables).apply(hookLaunch);
    const args = {
      create: hookScript(hook).text,
      environment: pulumi.secret(launch.environment),
      interpreter: pulumi.unsecret(launch.apply(({ interpreter }) => interpreter)) as pulumi.Output<string[]>,
      triggers: [hook.revision ?? "", nodes],
      addPreviousOutputInEnv: false,
    };
    const dependsOn = [...(options.dependsOn ?? []), ...declared];
    declared.push(
      new (commandSdk().local.Command)(`${prefix}/${name}`, args, {
        ...options,
        dependsOn,
        additionalSecretOutputs: ["stdout", "stderr"],
      }),
    );
  }
  return declared;
}
