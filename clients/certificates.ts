import { KeyObject, webcrypto } from "node:crypto";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const YEARS = 20;

const privatePem = ({ privateKey }: webcrypto.CryptoKeyPair): string =>
  KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" }).toString();

/** A server certificate for an address, and its CA. The CA's key is thrown away, so trusting it admits no other. */
export async function newServerCertificate(
  address: string,
): Promise<{ caCertificate: string; certificate: string; key: string }> {
  const x509 = await import("@peculiar/x509");
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const caKeys = await newKeys();
  const keys = await newKeys();
  // From long ago, because clocks behind an air gap are often wrong until they reach this very server.
  const shared = {
    notBefore: new Date("2020-01-01"),
    notAfter: new Date(Date.now() + YEARS * 365 * 86_400_000),
    signingAlgorithm: ALGORITHM,
  };
  const caExtensions = [
    new x509.BasicConstraintsExtension(true, 0, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
  ];
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...shared,
    name: `CN=kubestead mirror CA for ${address}`,
    keys: caKeys,
    extensions: caExtensions,
  });
  const certificate = await x509.X509CertificateGenerator.create({
    ...shared,
    subject: "CN=kubestead mirror",
    issuer: ca.subject,
    publicKey: keys.publicKey,
    signingKey: caKeys.privateKey,
    extensions: [
      new x509.SubjectAlternativeNameExtension([{ type: "ip", value: address }]),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  const key = privatePem(keys);
  return { caCertificate: `${ca.toString("pem")}\n`, certificate: `${certificate.toString("pem")}\n`, key };
}

/** A new key, and a request to have it certified as this subject. */
export async function newCertificateRequest(subject: string): Promise<{ request: string; key: string }> {
  const x509 = await import("@peculiar/x509");
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: subject,
    keys,
    signingAlgorithm: ALGORITHM,
  });
  return { request: request.toString("pem"), key: privatePem(keys) };
}
