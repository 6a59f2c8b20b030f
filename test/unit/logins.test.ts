// Logins and passing failures, against servers on loopback.
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import * as os from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Http } from "../../clients/http";
import { openKubeconfig } from "../../clients/kubernetes/kubeconfig";
import { findCredentials } from "../../clients/openstack/cloud-files";
import { Magnum } from "../../clients/openstack/magnum";
import { Nova } from "../../clients/openstack/nova";
import { Session } from "../../clients/openstack/session";
import { dockerLogin } from "../../clients/registry/docker-config";
import { kubeconfigFor } from "../../model/kubeconfig";
import { ManagedServer } from "../../operations/machines/openstack/server";

jest.mock("node:timers/promises", () => ({ setTimeout: jest.fn(async () => undefined) }));

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "logins-"));
const write = (name: string, text: string) => fs.writeFileSync(path.join(folder, name), text, { mode: 0o700 });
let answer, requests, url: string;
const server = createServer((request, response) => {
  requests.push(request);
  const [status, body = "", headers = {}] = answer(request);
  response.writeHead(status, { connection: "close", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
});
/** Each answer once, and the last for good. */
const inTurn =
  (...answers) =>
  () =>
    answers.length > 1 ? answers.shift() : answers[0];

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  url = `http://127.0.0.1:${server.address().port}`;
  process.env.OS_CLIENT_CONFIG_FILE = path.join(folder, "clouds.yaml");
});
beforeEach(() => void (requests = []));
afterAll(async () => {
  await once(server.close(), "close");
  fs.rmSync(folder, { recursive: true });
  delete process.env.OS_CLIENT_CONFIG_FILE;
});

describe("clouds.yaml", () => {
  const credentials = (entry: string) => {
    write("clouds.yaml", `clouds:\n  site: {${entry}}`);
    return findCredentials({ name: "site" });
  };
  const auth = (more = "") => `auth: {auth_url: "https://id.example", username: me, project_name: work, ${more}}`;

  test.each(["v3oidcpassword", "v3oidcclientcredentials", "v3multifactor", "v3samlpassword", "none"])(
    "auth_type %s is refused by name, and its password goes nowhere",
    (type) =>
      expect(credentials(`auth_type: ${type}, ${auth("password: p")}`)).rejects.toThrow(`"${type}" is not supported`),
  );

  test("a null is no value, while a quoted one and digits stay text", async () => {
    const found = await credentials(`region_name: ~, cacert: null, ${auth('project_id: null, password: "null"')}`);
    expect([found.region, found.caFile, found.auth.scope.project.name]).toEqual([undefined, undefined, "work"]);
    expect(found.auth.identity.password.user.password).toBe("null");
    expect((await credentials(auth("password: 007"))).auth.identity.password.user.password).toBe("007");
  });

  test("the named type decides between a token and a password", async () => {
    const { auth: request } = await credentials(`auth_type: v3token, ${auth("password: p, token: t")}`);
    expect(request.identity.methods).toEqual(["token"]);
  });

  test("the first of several regions is the default, with its own values", async () => {
    const regions = "regions: [{name: one, values: {interface: internal}}, two]";
    expect(await credentials(`${regions}, ${auth("password: p")}`)).toMatchObject({
      region: "one",
      interface: "internal",
    });
  });

  test.each([
    ["id.example:5000", "auth_url is not a URL"],
    ["https://id.example/v2.0/", "v2.0 API"],
  ])("auth_url %s is refused", (written, message) =>
    expect(credentials(`auth: {auth_url: "${written}"}`)).rejects.toThrow(message),
  );
});

describe("OpenStack", () => {
  let clouds = 0;
  let login;
  const token = () => {
    const catalog = ["compute", "container-infra"].map((type) => ({ type, endpoints: [{ interface: "public", url }] }));
    return [201, { token: { catalog, project: { id: "p1" } } }];
  };
  const calls = (method: string) => requests.filter((each) => each.method === method && !/tokens/.test(each.url));

  function cloudWith(service, more = "") {
    const name = `cloud${++clouds}`;
    write("clouds.yaml", `clouds: {${name}: {auth: {auth_url: "${url}", token: t, project_id: p1}, ${more}}}`);
    answer = (request) => (request.url.endsWith("/auth/tokens") ? login() : service(request));
    return { name };
  }
  const open = (service, more = "") => Session.of(cloudWith(service, more));
  const found = [200, { server: { id: "a", status: "ACTIVE", metadata: {} } }];
  beforeEach(() => void (login = token));

  test("a login that failed is forgotten, and a refused one is not tried again", async () => {
    const nova = new Nova(await open(() => found));
    login = () => [500];
    await expect(nova.server("a")).rejects.toThrow(`Keystone answered 500: Internal Server Error, at ${url}`);
    login = inTurn([500], token());
    expect(await nova.server("a")).toMatchObject({ id: "a" });

    const refused = new Nova(await open(() => found));
    [login, requests] = [() => [401, { error: { message: "wrong" } }], []];
    for (const id of ["a", "b"]) await expect(refused.server(id)).rejects.toThrow("wrong");
    expect(requests).toHaveLength(1);
  });

  test("a token with no catalog, and a list that is none, are named", async () => {
    await expect(new Nova(await open(() => [200, {}])).servers()).rejects.toThrow("is not Nova's list of servers");
    login = () => [201, { token: {} }];
    await expect(new Nova(await open(() => found)).server("a")).rejects.toThrow("lists no services");
  });

  test("a change that meets a rate limit is sent again after the pause that was asked for", async () => {
    const session = await open(inTurn([429, "", { "retry-after": "15" }], [202]));
    await session.call("Nova", "/anything", { method: "POST" });
    expect([calls("POST").length, jest.mocked(sleep).mock.lastCall]).toEqual([2, [15_000]]);
  });

  test.each([
    ["did not arrive", "old", 2],
    ["has arrived", "new", 1],
  ])("an action that got a 500 and %s is carried out once", async (_what, newest, sent) => {
    const actions = inTurn(...["old", newest].map((id) => [200, { instanceActions: [{ request_id: id }] }]));
    const action = inTurn([500], [202]);
    await new Nova(await open(({ method }) => (method === "GET" ? actions() : action()))).act("a", { reboot: {} });
    expect(calls("POST")).toHaveLength(sent);
  });

  test("a group whose creation got a 500 is not asked for twice", async () => {
    const session = await open(({ method }) => (method === "GET" ? [200, { name: "g" }] : [500]));
    await new Magnum(session, "c").createGroup({ name: "g" });
    expect(calls("POST")).toHaveLength(1);
  });

  test("a wait outlasts an outage", async () => {
    const cloud = cloudWith(inTurn(...Array(12).fill([500]), found));
    expect(await (await ManagedServer.of({ cloud, name: "a", serverId: "a" })).rebuildCount()).toBe(0);
  });

  test("a flavor on a later page is found", async () => {
    const page = (id: string, more = {}) => [200, { flavors: [{ id, name: `size-${id}` }], ...more }];
    const service = ({ url }) =>
      url.endsWith("marker=1") ? page("2") : page("1", { flavors_links: [{ rel: "next" }] });
    expect(await new Nova(await open(service)).flavor("size-2")).toMatchObject({ id: "2" });
  });

  test("an endpoint override wins over the catalog", async () => {
    const session = await open(() => found, `compute_endpoint_override: "${url}/other/%(project_id)s/"`);
    expect(await session.urlOf("Nova")).toBe(`${url}/other/p1`);
  });
});

describe("a kubeconfig", () => {
  const save = (user: object) => write("config", kubeconfigFor("c", { server: url }, "u", user));
  const open = (user: object, patience = 0) => {
    save(user);
    return openKubeconfig({ file: path.join(folder, "config") }, patience);
  };
  const accepting =
    (token: string) =>
    ({ headers }) =>
      headers.authorization === `Bearer ${token}` ? [200, {}] : [401, { message: "Unauthorized" }];

  test("sends an OIDC token, and acts as the user and groups that it names", async () => {
    answer = accepting("id");
    const provider = { name: "oidc", config: { "id-token": "id" } };
    await (await open({ "auth-provider": provider, as: "admin", "as-groups": ["a", "b"] })).find("/version");
    expect(requests[0].headersDistinct).toMatchObject({
      "impersonate-user": ["admin"],
      "impersonate-group": ["a", "b"],
    });
  });

  test.each([
    [{ username: "me", password: "p" }, '"username" and "password", which is not supported'],
    [{ "auth-provider": { name: "gcp" } }, 'auth-provider "gcp" is not supported'],
  ])("refuses %j", (user, message) => expect(open(user)).rejects.toThrow(message));

  test("finds a plugin beside itself, and renews a token that expired while the API was away", async () => {
    const plugin = (token: string) => write("token.sh", `#!/bin/sh\necho '{"status":{"token":"${token}"}}'`);
    plugin("old");
    answer = () => {
      plugin("new");
      answer = accepting("new");
      return [503];
    };
    expect(await (await open({ exec: { command: "./token.sh" } }, 60)).find("/version")).toEqual({});
  });

  test("reads a rotated token again, from its own file or from the kubeconfig", async () => {
    write("token", "one\n");
    const api = await open({ tokenFile: "token" });
    for (const [token, rotate] of [
      ["one", () => undefined],
      ["two", () => write("token", "two")],
      ["three", () => save({ token: "three" })],
    ]) {
      rotate();
      answer = accepting(token);
      expect(await api.find("/version")).toEqual({});
    }
    [answer, requests] = [accepting("four"), []];
    await expect(api.find("/version")).rejects.toThrow("Unauthorized");
    expect(requests).toHaveLength(2);
  });

  test.each([[302], [403], [502], [403, { error: "denied" }], [403, "<html>"], [200, "<html>"]])(
    "names the server and status of a foreign %j %j",
    async (...page) => {
      answer = () => page;
      await expect((await open({})).find("/version")).rejects.toThrow(`${url}/version: the answer (${page[0]}) is not`);
    },
  );
});

test("a proxy that is no URL is named, and its password is not", async () => {
  const http = new Http({ proxy: { url: "http://me:pass#word@127.0.0.1:1", noProxy: [] } });
  await expect(http.send({ url: "http://files.invalid/" })).rejects.toThrow(
    /^The proxy for http:..files.invalid is not a URL(?!.*pass#)/,
  );
});

test("a Docker config that cannot be read is not taken for none", async () => {
  const config = fs.mkdtempSync(path.join(os.tmpdir(), "docker-"));
  const replaced = jest.replaceProperty(process, "env", { ...process.env, DOCKER_CONFIG: config });
  try {
    expect(await dockerLogin("https://registry.example")).toBeUndefined();
    fs.mkdirSync(path.join(config, "config.json"));
    await expect(dockerLogin("https://registry.example")).rejects.toThrow(path.join(config, "config.json"));
  } finally {
    replaced.restore();
    fs.rmSync(config, { recursive: true });
  }
});
