import { Command } from "commander";
import { UserError } from "../model/errors";
import { check } from "./check";

const program = new Command("kubestead")
  .description("Self-managed Kubernetes from one Pulumi stack file")
  .showHelpAfterError();

program
  .command("check")
  .description("validate a stack file and print its layout, without any network")
  .argument("<stackfile>", "such as Pulumi.dev.yaml")
  .option("--json", "print the layout as JSON")
  .action(check);

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

program.parseAsync().catch((error: unknown) => {
  console.error(error instanceof UserError ? error.message : error);
  process.exitCode = 1;
});
