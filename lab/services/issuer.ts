// Stands in for an OpenID Connect provider: its discovery document and keys over TLS, and tokens that it would sign.
import { createPublicKey, createSign } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import type { Lab } from "../lab";
import { GATEWAY } from "../network";
import { Daemon, run } from "../processes";

export const ISSUER_URL = `https://${GATEWAY}:9443`;

export class Issuer {
  private constructor(private readonly folder: string) {}

  static async start(lab: Lab): Promise<Issuer> {
    const issuer = new Issuer(path.join(lab.folder, "issuer"));
    const cwd = issuer.folder;
    if (fs.existsSync(cwd)) return issuer;
    fs.mkdirSync(path.join(cwd, "www/.well-known"), { recursive: true });
    const subject = ["-subj", "/CN=issuer", "-addext", `subjectAltName=IP:${GATEWAY}`];
    await run(
      ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, "-keyout", "key", "-out", "crt"],
      { cwd },
    );
    const documents = {
      ".well-known/openid-configuration": { issuer: ISSUER_URL, jwks_uri: `${ISSUER_URL}/keys` },
      keys: { keys: [{ ...createPublicKey(issuer.read("key")).export({ format: "jwk" }), alg: "RS256", use: "sig" }] },
    };
    for (const [name, content] of Object.entries(documents))
      fs.writeFileSync(path.join(cwd, "www", name), JSON.stringify(content));
    const server = ["openssl", "s_server", "-WWW", "-accept", `${GATEWAY}:9443`, "-cert", "../crt", "-key", "../key"];
    new Daemon(lab.folder, "issuer").start(lab.network.inside(["env", "-C", path.join(cwd, "www"), ...server]));
    return issuer;
  }

  get caCertificate(): string {
    return this.read("crt");
  }

  token(claims: object): string {
    const signed = [{ alg: "RS256" }, { iss: ISSUER_URL, exp: Math.floor(Date.now() / 1000) + 600, ...claims }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${createSign("sha256").update(signed).sign(this.read("key"), "base64url")}`;
  }

  private read(name: string): string {
    return fs.readFileSync(path.join(this.folder, name), "utf8");
  }
}
