import { parseAllDocuments } from "yaml";
import { UserError } from "../errors";
import { isTree } from "../objects";
import { formatImageName, tryParseImageName } from "../oci/reference";

function* imagesBelow(value: unknown): Generator<string> {
  for (const [key, item] of Object.entries(isTree(value) || Array.isArray(value) ? value : {})) {
    const name = key === "image" && typeof item === "string" ? tryParseImageName(item.trim()) : undefined;
    if (name !== undefined) yield formatImageName(name);
    else yield* imagesBelow(item);
  }
}

/** The value of every `image` key in Kubernetes manifests. Images named in arguments or variables cannot be seen. */
export function imagesInManifests(text: string, source: string): string[] {
  return parseAllDocuments(text, { prettyErrors: false, uniqueKeys: false }).flatMap((document) => {
    if (document.errors[0] !== undefined)
      throw new UserError(`${source} is not valid YAML: ${document.errors[0].message}.`);
    return [...imagesBelow(document.toJS())];
  });
}
