import { UserError } from "./errors";

/** Windows editors and shells write a byte order mark, and sometimes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new UserError("it is not UTF-8 text. Save it as UTF-8.");
  }
}
