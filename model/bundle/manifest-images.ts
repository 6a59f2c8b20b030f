import { parseAllDocuments } from "yaml";
import { isTree, type Tree } from "../objects";
import { formatImageName, tryParseImageName } from "../oci/reference";
import { dataOf } from "../yaml-data";

/** Longhorn names most of its images in arguments and variables. */
const LONGHORN_IMAGE = /^(docker\.io\/)?longhornio\/[\w-]+:[\w.-]+$/;
/** A host, a path, and a tag or digest. Little else looks like that. */
const FULL_NAME = /^[a-z\d-]+(\.[a-z\d-]+)+(:\d+)?\/[\w./-]+[:@]\w[\w.:@-]*$/;

export interface NamedImages {
  certain: string[];
  /** In a variable, in an argument, or in pieces. */
  possible: string[];
}

/** As in a chart's values, where other keys have the rest of the name. */
function isPiece(image: string, siblings: Tree): boolean {
  const has = (key: string): boolean => ["string", "number"].includes(typeof siblings[key]);
  const lacksVersion = !/[:@][^/]+$/.test(image) && ["tag", "version", "digest"].some(has);
  return lacksVersion || (["registry", "repository"].some(has) && !FULL_NAME.test(image));
}

function collect(value: unknown, parentKey: string, found: NamedImages): void {
  if (!isTree(value) && !Array.isArray(value)) return;
  for (const [key, item] of Object.entries(value)) {
    if (typeof item !== "string") {
      collect(item, key, found);
      continue;
    }
    const text = item.trim().replace(/^--?[\w-]+=/, "");
    const name = tryParseImageName(text);
    if (name === undefined) continue;
    const isImageKey = key === "image" || (key === "reference" && parentKey === "image");
    if ((isImageKey && !isPiece(text, value as Tree)) || LONGHORN_IMAGE.test(text))
      found.certain.push(formatImageName(name));
    else if (isImageKey || FULL_NAME.test(text)) found.possible.push(text);
  }
}

export function imagesInObjects(objects: unknown[]): NamedImages {
  const found: NamedImages = { certain: [], possible: [] };
  collect(objects, "", found);
  return { certain: found.certain, possible: [...new Set(found.possible)] };
}

export const namedImagesIn = (text: string, source: string): NamedImages =>
  imagesInObjects(parseAllDocuments(text, { uniqueKeys: false }).map((document) => dataOf(document, source)));

/** The images that Kubernetes manifests name in full, under an `image` key. */
export const imagesInManifests = (text: string, source: string): string[] => namedImagesIn(text, source).certain;
