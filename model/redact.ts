// Two labels of a host name can have the shape of a bootstrap token. But a token is never part of a longer name, and the
// last label of a name has no digit. The one token in 200 that has no digit either is known by the word before it.
const BOOTSTRAP_TOKENS = [
  /(?<![a-z\d][.-]|[a-z\d])[a-z\d]{6}\.(?=[a-z]*\d|[a-f]{16})[a-z\d]{16}(?![.-]?[a-z\d])/g,
  /(?<=(?:token|bearer)\W{1,4})[a-z\d]{6}\.[a-z\d]{16}(?![.-]?[a-z\d])/gi,
];

const PATTERNS = [
  ...BOOTSTRAP_TOKENS,
  /\bK10[\da-f]{64}::\S+/g, // a k3s token
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /(?<=client-key-data: *)\S+/g,
  /(?<=https?:\/\/)[^/\s]+(?=@)/gi, // credentials in a URL
];

/** A query may hold a token or a signature. Punctuation after it belongs to the sentence. */
const URL_QUERY = /(https?:\/\/[^\s?"'`]{1,2000}\?)[^\s"'`]*[^\s"'`.,:;)]/gi;

/** Removes the given secrets, and anything shaped like one. */
export function withoutSecrets(text: string, secrets: readonly (string | undefined)[] = []): string {
  const known = secrets.filter((secret): secret is string => Boolean(secret)).sort((a, b) => b.length - a.length);
  return [...known, ...PATTERNS].reduce<string>((result, secret) => result.replaceAll(secret, "[secret]"), text);
}

/** For text that is about to be shown. It also removes the query of each URL. */
export const redact = (text: string, secrets?: readonly (string | undefined)[]): string =>
  withoutSecrets(text, secrets).replace(URL_QUERY, "$1[secret]");
