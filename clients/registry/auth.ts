import { UserError } from "../../model/errors";
import { parseJson } from "../../model/oci/manifest";
import { errorMessageIn } from "../../model/oci/refusal";
import { collect } from "../bytes";
import { type Http, TransientError } from "../http";
import { dockerLogin, type Login, TOKEN_USER } from "./docker-config";

const basic = ({ username, password }: Login): string =>
  `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;

/** Answers a registry's challenges. Credentials are looked up only once it has asked for some. */
export class RegistryAuth {
  private challenge?: string;
  private login?: Promise<Login | undefined>;
  private readonly headers = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly http: Http,
    private readonly origin: string,
    given?: Login,
  ) {
    this.login = given && Promise.resolve(given);
  }

  /** After a 401. A token may simply have expired. */
  challenged(challenge: string, scopes: string[]): void {
    this.challenge = challenge;
    this.headers.delete(scopes.join(" "));
  }

  header(scopes: string[]): Promise<string | undefined> {
    if (this.challenge === undefined) return Promise.resolve(undefined);
    const key = scopes.join(" ");
    const header = this.headers.get(key) ?? this.answer(this.challenge, scopes);
    this.headers.set(key, header);
    header.catch(() => this.headers.delete(key));
    return header;
  }

  /** `answer` says what was refused, in the server's own words. */
  async refusal(answer: string): Promise<UserError> {
    const advice = (await this.login)
      ? "It has refused the credentials, or they may not do this"
      : "If it needs credentials, put them in Docker's config file, as `docker login` does";
    return new UserError(`${answer}. ${advice}`);
  }

  private async answer(challenge: string, scopes: string[]): Promise<string | undefined> {
    const login = await (this.login ??= dockerLogin(this.origin));
    if (!/^bearer /i.test(challenge)) return login && basic(login);

    const field = (name: string): string => new RegExp(`\\b${name}="([^"]*)"`, "i").exec(challenge)?.[1] ?? "";
    const realm = new URL(field("realm"), this.origin);
    if (this.origin.startsWith("https:") && realm.protocol !== "https:")
      throw new UserError(`${this.origin} asks for a login over plain HTTP`);
    const query = new URLSearchParams([
      ["service", field("service")],
      ...scopes.map((scope): [string, string] => ["scope", scope]),
    ]);
    let response;
    if (login?.username === TOKEN_USER) {
      const form = new URLSearchParams({
        grant_type: "refresh_token",
        refresh_token: login.password,
        client_id: "kubestead",
        service: field("service"),
        scope: scopes.join(" "),
      });
      const headers = { "content-type": "application/x-www-form-urlencoded" };
      response = await this.http.send({ method: "POST", url: realm.href, headers, body: Buffer.from(form.toString()) });
    } else {
      query.forEach((value, name) => realm.searchParams.append(name, value));
      response = await this.http.follow({ url: realm.href, headers: login ? { authorization: basic(login) } : {} });
    }
    const body = await collect(response, "a token");
    const status = response.statusCode ?? 0;
    if (status !== 200) {
      const answer = `${realm.origin} answered the login with ${status}: ${errorMessageIn(body.toString()) || response.statusMessage}`;
      throw status === 429 || status >= 500 ? new TransientError(answer) : await this.refusal(answer);
    }
    const { token, access_token } = parseJson(body, `the token from ${realm.origin}`) as {
      token?: string;
      access_token?: string;
    };
    return `Bearer ${token ?? access_token ?? ""}`;
  }
}
