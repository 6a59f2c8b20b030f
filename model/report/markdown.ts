// Every list and every text is cut short, so that the comment fits GitHub's 65,536 characters at any size.
import { groupBy } from "../objects";
import { redact } from "../redact";
import { type Fate, FATES, type Findings, isDestructive, namesWith } from "./preview";

const MOST = { names: 25, lines: 12, pictured: 24, characters: 500 };

const EFFECTS: Record<Fate, { title: string; colour: string }> = {
  leaves: { title: "Drained and removed", colour: "#cf222e" },
  rebuilt: { title: "Rebuilt", colour: "#cf222e" },
  joins: { title: "Joining", colour: "#1a7f37" },
  restarts: { title: "Restarted in turn", colour: "#bf8700" },
  patched: { title: "Patched if they have updates", colour: "#0969da" },
  stays: { title: "", colour: "" },
};

/** In a code span nothing is markup, a link or a mention. */
function code(text: string, most = MOST.characters): string {
  const line =
    redact(text)
      .replace(/[\s\p{Cc}\p{Cf}]+/gu, " ")
      .replaceAll("`", "'")
      .trim() || "?";
  return `\`${line.length > most ? `${line.slice(0, most)}...` : line}\``;
}

const andMore = (items: string[], most: number): string[] =>
  items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items;

const section = (title: string, lines: string[]): string[] =>
  lines.length === 0
    ? []
    : [
        `**${title}**\n\n${andMore(lines, MOST.lines)
          .map((line) => `- ${line}`)
          .join("\n")}`,
      ];

const label = (text: string): string =>
  text.slice(0, 63).replace(/[^\w .-]/gu, (character) => `#${character.codePointAt(0)};`);

function picture({ nodes }: Findings): string[] {
  if (nodes.size === 0) return [];
  const lines = ["flowchart TB"];
  const roles = groupBy([...nodes], ([, { controlPlane }]) => (controlPlane ? "Control planes" : "Workers"));
  for (const [index, [role, members]] of [...roles].sort().entries()) {
    const boxes =
      members.length <= MOST.pictured
        ? members.map(([name, { fate }]) => ({ text: label(name), fate }))
        : [...groupBy(members, ([, { fate }]) => fate)].map(([fate, same]) => ({
            text: `${same.length} nodes`,
            fate: fate as Fate,
          }));
    const drawn = boxes.map(
      ({ text, fate }, box) => `    n${index}_${box}["${text}${fate === "stays" ? '"]' : `: ${fate}"]:::${fate}`}`,
    );
    lines.push(`  subgraph g${index}["${role}"]`, ...drawn, "  end");
  }
  if (roles.size === 2) lines.push("  g0 --- g1");
  const used = FATES.filter((fate) => fate !== "stays" && [...nodes.values()].some((node) => node.fate === fate));
  lines.push(...used.map((fate) => `  classDef ${fate} fill:${EFFECTS[fate].colour},color:#fff`));
  return [`\`\`\`mermaid\n${lines.join("\n")}\n\`\`\``];
}

export function reportMarkdown(found: Findings): string {
  const counts = Object.entries(found.counts).map(([op, count]) => `${count} to ${op}`);
  const verdict =
    found.errors.length > 0
      ? "the preview failed"
      : isDestructive(found)
        ? "destructive changes"
        : counts.length > 0
          ? "changes"
          : "no changes";
  const fates = FATES.filter((fate) => fate !== "stays").flatMap((fate) => {
    const names = namesWith(found, fate).map((name) => code(name, 63));
    return names.length === 0
      ? []
      : `${EFFECTS[fate].title} (${names.length}): ${andMore(names, MOST.names).join(", ")}`;
  });
  const groups = found.groups.map(
    ({ name, from, to, suspends }) =>
      `Node group ${code(name, 63)}: ${from} to ${to} nodes${suspends ? ", suspended" : ""}`,
  );
  const versions = found.versions.map(
    ({ what, from, to }) => `${code(what, 20)}: ${from ? `${code(from, 40)} to ` : ""}${code(to, 40)}`,
  );
  const asCode = (lines: string[]): string[] => lines.map((line) => code(line));
  return [
    `### ${code(found.stack || "stack", 100)}: ${verdict}`,
    ...section("Errors", asCode(found.errors)),
    ...section("Data that will be lost", asCode(found.losses)),
    ...section("Nodes", [...fates, ...groups]),
    ...section("Versions", versions),
    ...section("Policy violations", asCode(found.violations)),
    ...section("Notes", asCode(found.notes)),
    ...(counts.length > 0 ? [...picture(found), `Resources: ${counts.join(", ")}.`] : []),
  ].join("\n\n");
}
