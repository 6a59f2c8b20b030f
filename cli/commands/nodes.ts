// The commands that maintain nodes and give access to them.
import { type Command } from "commander";
import { CLUSTER, integerUpTo, STACK } from "./options";

const MAINTENANCE = {
  drain: "empty it, and count it as out until it is resumed",
  reboot: "drain it, reboot it, and wait until it is back",
  resume: "put it back in service once it is healthy",
};

export function addNodeCommands(program: Command): void {
  const node = program.command("node").description("maintain one node, under the same rules as every change");
  for (const [action, description] of Object.entries(MAINTENANCE))
    node
      .command(action)
      .description(description)
      .argument("<name>", "as the stack file has it")
      .option(...STACK)
      .option(...CLUSTER)
      .action(async (name: string, options: object) =>
        (await import("../node"))[action as keyof typeof MAINTENANCE](name, options),
      );

  program
    .command("ssh")
    .description("log in to a node, with the stack's login and host key")
    .argument("<name>", "as the stack file has it")
    .argument("[command...]", "a command to run in place of a shell, after --")
    .option(...STACK)
    .option(...CLUSTER)
    .action(async (name: string, command: string[], options: object) =>
      (await import("../ssh")).ssh(name, command, options),
    );

  program
    .command("kubeconfig")
    .description("print a login that ends by itself, for a person or for CI")
    .requiredOption("--user <name>", "who it is for, as the audit log is to show it")
    .option("--hours <count>", "how long it works", integerUpTo(8760), 8)
    .option("--read-only", "it can read all but Secrets, and change nothing")
    .option("--server <url>", "the API's URL, in place of the stack's")
    .option(...STACK)
    .option(...CLUSTER)
    .action(async (options: { user: string; hours: number }) => (await import("../kubeconfig")).kubeconfig(options));

  program
    .command("support-bundle")
    .description("collect logs and facts from every node and etcd host into one archive, with no secret in it")
    .option("-o, --output <file>", "where to write it (default: CLUSTER-support.tar.gz)")
    .option(...STACK)
    .option(...CLUSTER)
    .action(async (options: object) => (await import("../support-bundle")).supportBundle(options));
}
