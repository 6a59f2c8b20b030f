// The commands, their arguments and their options.
import { readFileSync } from "node:fs";
import { Argument, Command, InvalidArgumentError, Option } from "commander";

const { version } = JSON.parse(readFileSync(require.resolve("kubestead/package.json"), "utf8")) as { version: string };

export const program = new Command("kubestead")
  .description("Self-managed Kubernetes from one Pulumi stack file")
  .version(version)
  .showHelpAfterError();

const TARGETS = ["hosts", "libvirt", "openstack", "air-gap", "k3s", "microk8s", "existing", "magnum", "openshift"];
const STACK = ["-s, --stack <name>", "the stack (default: the selected one)"] as const;
const CLUSTER = ["--cluster <name>", "the cluster, if the stack has several"] as const;

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function count(text: string): number {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError("It must be a number from 1 to 99.");
  return Number(text);
}

function hours(text: string): number {
  if (!/^[1-9]\d*$/.test(text) || Number(text) > 8760)
    throw new InvalidArgumentError("It must be a number from 1 to 8760.");
  return Number(text);
}

// Each command loads only what it uses.
program
  .command("check")
  .description("validate a stack file and print its layout, without any network")
  .argument("<stackfile>", "such as Pulumi.dev.yaml")
  .option("--json", "print the layout as JSON")
  .action(async (file: string, options: object) => (await import("./check")).check(file, options));

program
  .command("init")
  .description("write a stack file to start from, and whatever else this folder needs to be a project")
  .addArgument(new Argument("<target>").choices(TARGETS))
  .option("-s, --stack <name>", "the stack's name", "prod")
  .option("--workflows", "also write the GitHub workflows for previews, applying and drift")
  .option("--package <source>", "where a new package.json gets kubestead: a tarball or a git URL (default: this copy)")
  .action(async (target: string, options: { stack: string }) => (await import("./init")).init(target, options));

program
  .command("doctor")
  .description("check this machine and a stack's targets, and say what to fix; it changes nothing")
  .argument("[stackfile]", "by default, that of the stack")
  .option(...STACK)
  .option("--json", "print the checks as JSON")
  .action(async (file: string | undefined, options: object) => (await import("./doctor")).doctor(file, options));

program
  .command("report")
  .description("turn `pulumi preview --json` into a Markdown comment")
  .argument("[file]", "the preview; - is stdin", "-")
  .option("--fail-on-destructive", "exit with 1 if nodes are removed or rebuilt, or data is lost")
  .option("--json", "print what it finds as JSON")
  .action(async (file: string, options: object) => (await import("./report")).report(file, options));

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
  .action(async (file: string, options: object) => (await import("./import")).importCommand(file, options));

program
  .command("status")
  .description("show a stack's nodes, pending updates, etcd, certificates and drift; it changes nothing")
  .option(...STACK)
  .option(...CLUSTER)
  .option("--json", "print it as JSON")
  .action(async (options: object) => (await import("./status")).status(options));

program
  .command("history")
  .description("show what each run of patching did to each machine")
  .option(...STACK)
  .option(...CLUSTER)
  .option("--json", "print it as JSON")
  .action(async (options: object) => (await import("./history")).history(options));

program
  .command("upgrade")
  .description("look ahead at an upgrade of Kubernetes")
  .command("plan")
  .description("show the way to the stack file's version, and what would break; it changes nothing that runs")
  .option(...STACK)
  .option(...CLUSTER)
  .option("--json", "print it as JSON")
  .action(async (options: object) => (await import("./upgrade")).plan(options));

program
  .command("seed")
  .description("copy images into a registry; credentials come from Docker's config file")
  .argument("<source>", "a docker save archive, an OCI layout, a registry's storage, a bundle, or a list of images")
  .requiredOption("--to <url>", "https://HOST[:PORT][/PREFIX], or http:// for a registry without TLS")
  .option("--ca <file>", "a private CA to trust")
  .option("--ssh <host>", "reach the registry from this host, by your own ssh: [USER@]HOST[:PORT]")
  .option("--name <image>", "the name for an image that has none in the source")
  .option("--arch <architecture>", "refuse a source in which an image lacks this; may be repeated", repeated)
  .option("--base <bundle>", "for a delta, a bundle that it builds on; may be repeated", repeated)
  .option("--key <file>", "the public key that a bundle must be signed with")
  .option("--parallel <count>", "uploads at once (default: 6)", count)
  .option("--json", "print the result as JSON")
  .action(async (source: string, options: { to: string }) => (await import("./seed")).seedCommand(source, options));

const bundle = program.command("bundle").description("make and inspect bundles for a site without internet");

bundle
  .command("create")
  .description("fetch all that a stack needs; run it again to resume")
  .argument("<stackfile>", "a stack file with `offline`")
  .option("-o, --output <file>", "where to write it (default: the stack's offline.bundle)")
  .option("--sign <file>", "sign it with this PEM private key")
  .option("--split <size>", "write parts of at most this size, such as 4G")
  .addOption(
    new Option("--request <file>", "make a delta for the site that wrote this, with its updates").conflicts("base"),
  )
  .option("--full", "with --request, leave out nothing that the mirror has")
  .option("--base <bundle>", "leave out what this older bundle has")
  .option(
    "--from <version>",
    "add all that an upgrade from this Kubernetes goes through (default: the request's or the base's)",
  )
  .option("--kit", "also write one file with the bundle, the project and every tool")
  .addOption(
    new Option("--arch <architecture>", "that of the machine that takes the kit (default: this one's)").choices([
      "amd64",
      "arm64",
    ]),
  )
  .option("--include <path>", "another file or folder of the project for the kit; may be repeated", repeated)
  .action(async (file: string, options: object) => (await import("./bundle-create")).create(file, options));

bundle
  .command("request")
  .description("inside: write down what the machines and the mirror have, for `create --request`")
  .option(...STACK)
  .option(...CLUSTER)
  .option("-o, --output <file>", "where to write it (default: CLUSTER.request.json)")
  .action(async (options: object) => (await import("./bundle")).request(options));

bundle
  .command("diff")
  .description("show what a delta changes, or what differs between two bundles")
  .argument("<bundle>", "a delta, or the older of two")
  .argument("[newer]")
  .option("--json", "print it as JSON")
  .action(async (file: string, newer: string | undefined, options: object) =>
    (await import("./bundle")).diff(file, newer, options),
  );

bundle
  .command("sbom")
  .description("print a bundle's contents as CycloneDX")
  .argument("<bundle>")
  .action(async (file: string) => (await import("./bundle")).sbom(file));

bundle
  .command("list")
  .description("print what a bundle holds")
  .argument("<bundle>")
  .option("--json", "print its manifest")
  .action(async (file: string, options: object) => (await import("./bundle")).list(file, options));

bundle
  .command("verify")
  .description("check every byte of a bundle")
  .argument("<bundle>")
  .option("--key <file>", "the public key that it must be signed with")
  .option("--base <bundle>", "for a delta, a bundle that it builds on; may be repeated", repeated)
  .option("--stack <stackfile>", "also check that it has all that this stack needs")
  .option("--json", "print the result as JSON")
  .action(async (file: string, options: object) => (await import("./bundle")).verify(file, options));

program
  .command("mirror")
  .description("look after an offline stack's mirror")
  .command("prune")
  .description("delete the images that neither the bundle nor the cluster needs")
  .option(...STACK)
  .option(...CLUSTER)
  .option("--yes", "do it; without this, it only lists them")
  .option("--json", "print the result as JSON")
  .action(async (options: object) => (await import("./mirror")).prune(options));

const etcd = program.command("etcd").description("back up and restore a kubeadm cluster's etcd and PKI");
const PASSPHRASE = ["--passphrase-file <file>", "the passphrase that the backup is encrypted with"] as const;
const BACKUP = ["<backup>", "a file, or NODE:NAME as `list` prints it"] as const;

etcd
  .command("backup")
  .description("make a backup and save it here")
  .argument("<file>")
  .option(...STACK)
  .option(...CLUSTER)
  .option(...PASSPHRASE)
  .action(async (file: string, options: object) => (await import("./etcd")).backup(file, options));

etcd
  .command("list")
  .description("list the backups on the control planes")
  .option(...STACK)
  .option(...CLUSTER)
  .option("--json", "print them as JSON")
  .action(async (options: object) => (await import("./etcd")).list(options));

etcd
  .command("verify")
  .description("check every byte of a backup, and restore it in a scratch folder on a control plane")
  .option("--offline", "only check the file")
  .option("--json", "print the result as JSON")
  .argument(...BACKUP)
  .option(...STACK)
  .option(...CLUSTER)
  .option(...PASSPHRASE)
  .action(async (name: string, options: object) => (await import("./etcd")).verify(name, options));

etcd
  .command("restore")
  .description("put the cluster back to a backup; all that was written since is lost")
  .argument(...BACKUP)
  .option(...STACK)
  .option(...CLUSTER)
  .option(...PASSPHRASE)
  .option("--yes", "do it; without this, it only says what it would do")
  .action(async (name: string, options: object) => (await import("./etcd")).restore(name, options));

etcd
  .command("defrag")
  .description("give back the disk space of the members that need it, one at a time")
  .option(...STACK)
  .option(...CLUSTER)
  .action(async (options: object) => (await import("./etcd")).defrag(options));

const node = program.command("node").description("maintain one node, under the same rules as every change");
const MAINTENANCE = {
  drain: "empty it, and count it as out until it is resumed",
  reboot: "drain it, reboot it, and wait until it is back",
  resume: "put it back in service once it is healthy",
};
for (const [action, description] of Object.entries(MAINTENANCE))
  node
    .command(action)
    .description(description)
    .argument("<name>", "as the stack file has it")
    .option(...STACK)
    .option(...CLUSTER)
    .action(async (name: string, options: object) =>
      (await import("./node"))[action as keyof typeof MAINTENANCE](name, options),
    );

program
  .command("ssh")
  .description("log in to a node, with the stack's login and host key")
  .argument("<name>", "as the stack file has it")
  .argument("[command...]", "a command to run in place of a shell, after --")
  .option(...STACK)
  .option(...CLUSTER)
  .action(async (name: string, command: string[], options: object) =>
    (await import("./ssh")).ssh(name, command, options),
  );

program
  .command("kubeconfig")
  .description("print a login that ends by itself, for a person or for CI")
  .requiredOption("--user <name>", "who it is for, as the audit log is to show it")
  .option("--hours <count>", "how long it works", hours, 8)
  .option("--read-only", "it can read all but Secrets, and change nothing")
  .option("--server <url>", "the API's URL, in place of the stack's")
  .option(...STACK)
  .option(...CLUSTER)
  .action(async (options: { user: string; hours: number }) => (await import("./kubeconfig")).kubeconfig(options));

program
  .command("support-bundle")
  .description("collect logs and facts from every node into one archive, with no secret in it")
  .option("-o, --output <file>", "where to write it (default: CLUSTER-support.tar.gz)")
  .option(...STACK)
  .option(...CLUSTER)
  .action(async (options: object) => (await import("./support-bundle")).supportBundle(options));

program
  .command("completion")
  .description("print the script that completes this command in a shell")
  .addArgument(new Argument("<shell>").choices(["bash", "zsh"]))
  .action(async (shell: "bash" | "zsh") => console.log((await import("./completion")).completionFor(program, shell)));
