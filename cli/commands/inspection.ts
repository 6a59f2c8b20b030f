// The commands that ask a running cluster how it stands.
import { type Command } from "commander";
import { CLUSTER, STACK } from "./options";

export function addInspectionCommands(program: Command): void {
  program
    .command("status")
    .description("show a stack's nodes, pending updates, etcd, certificates and drift; it changes nothing")
    .option(...STACK)
    .option(...CLUSTER)
    .option("--json", "print it as JSON")
    .action(async (options: object) => (await import("../status")).status(options));

  program
    .command("history")
    .description("show what each run of patching did to each machine")
    .option(...STACK)
    .option(...CLUSTER)
    .option("--json", "print it as JSON")
    .action(async (options: object) => (await import("../history")).history(options));

  program
    .command("upgrade")
    .description("look ahead at an upgrade of Kubernetes")
    .command("plan")
    .description("show the way to the stack file's version, and what would break; it changes nothing that runs")
    .option(...STACK)
    .option(...CLUSTER)
    .option("--json", "print it as JSON")
    .action(async (options: object) => (await import("../upgrade")).plan(options));
}
