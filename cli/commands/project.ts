// The commands that write, check and review a stack file.
import { Argument, type Command, Option } from "commander";
import { repeated, STACK } from "./options";

const TARGETS = ["hosts", "libvirt", "openstack", "air-gap", "k3s", "microk8s", "existing", "magnum", "openshift"];

export function addProjectCommands(program: Command): void {
  program
    .command("check")
    .description("validate a stack file and print its layout, without any network")
    .argument("<stackfile>", "such as Pulumi.dev.yaml")
    .option("--json", "print the layout as JSON")
    .action(async (file: string, options: object) => (await import("../check")).check(file, options));

  program
    .command("init")
    .description("write a stack file to start from, and whatever else this folder needs to be a project")
    .addArgument(new Argument("<target>").choices(TARGETS))
    .option("-s, --stack <name>", "the stack's name", "prod")
    .option("--workflows", "also write the GitHub workflows for previews, applying and drift")
    .option(
      "--package <source>",
      "where a new package.json gets kubestead: a tarball or a git URL (default: this copy)",
    )
    .action(async (target: string, options: { stack: string }) => (await import("../init")).init(target, options));

  program
    .command("doctor")
    .description("check this machine and a stack's targets, and say what to fix; it changes nothing")
    .argument("[stackfile]", "by default, that of the stack")
    .option(...STACK)
    .option("--json", "print the checks as JSON")
    .action(async (file: string | undefined, options: object) => (await import("../doctor")).doctor(file, options));

  program
    .command("report")
    .description("turn `pulumi preview --json` into a Markdown comment")
    .argument("[file]", "the preview; - is stdin", "-")
    .option("--fail-on-destructive", "exit with 1 if nodes are removed or rebuilt, or data is lost")
    .option("--json", "print what it finds as JSON")
    .action(async (file: string, options: object) => (await import("../report")).report(file, options));

  program
    .command("import")
    .description("print a stack file made from an Ansible inventory, a kubeconfig or an OpenShift install-config")
    .argument("<file>")
    .option("--live", "read the running kubeadm cluster and its hosts, and write a file that adopts it")
    .option("--name <name>", "the cluster's name in the stack file")
    .option("--context <name>", "the kubeconfig's context")
    .option("--ssh-user <user>", "with --live: the user to log in as")
    .option("--ssh-config <file>", "with --live: an SSH configuration, in place of ~/.ssh/config")
    .option("--role <group=role>", "the role of an inventory's group; may be repeated", repeated)
    .addOption(
      new Option("--as <kind>", "the kind of cluster (default: judged from the inventory)").choices([
        "kubeadm",
        "k3s",
        "microk8s",
        "existing",
      ]),
    )
    .action(async (file: string, options: object) => (await import("../import")).importCommand(file, options));
}
