import type { Argument, Command, Option } from "commander";
import { program } from "../cli/commands";
import { commandsBelow } from "../cli/completion";
import { EXIT_CODES } from "../cli/exit-codes";

const INTRODUCTION = `# Commands

Run each as \`npx kubestead COMMAND\` in your project. Those that take \`--stack\` reach the cluster with the logins in that stack's state.
\`--version\` prints kubestead's version. \`npm run generate\` writes this page from the command's own definitions.

For completion, put \`kubestead\` on your \`PATH\`, and \`source <(kubestead completion bash)\` in \`~/.bashrc\`. For zsh, put the same line with
\`zsh\` after \`compinit\`. On a terminal, long work shows how long it has run. Elsewhere it prints plain lines only.`;

const sentence = (text: string): string => (text === "" ? "" : `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);

function rowOf(name: string, { description, argChoices, defaultValue }: Option | Argument): string[] {
  const parts = [
    sentence(description),
    argChoices && `One of ${argChoices.map((choice) => `\`${choice}\``).join(", ")}.`,
    defaultValue !== undefined && `The default is \`${String(defaultValue)}\`.`,
  ].filter(Boolean);
  return parts.length === 0 ? [] : [`| \`${name}\` | ${parts.join(" ")} |`];
}

function sectionOf(command: Command, path: string[]): string {
  const rows = [
    ...command.registeredArguments.flatMap((argument) => rowOf(argument.name(), argument)),
    ...command.options.flatMap((option) => rowOf(option.flags, option)),
  ];
  const usage = `\`\`\`text\nkubestead ${path.join(" ")} ${command.usage()}\n\`\`\``;
  const table = ["| Argument or option | Meaning |", "|---|---|", ...rows].join("\n");
  return [`## ${path.join(" ")}`, sentence(command.description()), usage, ...(rows.length > 0 ? [table] : [])].join(
    "\n\n",
  );
}

export function commandsPage(): string {
  const codes = Object.values(EXIT_CODES).map(({ code, meaning }) => `| ${code} | ${meaning} |`);
  const leaves = [...commandsBelow(program)].filter(({ command }) => command.commands.length === 0);
  const parts = [
    INTRODUCTION,
    "## Exit codes",
    ["| Code | Meaning |", "|---|---|", ...codes].join("\n"),
    "`kubestead ssh` exits with the code of the remote command.",
    ...leaves.map(({ command, path }) => sectionOf(command, path)),
  ];
  return `${parts.join("\n\n")}\n`;
}
