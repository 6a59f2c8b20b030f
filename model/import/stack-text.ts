import { Document, isMap, isScalar, isSeq, type Node, visit } from "yaml";
import { CONFIG_KEY } from "../config/cluster";
import type { ConfigPath } from "../errors";
import type { Tree } from "../objects";

/** A stack's settings, with comments where the user must decide. */
export interface Draft {
  settings: Tree;
  /** Each goes above the setting at its path, or at the top for an empty one. */
  comments: [path: ConfigPath, text: string][];
}

/** Leaves the user a question above the setting at `path`. */
export type Decide = (path: ConfigPath, text: string) => void;

/** A comment quotes users' text, which must not be able to end it. */
const commentLine = (text: string): string => ` ${text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ")}`;

export function stackText({ settings, comments }: Draft): string {
  // YAML 1.1, so that words such as `no` are quoted.
  const document = new Document(
    { config: { [CONFIG_KEY]: settings } },
    { version: "1.1", aliasDuplicateObjects: false },
  );
  visit(document, {
    // Pulumi reads these as dates, whatever YAML's version.
    Scalar(_key, node) {
      if (typeof node.value === "string" && /^\d{4}-\d\d?-\d\d?|^0o\d|^[\d.]+e\d+$/i.test(node.value))
        node.type = "QUOTE_DOUBLE";
    },
    Seq(_key, node) {
      node.flow = node.items.every((item) => isScalar(item) && String(item.value).length < 40);
    },
  });
  for (const [path, text] of comments) {
    const parent = document.getIn(["config", CONFIG_KEY, ...path.slice(0, -1)], true);
    const key = path.at(-1);
    const entry = isMap(parent)
      ? parent.items.find((pair) => isScalar(pair.key) && pair.key.value === key)?.key
      : undefined;
    const item = isSeq(parent) && typeof key === "number" ? parent.items[key] : undefined;
    const target = ((entry ?? item) as Node | undefined) ?? document;
    target.commentBefore = [target.commentBefore, commentLine(text)].filter(Boolean).join("\n");
  }
  return document.toString({ lineWidth: 0, directives: false });
}
