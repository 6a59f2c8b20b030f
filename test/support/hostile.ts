// Text and data that a careless renderer or parser would trip over.
import fc from "fast-check";
import { isTree } from "../../model/objects";

const PIECES = [
  ...["'", '"', "\\", "`", "$(id)", "${x}", "{{ a }}", "{% endraw %}", "%", "%ff", "<a>", "&", "]]>", "*a", "&a ", "#"],
  ...["\n", "\r\n", "\t", " ", "\0", "\x1b", "\u0085", "\u2028", "\u202e", "\ufeff", "é", "名前", "שם", "🙂"],
  ...[
    ": ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "=",
    "@",
    "/",
    "..",
    "---\n",
    "no",
    "1e3",
    "0x1",
    "~",
    "__proto__",
    "constructor",
  ],
];

export const hostileText = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 4 });

/** `sample` with a few pieces cut out or put in. */
export const damagedText = (sample: string) =>
  fc
    .array(fc.tuple(fc.noBias(fc.nat(sample.length)), fc.nat(12), fc.option(hostileText, { nil: "" })), {
      minLength: 1,
      maxLength: 3,
    })
    .map((edits) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample));

export function pathsIn(value: unknown, at: string[] = []): string[][] {
  const below = isTree(value) || Array.isArray(value) ? Object.entries(value) : [];
  return below.flatMap(([key, item]) => [[...at, key], ...pathsIn(item, [...at, key])]);
}

/** A copy in which `edit` has changed the field at `path`. */
export function edited(sample, path: string[], edit: (parent, key: string) => void) {
  const copy = JSON.parse(JSON.stringify(sample));
  edit(
    path.slice(0, -1).reduce((value, key) => value[key], copy),
    path.at(-1),
  );
  return copy;
}

/** `sample` with one value missing, or replaced by one of any kind. */
export const damagedData = (sample: unknown) =>
  fc
    .tuple(
      fc.noBias(fc.constantFrom(...pathsIn(sample))),
      fc.oneof(hostileText, fc.constantFrom(undefined, null, -1, 0.5, 1e21, true, [], [null], {}, { a: [{}] })),
    )
    .map(([path, value]) => edited(sample, path, (parent, key) => (parent[key] = value)));
