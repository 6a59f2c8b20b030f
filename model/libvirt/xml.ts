import { XMLBuilder, XMLParser } from "fast-xml-parser";
import { type Tree, valueAt } from "../objects";

// In both directions an attribute is `$name`, and an element's text beside its attributes is `#text`.
const SHARED = { ignoreAttributes: false, attributeNamePrefix: "$" };
const builder = new XMLBuilder({ ...SHARED, format: true, suppressEmptyNode: true, suppressBooleanAttributes: false });
const parser = new XMLParser({ ...SHARED, removeNSPrefix: true, parseTagValue: false });

export const toXml = (tree: Tree): string => builder.build(JSON.parse(JSON.stringify(tree)));

/** A parsed element. Paths are like `devices/disk` and `source/$file`. */
export class Xml {
  constructor(private readonly node: unknown) {}

  /** Returns the root element. */
  static parse(text: string): Xml {
    return new Xml(Object.values(parser.parse(text) as Tree).at(-1));
  }

  text(path: string): string | undefined {
    const value = valueAt(this.node, path.split("/"));
    const text = valueAt(value, ["#text"]) ?? value;
    return typeof text === "string" ? text : undefined;
  }

  all(path: string): Xml[] {
    return [valueAt(this.node, path.split("/")) ?? []].flat().map((node) => new Xml(node));
  }
}
