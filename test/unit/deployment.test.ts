// What the commands take from a stack's state, and what `status` makes of it.
import * as fs from "node:fs";
import { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { runPulumi } from "../../clients/pulumi";
import { UnreachableError } from "../../clients/ssh/errors";
import { Host } from "../../clients/ssh/host";
import { doctor } from "../../cli/doctor";
import { status } from "../../cli/status";
import { sourcesSchema } from "../../model/config/sources";
import { chooseDeployment, readDeployments, SIGNATURE } from "../../model/deployment";
import { UserError } from "../../model/errors";
import { machineAt } from "../support/folder-hosts";

jest.mock("../../clients/pulumi");
afterEach(() => jest.restoreAllMocks());

const settingsWith = (kubernetes: string) => ({
  sources: { ...sourcesSchema.parse({}), kubernetes: `https://${kubernetes}` },
});
const endpoint = { host: "api.test", port: 6443 };
const secret = (value: unknown) => ({ [SIGNATURE]: "secret", plaintext: JSON.stringify(value) });
const resource = (kind: string, parent: string, inputs: object, outputs = inputs) => ({
  type: `pulumi-nodejs:dynamic/kubestead:${kind}`,
  parent,
  inputs,
  outputs,
});

/** Every cluster has a node named cp1. */
function clusterNamed(name: string, address: string) {
  const { trust, ...machine } = machineAt("cp1", address);
  const cluster = { id: `project/stack/${name}`, controlPlanes: {}, apiTimeoutSeconds: 900 };
  const init = {
    cluster,
    spec: { name, kubeadm: {}, endpoint },
    hostSettings: settingsWith("new"),
    backupFolder: "/new",
  };
  const survey = { owner: cluster.id, hosts: { cp1: { ...machine, controlPlane: true } }, trust: { cp1: trust } };
  return [
    resource("Preflight", name, survey),
    resource("ClusterInit", name, init, { ...init, hostSettings: settingsWith("old"), backupFolder: "/old" }),
    resource("Member", "a node", { machine, marks: { labels: { name } }, packed: secret(JSON.stringify({ cluster })) }),
  ];
}
const exported = (resources: object[]) => JSON.stringify({ deployment: { resources } });
const read = (resources: object[], name?: string) => chooseDeployment(readDeployments(exported(resources)), name);

describe("the state", () => {
  test("gives the folder and sources of the last run, although no update stored them", () => {
    const { kubeadm, patchSource, cluster } = read(clusterNamed("a", "10.0.0.1"));
    expect([kubeadm.backupFolder, kubeadm.nodes[0].settings.sources.kubernetes]).toEqual(["/new", "https://new"]);
    expect([patchSource.sources.kubernetes, cluster.apiTimeoutSeconds]).toEqual(["https://new", 900]);
  });

  test("gives the timers' folder, and the last good settings after a roll that failed", () => {
    const good = { spec: { version: "1.33.0", endpoint }, hostSettings: settingsWith("good") };
    const failed = { drift: "its last change did not finish", packed: secret(JSON.stringify(good)) };
    const { kubeadm } = read([
      ...clusterNamed("a", "10.0.0.1"),
      resource("Rollout", "a", { spec: { version: "1.34.0" }, hostSettings: settingsWith("bad") }, failed),
      resource("BackupSchedule", "a", { backup: { folder: "/timers" } }),
    ]);
    expect([kubeadm.spec.version, kubeadm.nodes[0].settings.sources.kubernetes]).toEqual(["1.33.0", "https://good"]);
    expect(kubeadm.backupFolder).toBe("/timers");
  });

  test("of two clusters needs a name, and mixes nothing of theirs", () => {
    const a = clusterNamed("a", "10.0.0.1");
    const b = clusterNamed("b", "10.0.0.2");
    const mixed = [a[0], b[0], b[1], a[1], a[2], b[2]];
    expect(() => read(mixed)).toThrow("several clusters. Give --cluster with one of: a, b.");
    expect(() => read(mixed, "c")).toThrow('no cluster "c"');
    expect(read(mixed, "a")).toMatchObject({
      cluster: { id: "project/stack/a", controlPlanes: { cp1: { address: "10.0.0.1" } } },
      kubeadm: { spec: { name: "a" }, nodes: [{ marks: { labels: { name: "a" } } }] },
    });
    expect(read(mixed, "b").machines[0].address).toBe("10.0.0.2");
  });
});

describe("commands", () => {
  let printed: string;
  beforeEach(() => {
    printed = "";
    jest.spyOn(console, "log").mockImplementation((line) => (printed += line));
  });

  function statusWith(run: (doing: string) => string) {
    jest.mocked(runPulumi).mockResolvedValue(exported(clusterNamed("a", "10.0.0.1")));
    const ready = { metadata: { name: "cp1" }, spec: {}, status: { conditions: [{ type: "Ready", status: "True" }] } };
    const api = {
      list: async (path: string) => (path.endsWith("nodes") ? [ready] : []),
      call: async () => ({ kubeletconfig: {} }),
      find: async () => undefined,
    };
    const link = { access: { kubeconfig: {} }, api };
    jest.spyOn(ClusterLink, "to").mockReturnValue(link as never);
    jest.spyOn(Host.prototype, "run").mockImplementation(async (doing) => run(doing));
    return status({ stack: "none" });
  }

  test("status passes when all answers", async () => {
    await statusWith(() => "");
    expect(printed).toMatch(/cp1 +10.0.0.1 +Ready +- +0 +- +-/);
    expect(printed).toMatch(/Secrets are stored unencrypted[^]*No backups are scheduled/);
  });

  test("status fails and names, once, a host that cannot be reached", async () => {
    const outcome = statusWith(() => {
      throw new UnreachableError("cp1: cannot reach it");
    });
    await expect(outcome).rejects.toThrow(/^Not all could be asked:\n {2}- cp1: cannot reach it$/);
    expect(printed).toMatch(/Ready +- +\? +\? +\?/);
  });

  test("status fails when only the certificates cannot be read", async () => {
    const outcome = statusWith((doing) => {
      if (doing.includes("certificates")) throw new UserError("cp1: reading its certificates failed");
      return "";
    });
    await expect(outcome).rejects.toThrow("reading its certificates failed");
  });

  test("doctor logs in to no host while the stored host keys cannot be read", async () => {
    jest.mocked(runPulumi).mockImplementation(async ([command]) => {
      if (command === "stack") throw new UserError("incorrect passphrase");
      return "v3.200.0";
    });
    const connect = jest.spyOn(Host.prototype, "connect").mockRejectedValue(new UserError("contacted"));
    await expect(doctor("Pulumi.dev.yaml", {})).rejects.toThrow("checks failed");
    expect(printed).toContain("FIX   the stack's state: incorrect passphrase");
    expect(connect).not.toHaveBeenCalled();
  });
});

test.each(["first-release", "day-two-release", "cf2c6d6-three-control-planes", "cf2c6d6-adopted", "cf2c6d6-k3s"])(
  "the state of %s gives its cluster, host keys and settings",
  (fixture) => {
    const state = fs.readFileSync(`test/fixtures/${fixture}/state.json`, "utf8");
    const { name, cluster, machines, kubeadm, patchSource } = chooseDeployment(readDeployments(state));
    expect(cluster.id.split("/").at(-1)).toBe(name);
    expect(machines[0].trust.hostKey).toMatch(/^ssh-/);
    expect(kubeadm?.nodes[0].settings.version).toBe(kubeadm?.spec.version);
    expect([kubeadm === undefined, cluster.authority !== undefined]).toEqual(Array(2).fill(fixture.endsWith("k3s")));
    expect(patchSource.sources).toBeDefined();
  },
);

test.each([
  [{}, undefined],
  [{ virtualIp: "10.0.0.9" }, "https://10.0.0.9:6443"],
  [{ virtualIp: "10.0.0.9", endpoint: "k3s.test", server: { "https-listen-port": 7443 } }, "https://k3s.test:7443"],
  [{ virtualIp: "10.0.0.9", publicAddress: "2001:db8::9" }, "https://[2001:db8::9]:6443"],
])("a login for k3s with %j goes to %s", (k3s, url) => {
  const [survey, { inputs }] = clusterNamed("a", "10.0.0.1");
  expect(read([survey, resource("DistributionCluster", "a", { ...inputs, spec: { k3s } })]).endpoint).toBe(url);
});

test("a login for kubeadm goes to its endpoint", () =>
  expect(read(clusterNamed("a", "10.0.0.1")).endpoint).toBe("https://api.test:6443"));
