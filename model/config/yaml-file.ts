// Reads YAML that a user wrote, within the limits.
import {
  CST,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  type YAMLMap,
} from "yaml";
import { type ConfigPath, show, UserError } from "../errors";
import { isTree, type Tree } from "../objects";
import { decodeText } from "../text";
import { LIMITS } from "./limits";

export interface YamlFile {
  root: unknown;
  document: Document;
  /** The line of a setting, or of the nearest one around it that is written out. */
  lineOf(path: ConfigPath): number;
}

const TOO_DEEP = `nested more than ${LIMITS.depth} levels deep`;
const TOO_MANY = `more than the limit of ${LIMITS.values} values`;

const USE_QUOTES = "If a value starts with a sign such as * | > & ! % or @, or is a range inside { }, put it in quotes";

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

/** The parser takes a gigabyte for a file that is all values or all brackets, so those are counted first. */
function refuseOversized(text: string): void {
  const count = { line: 1, values: 0, brackets: 0, dashes: 0 };
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token) ?? "";
    count.line += token.split("\n").length - 1;
    if (/scalar$|^alias$|^flow-.*-start$/.test(type)) count.values++;
    if (/^flow-.*-start$/.test(type)) count.brackets++;
    if (/^flow-(map|seq)-end$/.test(type)) count.brackets--;
    if (type === "seq-item-ind" || type === "explicit-key-ind") count.dashes++;
    if (type === "newline") count.dashes = 0;
    if (count.values > LIMITS.values) throw new UserError(`line ${count.line}: ${TOO_MANY}.`);
    if (count.brackets + count.dashes > LIMITS.depth + 1) throw new UserError(`line ${count.line}: ${TOO_DEEP}.`);
  }
}

interface Size {
  values: number;
  characters: number;
}

/** Turns a YAML tree into data. Sizes are counted as aliases expand, so a bomb is refused before it is built. */
class Expander {
  private readonly anchors = new Map<string, Size & { value: unknown; height: number }>();
  private readonly size: Size = { values: 0, characters: 0 };
  /** Of the node that is being expanded. */
  private deepest = 0;

  constructor(
    private readonly lines: LineCounter,
    private readonly valueOf: (scalar: Scalar) => unknown,
  ) {}

  expand(node: unknown, depth = 0): unknown {
    if (isAlias(node)) {
      const target =
        this.anchors.get(node.source) ??
        this.refuse(node, `this alias has no finished anchor before it. ${USE_QUOTES}`);
      this.count(node, target, depth + target.height);
      return target.value;
    }
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return null;
    const before = { ...this.size, deepest: this.deepest };
    this.deepest = 0;
    this.count(node, { values: 1, characters: isScalar(node) ? (node.source?.length ?? 0) : 0 }, depth);
    let value: unknown;
    if (isMap(node)) value = this.expandMap(node, depth + 1);
    else value = isSeq(node) ? node.items.map((item) => this.expand(item, depth + 1)) : this.valueOf(node);
    if (node.anchor !== undefined)
      this.anchors.set(node.anchor, {
        value,
        values: this.size.values - before.values,
        characters: this.size.characters - before.characters,
        height: this.deepest - depth,
      });
    this.deepest = Math.max(this.deepest, before.deepest);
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

  private count(node: Node, { values, characters }: Size, depth: number): void {
    this.size.values += values;
    this.size.characters += characters;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > LIMITS.depth) this.refuse(node, TOO_DEEP);
    if (this.size.values > LIMITS.values) this.refuse(node, `${TOO_MANY}, with aliases expanded`);
    if (this.size.characters > LIMITS.expandedBytes)
      this.refuse(node, `more than the limit of ${LIMITS.expandedBytes / 2 ** 20} MiB of text, with aliases expanded`);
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
export function readYaml(text: string, valueOf = (scalar: Scalar): unknown => scalar.value): YamlFile {
  const lines = new LineCounter();
  if (text.trim() === "") throw new UserError("it is empty.");
  refuseOversized(text);
  const document = parseDocument(withQuotesIndented(text), {
    lineCounter: lines,
    uniqueKeys: false,
    prettyErrors: false,
  });
  const [error] = document.errors;
  if (error !== undefined) {
    if (error.code === "RESOURCE_EXHAUSTION")
      throw new UserError(`line ${lines.linePos(error.pos[0]).line}: ${TOO_DEEP}.`);
    const cause = YAML_ERRORS[error.code] ?? `it has an unexpected sign. ${USE_QUOTES}`;
    const { line } = lines.linePos(error.pos[0]);
    const hint = text.split("\n")[line - 1]?.includes("\u00a0")
      ? " That line has a non-breaking space; use a plain one."
      : "";
    throw new UserError(`line ${line}: not valid YAML: ${cause}.${hint}`);
  }

  return {
    root: new Expander(lines, valueOf).expand(document.contents),
    document,
    lineOf: (path) => lines.linePos(offsetOf(document.contents, path) ?? 0).line,
  };
}
