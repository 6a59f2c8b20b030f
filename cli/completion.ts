import type { Command } from "commander";

/** The command and all below it, each with the words that lead to it. */
export function* commandsBelow(command: Command, path: string[] = []): Generator<{ command: Command; path: string[] }> {
  yield { command, path };
  for (const child of command.commands) yield* commandsBelow(child, [...path, child.name()]);
}

/** Shell that sets `choices` and `flags` for the words in `$typed`. The longest path comes first. */
function choicesByPath(program: Command): string {
  const cases = [...commandsBelow(program)].reverse().map(({ command, path }) => {
    const values = command.registeredArguments[0]?.argChoices ?? [];
    const choices = [...command.commands.map((child) => child.name()), ...values];
    const flags = [...command.options.flatMap(({ long }) => long ?? []), "--help"];
    const pattern = path.length === 0 ? "*" : `"${path.join(" ")} "*`;
    return `    ${pattern}) choices="${choices.join(" ")}" flags="${flags.join(" ")}" ;;`;
  });
  return ['  case "$typed " in', ...cases, "  esac"].join("\n");
}

/** Where there is nothing to choose from, the shell completes file names. */
export function completionFor(program: Command, shell: "bash" | "zsh"): string {
  if (shell === "bash")
    return `_kubestead() {
  local typed="\${COMP_WORDS[*]:1:COMP_CWORD-1}" word=\${COMP_WORDS[COMP_CWORD]} choices flags
${choicesByPath(program)}
  [[ $word != -* ]] || choices=$flags
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _kubestead kubestead`;
  return `_kubestead() {
  local typed="\${words[2,CURRENT-1]}" choices flags
${choicesByPath(program)}
  [[ $words[CURRENT] != -* ]] || choices=$flags
  if [[ -n $choices ]]; then compadd -- \${=choices}; else _files; fi
}
compdef _kubestead kubestead`;
}
