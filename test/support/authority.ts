import { newServerCertificate } from "../../clients/certificates";

/** The files of a backup's `pki`, each key with its own certificate. */
export async function pkiFiles(...names: string[]) {
  const { certificate, key } = await newServerCertificate("192.0.2.1");
  return Object.fromEntries(names.map((name) => [name, name.endsWith(".crt") ? certificate : key]));
}
