import { isTree } from "../objects";

export const CURLY_QUOTES = /[\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb]/;
export const BROKEN_BY_CURLY_QUOTES =
  "has curly quotes, as a word processor or web page makes them. Download it again, or retype them as straight ones";

/** What is wrong with a pull secret. No part of it is repeated, not even in JSON's own error. */
export function pullSecretProblem(text: string): string | undefined {
  if (CURLY_QUOTES.test(text)) return BROKEN_BY_CURLY_QUOTES;
  try {
    const { auths } = JSON.parse(text) as { auths?: unknown };
    return isTree(auths) && Object.keys(auths).length > 0 ? undefined : 'has no registry under "auths"';
  } catch {
    return "is not valid JSON";
  }
}
