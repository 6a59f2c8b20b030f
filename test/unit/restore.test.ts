// A restore whose scripts for keeping and staging data run in a real bash. kubeadm and the API are stood in for.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { writeBackup } from "../../clients/archive/backup-file";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { withScratchFolder } from "../../clients/scratch";
import { Host } from "../../clients/ssh/host";
import { UserError } from "../../model/errors";
import { enterNode, managedCluster } from "../../operations/cluster/entry";
import { nodeState, resetNode } from "../../operations/distributions/kubeadm/node-state";
import { restore } from "../../operations/distributions/kubeadm/restore";
import { FolderHosts, machineAt } from "../support/folder-hosts";
import { planOf } from "../support/settings";

jest.mock("../../operations/cluster/entry");
jest.mock("../../operations/distributions/kubeadm/node-state");
jest.mock("../../operations/cluster/mark");

const CA = "/etc/kubernetes/pki/ca.crt";
const DATA = "/var/lib/etcd/member/db";
const STAGE = "/var/lib/kubestead/restore";
const marks = { labels: {}, taints: [] };
const { hostSettings: settings } = planOf();
const nodes = [
  { machine: machineAt("cp1", "10.0.0.1"), controlPlane: true, marks, settings },
  { machine: machineAt("w1", "10.0.0.2"), controlPlane: false, marks, settings },
];
let hosts: FolderHosts;
let log: string;
let failsAt: string | undefined;
let workerOwner: string | undefined;
let outages: Record<string, string | null>;
let linkTo: jest.SpyInstance;

beforeEach(() => {
  jest.clearAllMocks();
  hosts = new FolderHosts();
  log = "";
  failsAt = undefined;
  workerOwner = "ours";
  outages = {};
  hosts.write("cp1", { [CA]: "current", [DATA]: "first" });
  hosts.write("w1", { [CA]: "current" });
  jest.spyOn(console, "log").mockImplementation((line) => (log += `${line}\n`));
  jest
    .spyOn(Host.prototype, "feed")
    .mockImplementation(async () => hosts.write("cp1", { [`${STAGE}/pki/ca.key`]: "k" }));
  jest.spyOn(Host.prototype, "run").mockImplementation(async function (doing, script) {
    if (doing === failsAt) throw new UserError(`${doing} failed`);
    return /old data|its CA|unpacked/.test(doing) ? hosts.run(this.name, doing, script) : "";
  });
  jest.mocked(nodeState).mockImplementation(async ({ name }) => {
    const cluster = name === "w1" ? workerOwner : "ours";
    return {
      membership: cluster && { stage: "joined", node: name, cluster },
      hasKubelet: true,
      version: settings.version,
    } as never;
  });
  jest.mocked(resetNode).mockImplementation(async ({ name }) => {
    for (const folder of ["/var/lib/etcd", "/etc/kubernetes"])
      fs.rmSync(hosts.path(name, folder), { recursive: true, force: true });
  });
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  const api = {
    list: async (path: string) =>
      (path === "/api/v1/nodes" ? nodes : []).map(({ machine: { name } }) => ({
        metadata: { name },
        spec: {},
        status,
      })),
    find: async (path: string) => (path.endsWith("outages") ? { data: outages } : undefined),
    patch: async (_path: string, { data }) => Object.assign(outages, data),
    delete: async () => undefined,
  };
  linkTo = jest.spyOn(ClusterLink, "to").mockImplementation((access) => ({ access, api, retrySeconds: 1 }) as never);
});
afterEach(() => hosts.remove());

function run(etcd?: object) {
  const { spec } = planOf();
  const kubeadm = {
    spec: { ...spec, kubeadm: { ...spec.kubeadm, cluster: { etcd } } },
    nodes,
    rules: { timeoutSeconds: 77 },
  };
  const backup = { kubernetes: spec.version, caCertificate: "restored\n" };
  const access = { id: "ours", controlPlanes: {}, apiTimeoutSeconds: 900 };
  return restore(access, kubeadm as never, backup as never, () => undefined);
}
const keptData = () =>
  [...new Set(log.match(/(?<=keeps old data in )[^,]+/g))].map((copy) => fs.readFileSync(`${copy}/member/db`, "utf8"));
const resets = () => jest.mocked(resetNode).mock.calls.map(([{ name }]) => name);

test("each restore keeps a copy of its own, which a retry names again and does not overwrite", async () => {
  await run();
  hosts.write("cp1", { [DATA]: "second" });
  failsAt = "kubeadm init";
  await expect(run()).rejects.toThrow("kubeadm init failed");
  failsAt = undefined;
  log = "";
  await run();
  expect(keptData()).toEqual(["first", "second"]);
});

test("a copy that was cut off is not taken for one", async () => {
  hosts.write("cp1", { "/bin/sync": "exit 1" });
  await expect(run()).rejects.toThrow("keeping its old data failed");
  expect(fs.readdirSync(hosts.path("cp1", "/var/lib/etcd-before-restore"))).toEqual([]);
  expect(resets()).toEqual([]);
});

test("a restore that fails leaves no unpacked keys on the host", async () => {
  failsAt = "restoring the snapshot";
  await expect(run()).rejects.toThrow("restoring the snapshot failed");
  expect(fs.existsSync(hosts.path("cp1", STAGE))).toBe(false);
});

test("the cluster's own worker is joined again, with the stack's patience", async () => {
  await run();
  expect(resets()).toEqual(["cp1", "w1"]);
  expect(enterNode).toHaveBeenCalledTimes(1);
  expect(linkTo).toHaveBeenCalledWith(expect.objectContaining({ apiTimeoutSeconds: 900 }));
  expect(managedCluster).toHaveBeenCalledWith(expect.objectContaining({ apiTimeoutSeconds: 900 }), expect.anything(), {
    timeoutSeconds: 77,
  });
});

test("no outage of the backup's time stays on record", async () => {
  outages = { w1: "v1", gone: "v1" };
  await run();
  expect(outages).toEqual({ w1: null, gone: null });
});

test.each([
  ["by another stack", "theirs"],
  ["by hand, after it was reinstalled", undefined],
  ["by hand, with kubestead's record still on it", "ours"],
])("a worker that was joined to another cluster %s is left alone", async (_, owner) => {
  workerOwner = owner;
  hosts.write("w1", { [CA]: "a stranger's" });
  await run();
  expect(resets()).toEqual(["cp1"]);
  expect(enterNode).not.toHaveBeenCalled();
  expect(log).toMatch(/warning: .*w1: it belongs to another cluster/);
});

test.each([{ external: { endpoints: [] } }, { local: { dataDir: "/data" } }])(
  "an etcd of %j is refused before any host is asked",
  async (etcd) => {
    await expect(run(etcd)).rejects.toThrow("etcdutl snapshot restore");
    expect(nodeState).not.toHaveBeenCalled();
  },
);

describe("on the operator's machine", () => {
  test("a backup's file is private although a readable one was left in its way, and none stays after a failure", async () => {
    hosts.write("local", { "/backup.partial": "" });
    const file = hosts.path("local", "backup");
    async function* archive(breaks: boolean) {
      yield Buffer.from("keys");
      if (breaks) throw new Error("cut");
    }
    await writeBackup(file, archive(false));
    expect(fs.statSync(file).mode & 0o777).toBe(0o600);
    await expect(writeBackup(`${file}2`, archive(true))).rejects.toThrow("cut");
    expect(fs.readdirSync(hosts.path("local", ""))).toEqual(["backup"]);
  });

  test("the scratch folder of a killed process is removed, and that of a running one is not", async () => {
    await withScratchFolder(async (own) => {
      const abandoned = own.replace(`-${process.pid}-`, `-${spawnSync("true").pid}-`);
      fs.mkdirSync(abandoned);
      await withScratchFolder(async () => undefined);
      expect([fs.existsSync(own), fs.existsSync(abandoned)]).toEqual([true, false]);
    });
  });
});
