import { Document, type Tags, visit } from "yaml";

/** Go's and Python's parsers refuse these, or take them for line breaks. The library would write them as they are. */
const UNSAFE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** PyYAML takes no tab in a plain scalar, and gives a bare = or << a type that it cannot construct. */
const NEVER_PLAIN = /^(=|<<)$|^[^\n]*\t[^\n]*$/;

const withoutMerge = (tags: Tags): Tags =>
  tags.filter((each) => typeof each === "string" || !each.tag.endsWith(":merge"));

/** kubeadm and cloud-init read YAML 1.1, in which a node named "no" needs quotes. */
export function toYaml(value: unknown): string {
  const document = new Document(value, {
    version: "1.1",
    aliasDuplicateObjects: false,
    merge: false,
    customTags: withoutMerge,
  });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value !== "string") return;
      if (node.value.search(UNSAFE) >= 0 || NEVER_PLAIN.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  return document
    .toString({ lineWidth: 0 })
    .replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
