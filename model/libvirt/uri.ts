import { unescape } from "node:querystring";
const overSsh = (url: URL): boolean => /\+(lib)?ssh2?:$/.test(url.protocol);

/** Fails, where it would otherwise wait for an answer that nobody can type. */
export function withoutPrompts(uri: string): string {
  if (!overSsh(new URL(uri)) || new URL(uri).searchParams.has("no_tty")) return uri;
  return `${uri}${uri.includes("?") ? "&" : "?"}no_tty=1`;
}

export const isSession = (uri: string): boolean => new URL(uri).pathname === "/session";

/** The ssh command that libvirt itself runs for this URI, if it goes over SSH. */
export function jumpCommandFor(uri: string): string[] | undefined {
  const url = new URL(uri);
  if (!overSsh(url)) return undefined;
  const { username, hostname, port, searchParams: parameters } = url;
  const keyFile = parameters.get("keyfile");
  return [
    parameters.get("command") ?? "ssh",
    ...["-o", "BatchMode=yes"],
    ...(parameters.get("no_verify") === "1" ? ["-o", "StrictHostKeyChecking=no"] : []),
    ...(keyFile === null ? [] : ["-i", keyFile]),
    ...(port === "" ? [] : ["-p", port]),
    ...(username === "" ? [] : ["-l", unescape(username)]),
    ...["--", hostname.replace(/^\[|\]$/g, "")],
  ];
}
