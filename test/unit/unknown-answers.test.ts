// An answer that failed, or that is somebody else's, never counts as "absent" or "empty".
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { isRetryable, KubernetesApi, tolerate } from "../../clients/kubernetes/api";
import { findCredentials } from "../../clients/openstack/cloud-files";
import { Magnum } from "../../clients/openstack/magnum";
import { Nova } from "../../clients/openstack/nova";
import { Session } from "../../clients/openstack/session";
import { MICROK8S_FACTS } from "../../model/distributions/microk8s";
import { parseInstallation } from "../../model/distributions/spec";
import { microk8s } from "../../operations/distributions/packaged/microk8s";
import { FolderHosts } from "../support/folder-hosts";

jest.mock("node:timers/promises", () => ({ setTimeout: async () => undefined }));
jest.mock("../../clients/openstack/cloud-files");

const PAGES = [
  { status: 404, body: "404 page not found\n" },
  { status: 404, body: '{"message":"no Route matched"}' },
  { status: 200, body: "<html>Maintenance</html>" },
  { status: 200, body: "" },
];
const json = (body: object, status = 200) => ({ status, body: JSON.stringify(body) });

describe("Kubernetes", () => {
  const apiOf = (answer) => new KubernetesApi(async ({ path }) => answer(new URL(path, "https://api")));
  const VOLUMES = "/apis/longhorn.io/v1beta2/volumes";

  test.each(PAGES)("a proxy's %j is a passing failure", async (page) => {
    const api = apiOf(() => page);
    await expect(api.find("/api/v1/nodes/a")).rejects.toThrow(/nodes\/a: the answer .* is not/);
    await expect(api.delete("/api/v1/nodes/a")).rejects.toThrow(/is not the Kubernetes API's/);
    await expect(api.list(VOLUMES).catch(tolerate(404))).rejects.toThrow(/is not the Kubernetes API's/);
    expect(isRetryable({ method: "GET", path: "/api/v1/nodes/a" }, page)).toBe(true);
  });

  test("a Status says absent, and so does a plain 404 for a group that the API does not list", async () => {
    expect(await apiOf(() => json({ kind: "Status" }, 404)).find("/api/v1/nodes/a")).toBeUndefined();
    const serving = (groupVersion: string) =>
      apiOf(({ pathname }) => (pathname === "/apis" ? json({ groups: [{ versions: [{ groupVersion }] }] }) : PAGES[0]));
    expect(await serving("apps/v1").find(VOLUMES)).toBeUndefined();
    await expect(serving("longhorn.io/v1beta2").find(VOLUMES)).rejects.toThrow(/is not the Kubernetes API's/);
  });

  function paged(items: number[], expiries: number) {
    return apiOf(({ searchParams }) => {
      const start = Number(searchParams.get("continue"));
      const end = start + Number(searchParams.get("limit"));
      if (start > 0 && expiries-- > 0) return json({ kind: "Status", message: "too old" }, 410);
      return json({ items: items.slice(start, end), metadata: { continue: end < items.length ? `${end}` : "" } });
    });
  }

  test("a list comes whole from its pages, also after its token has expired, but is not tried for ever", async () => {
    const items = Array.from({ length: 1201 }, (_, index) => index);
    expect(await paged(items, 0).list("/api/v1/nodes")).toEqual(items);
    expect(await paged(items, 2).list("/api/v1/secrets")).toEqual(items);
    await expect(paged(items, Infinity).list("/api/v1/secrets")).rejects.toThrow("too old");
  });
});

describe("OpenStack", () => {
  let answer: { status: number; body: string };
  let loginAnswer: typeof answer;
  let session: Session;
  let sessions = 0;
  const cloud = createServer((request, response) => {
    const { status, body } = request.url.endsWith("/auth/tokens") ? loginAnswer : answer;
    response.writeHead(status, { connection: "close" }).end(body);
  });
  beforeAll(() => once(cloud.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => once(cloud.close(), "close"));

  beforeEach(async () => {
    const url = `http://127.0.0.1:${(cloud.address() as AddressInfo).port}`;
    const catalog = ["compute", "container-infra"].map((type) => ({ type, endpoints: [{ interface: "public", url }] }));
    loginAnswer = json({ token: { catalog } }, 201);
    jest.mocked(findCredentials).mockResolvedValue({ authUrl: url, auth: {}, interface: "public" } as never);
    session = await Session.of({ cloud: `${++sessions}` });
  });

  test.each(PAGES)("a proxy's %j is a failure that names the URL", async (page) => {
    answer = page;
    await expect(new Nova(session).server("a")).rejects.toThrow(/\/servers\/a: the answer/);
    await expect(new Magnum(session, "c").group("g")).rejects.toThrow(/\/nodegroups\/g: the answer/);
    await expect(new Magnum(session, "c").deleteGroup("g")).rejects.toThrow(/is not Magnum's/);
  });

  test("a service's own 404 says missing, and its 204 done", async () => {
    answer = json({ itemNotFound: { code: 404, message: "no such server" } }, 404);
    expect(await new Nova(session).server("a")).toBeUndefined();
    answer = json({ errors: [{ status: 404, detail: "no such group" }] }, 404);
    expect(await new Magnum(session, "c").group("g")).toBeUndefined();
    answer = { status: 204, body: "" };
    await expect(new Magnum(session, "c").deleteGroup("g")).resolves.toBeUndefined();
  });

  test("Keystone's 404 at a second login is not the server's", async () => {
    await session.urlOf("Nova");
    answer = json({}, 401);
    loginAnswer = json({ error: { code: 404, message: "no such credential" } }, 404);
    await expect(new Nova(session).server("a")).rejects.toThrow(/Keystone answered 404/);
  });
});

describe("a MicroK8s that kubestead installed", () => {
  let hosts: FolderHosts;
  beforeEach(() => (hosts = new FolderHosts()));
  afterEach(() => hosts.remove());

  async function isBlank(kubectl: string, files = {}) {
    hosts.write("m1", {
      "/bin/snap": "echo; echo microk8s v1 1 1.34/stable",
      "/bin/microk8s": kubectl,
      "/var/lib/kubestead/membership": "v1 joined m1 id",
      ...files,
    });
    return microk8s.isBlank(parseInstallation(await hosts.run("m1", "reading", MICROK8S_FACTS)));
  }
  const neverReady = { "/var/lib/kubestead/never-ready": "" };

  test("is blank if it says so", async () => {
    expect(await isBlank('[[ $* != *nodes* ]] || echo "node/m1"')).toBe(true);
    expect(await isBlank("echo one")).toBe(false);
  });

  test.each(["exit 1", "[[ $* = *nodes* ]] && echo node/m1", "[[ $* = *pods* ]]"])(
    "is not blank if a query fails: %s",
    async (kubectl) => expect(await isBlank(kubectl)).toBe(false),
  );

  test("is blank without an answer only if it has never been ready, nor run a pod", async () => {
    expect(await isBlank("exit 1", neverReady)).toBe(true);
    expect(await isBlank("exit 1", { "/var/log/pods/default_web/0.log": "" })).toBe(false);
  });

  test("is not taken for absent while snapd is down", async () => {
    const files = { "/bin/snap": "exit 1", "/var/snap/microk8s/current/args": "" };
    await expect(isBlank("true", files)).rejects.toThrow(/Is snapd running/);
  });
});
