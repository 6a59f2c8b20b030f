// The commands, their arguments and their options. Each loads its own code only when it runs.
import { readFileSync } from "node:fs";
import { Argument, Command } from "commander";
import { addAirGapCommands } from "./air-gap";
import { addEtcdCommands } from "./etcd";
import { addInspectionCommands } from "./inspection";
import { addNodeCommands } from "./nodes";
import { addProjectCommands } from "./project";

const { version } = JSON.parse(readFileSync(require.resolve("kubestead/package.json"), "utf8")) as { version: string };

export const program = new Command("kubestead")
  .description("Self-managed Kubernetes from one Pulumi stack file")
  .version(version)
  .showHelpAfterError();

addProjectCommands(program);
addInspectionCommands(program);
addAirGapCommands(program);
addEtcdCommands(program);
addNodeCommands(program);

program
  .command("completion")
  .description("print the script that completes this command in a shell")
  .addArgument(new Argument("<shell>").choices(["bash", "zsh"]))
  .action(async (shell: "bash" | "zsh") => console.log((await import("../completion")).completionFor(program, shell)));
