import { parseAllDocuments } from "yaml";
import { isTree } from "../objects";
import { formatImageName, tryParseImageName } from "../oci/reference";
import { dataOf } from "../yaml-data";

/** Longhorn names most of its images in arguments and variables. */
const LONGHORN_IMAGE = /^(docker\.io\/)?longhornio\/[\w-]+:[\w.-]+$/;

function* imagesBelow(value: unknown): Generator<string> {
  for (const [key, item] of Object.entries(isTree(value) || Array.isArray(value) ? value : {})) {
    const name =
      typeof item === "string" && (key === "image" || LONGHORN_IMAGE.test(item))
        ? tryParseImageName(item.trim())
        : undefined;
    if (name !== undefined) yield formatImageName(name);
    else yield* imagesBelow(item);
  }
}

/** The value of every `image` key in Kubernetes manifests. Other images in arguments or variables cannot be seen. */
export function imagesInManifests(text: string, source: string): string[] {
  const documents = parseAllDocuments(text, { uniqueKeys: false });
  return documents.flatMap((document) => [...imagesBelow(dataOf(document, source))]);
}
