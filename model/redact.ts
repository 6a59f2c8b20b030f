const PATTERNS = [
  /\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g, // a bootstrap token
  /\bK10[\da-f]{64}::\S+/g, // a k3s token
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /(?<=client-key-data: *)\S+/g,
  /(?<=https?:\/\/)[^/\s]+(?=@)/gi, // credentials in a URL
];

/** Removes the given secrets, and anything shaped like one, from text that is about to be shown. */
export function redact(text: string, secrets: readonly (string | undefined)[] = []): string {
  const known = secrets.filter((secret): secret is string => Boolean(secret)).sort((a, b) => b.length - a.length);
  return [...known, ...PATTERNS].reduce<string>((result, secret) => result.replaceAll(secret, "[secret]"), text);
}
