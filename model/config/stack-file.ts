import {
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type YAMLMap,
} from "yaml";
import { type ConfigPath, show, UserError } from "../errors";
import { isTree, type Tree } from "../objects";
import { decodeText } from "../text";
import { CONFIG_KEY } from "./cluster";
import { LIMITS } from "./limits";
import { suggestion } from "./tidy";

export interface StackFile {
  /** The value of `kubestead:cluster`, not yet validated. Only a file with an environment may have none. */
  cluster: unknown;
  /** It takes settings from Pulumi ESC, which only Pulumi can merge with its own. */
  hasEnvironment: boolean;
  /** The line of a setting, or of the nearest one around it that is written out. */
  lineOf(path: ConfigPath): number;
}

const USE_QUOTES = "If a value starts with a sign such as * | > & ! % or @, put it in quotes";

/** The library's own messages quote the text, which may be a password. */
const YAML_ERRORS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts no known escape. Use single quotes",
  BAD_INDENT: "the indentation does not fit, or a bracket is not closed",
  BLOCK_AS_IMPLICIT_KEY: "the indentation does not fit, or a value has a colon and a space, and needs quotes",
  MISSING_CHAR: "a closing quote or bracket, a comma, a colon or a dash is missing",
  MULTILINE_IMPLICIT_KEY: "a key lacks its colon, or the space after it",
  MULTIPLE_DOCS: "it must hold one document",
  TAB_AS_INDENT: "it is indented with a tab. Use spaces",
};

/** Pulumi writes the quote that ends a text of several lines at the margin. YAML wants it indented. */
function withQuotesIndented(text: string): string {
  let keyColumn = 0;
  return text.replace(/^(.+)(\n{2,})(?='(?:[,}\]]| *$| +#))/gm, (_all, last: string, breaks: string) => {
    // Within braces, the next text can begin on the line of such a quote.
    if (!last.startsWith("'")) keyColumn = /^[ -]*/.exec(last)?.[0].length ?? 0;
    return last + breaks + " ".repeat(keyColumn + 1);
  });
}

/** Turns a YAML tree into data. Sizes are counted as aliases expand, so a bomb is refused before it is built. */
class Expander {
  private readonly anchors = new Map<string, { value: unknown; size: number }>();
  private size = 0;

  constructor(private readonly lines: LineCounter) {}

  expand(node: unknown, depth = 0): unknown {
    if (isAlias(node)) {
      const target =
        this.anchors.get(node.source) ??
        this.refuse(node, `this alias has no finished anchor before it. ${USE_QUOTES}`);
      this.count(node, target.size);
      return target.value;
    }
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return null;
    if (depth > LIMITS.depth) this.refuse(node, `nested more than ${LIMITS.depth} levels deep`);
    const before = this.size;
    this.count(node, 1);
    let value: unknown;
    if (isMap(node)) value = this.expandMap(node, depth + 1);
    else value = isSeq(node) ? node.items.map((item) => this.expand(item, depth + 1)) : node.value;
    if (node.anchor !== undefined) this.anchors.set(node.anchor, { value, size: this.size - before });
    return value;
  }

  private expandMap(map: YAMLMap, depth: number): Tree {
    const own = new Map<string, unknown>();
    let merged: Tree = {};
    for (const pair of map.items) {
      const key = String(this.expand(pair.key, depth));
      const value = this.expand(pair.value, depth);
      if (own.has(key)) this.refuse(pair.key as Node, `the key ${show(key)} appears twice`);
      if (key !== "<<") own.set(key, value);
      else for (const source of [value].flat().filter(isTree)) merged = { ...source, ...merged };
    }
    return { ...merged, ...Object.fromEntries(own) };
  }

  private count(node: Node, values: number): void {
    this.size += values;
    if (this.size > LIMITS.values)
      this.refuse(node, `more than the limit of ${LIMITS.values} values, with aliases expanded`);
  }

  private refuse(node: Node, cause: string): never {
    throw new UserError(`line ${this.lines.linePos(node.range?.[0] ?? 0).line}: ${cause}.`);
  }
}

function offsetOf(node: unknown, [key, ...rest]: ConfigPath): number | undefined {
  const pair = isMap(node)
    ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
    : undefined;
  const item = isSeq(node) && typeof key === "number" ? node.items[key] : undefined;
  const start = ((pair?.key ?? item) as Node | undefined)?.range?.[0];
  return start === undefined ? undefined : (offsetOf(pair?.value ?? item, rest) ?? start);
}

/** A file that a user wrote, however it was saved. */
export function textOf(bytes: Uint8Array): string {
  if (bytes.length > LIMITS.fileBytes)
    throw new UserError(`it is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB.`);
  return decodeText(bytes).replace(/\r\n?/g, "\n");
}

/** Errors give the line, and never quote it. */
export function readYaml(text: string): { root: unknown; lineOf(path: ConfigPath): number } {
  const lines = new LineCounter();
  if (text.trim() === "") throw new UserError("it is empty.");
  const document = parseDocument(withQuotesIndented(text), {
    lineCounter: lines,
    uniqueKeys: false,
    prettyErrors: false,
  });
  const [error] = document.errors;
  if (error !== undefined) {
    const cause = YAML_ERRORS[error.code] ?? `it has an unexpected sign. ${USE_QUOTES}`;
    const { line } = lines.linePos(error.pos[0]);
    const hint = text.split("\n")[line - 1]?.includes("\u00a0")
      ? " That line has a non-breaking space; use a plain one."
      : "";
    throw new UserError(`line ${line}: not valid YAML: ${cause}.${hint}`);
  }

  return {
    root: new Expander(lines).expand(document.contents),
    lineOf: (path) => lines.linePos(offsetOf(document.contents, path) ?? 0).line,
  };
}

export function readStackFile(bytes: Uint8Array): StackFile {
  const file = readYaml(textOf(bytes));
  const { root } = file;
  const config = isTree(root) && isTree(root.config) ? root.config : {};
  // Pulumi lets a stack file leave out its own project's name.
  const key = [CONFIG_KEY, "cluster"].find((each) => each in config);
  const hasEnvironment = isTree(root) && (root.environment ?? null) !== null;
  if (key === undefined && hasEnvironment)
    return { cluster: undefined, hasEnvironment, lineOf: () => file.lineOf(["environment"]) };
  if (key === undefined) {
    const near = suggestion(CONFIG_KEY, Object.keys(config));
    throw new UserError(
      `it has no "${CONFIG_KEY}" under "config".${near === undefined ? "" : ` Is ${show(near)} misspelt?`}`,
    );
  }
  return {
    cluster: config[key],
    hasEnvironment,
    lineOf: (path) => file.lineOf(["config", key, ...path]),
  };
}
