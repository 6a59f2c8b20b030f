// The commands for a site without internet.
import { type Command, Option } from "commander";
import { CLUSTER, integerUpTo, repeated, STACK } from "./options";

export function addAirGapCommands(program: Command): void {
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
    .option("--parallel <count>", "uploads at once (default: 6)", integerUpTo(99))
    .option("--json", "print the result as JSON")
    .action(async (source: string, options: { to: string }) => (await import("../seed")).seedCommand(source, options));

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
    .action(async (file: string, options: object) => (await import("../bundle-create")).create(file, options));

  bundle
    .command("request")
    .description("inside: write down what the machines and the mirror have, for `create --request`")
    .option(...STACK)
    .option(...CLUSTER)
    .option("-o, --output <file>", "where to write it (default: CLUSTER.request.json)")
    .action(async (options: object) => (await import("../bundle")).request(options));

  bundle
    .command("diff")
    .description("show what a delta changes, or what differs between two bundles")
    .argument("<bundle>", "a delta, or the older of two")
    .argument("[newer]")
    .option("--json", "print it as JSON")
    .action(async (file: string, newer: string | undefined, options: object) =>
      (await import("../bundle")).diff(file, newer, options),
    );

  bundle
    .command("sbom")
    .description("print a bundle's contents as CycloneDX")
    .argument("<bundle>")
    .action(async (file: string) => (await import("../bundle")).sbom(file));

  bundle
    .command("list")
    .description("print what a bundle holds")
    .argument("<bundle>")
    .option("--json", "print its manifest")
    .action(async (file: string, options: object) => (await import("../bundle")).list(file, options));

  bundle
    .command("verify")
    .description("check every byte of a bundle")
    .argument("<bundle>")
    .option("--key <file>", "the public key that it must be signed with")
    .option("--base <bundle>", "for a delta, a bundle that it builds on; may be repeated", repeated)
    .option("--stack <stackfile>", "also check that it has all that this stack needs")
    .option("--json", "print the result as JSON")
    .action(async (file: string, options: object) => (await import("../bundle")).verify(file, options));

  program
    .command("mirror")
    .description("look after an offline stack's mirror")
    .command("prune")
    .description("delete the images that neither the bundle nor the cluster needs")
    .option(...STACK)
    .option(...CLUSTER)
    .option("--yes", "do it; without this, it only lists them")
    .option("--json", "print the result as JSON")
    .action(async (options: object) => (await import("../mirror")).prune(options));
}
