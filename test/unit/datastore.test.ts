import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { readBackup, verifyBackup } from "../../clients/archive/backup-file";
import { KubernetesApi } from "../../clients/kubernetes/api";
import type { ClusterLink } from "../../clients/kubernetes/cluster-link";
import { Host } from "../../clients/ssh/host";
import { scheduleScript } from "../../model/scripts/backup";
import { datastoreOf } from "../../operations/datastore";
import {
  etcdMembers,
  refuseUnlessRemovable,
  removeEtcdMember,
  stackedMembers,
  whyEtcdIsUnhealthy,
} from "../../operations/datastore/etcd-members";
import { backupSchedule } from "../../providers/backup-schedule";
import { pkiFiles } from "../support/authority";
import { FolderHosts, machineAt } from "../support/folder-hosts";

const cp1 = machineAt("cp1", "10.0.0.1");
let hosts: FolderHosts;
let log: jest.SpyInstance;

beforeEach(() => {
  hosts = new FolderHosts();
  log = jest.spyOn(console, "log").mockImplementation(() => undefined);
});
afterEach(() => hosts.remove());

function linkTo(access: object, nodes: object[] = []) {
  const server = { machine: cp1, host: Host.of(cp1) };
  return {
    access: { controlPlanes: { cp1 }, ...access },
    api: new KubernetesApi(async () => ({ status: 200, body: JSON.stringify({ items: nodes }) })),
    retrySeconds: 0,
    server: async () => server,
    ask: (question) => question(server),
  } as unknown as ClusterLink;
}

const node = (number: number, { ready = true, conditions = [], ...metadata } = {}) => ({
  metadata: { name: `cp${number}`, labels: { "node-role.kubernetes.io/control-plane": "" }, ...metadata },
  status: {
    addresses: [{ address: `10.0.0.${number}` }],
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }, ...conditions],
  },
});
const fileOf = (saved: string) => saved.replace("cp1:", "");
const contentsOf = (saved: string) => execFileSync("tar", ["-tzf", fileOf(saved)], { encoding: "utf8" });

describe("kubeadm with an etcd of the user's own", () => {
  const data = Buffer.from("the data");
  let answers: Record<string, string>;
  let asked: string[];
  let url: string;
  const gateway = createServer(async (request, response) => {
    await text(request);
    asked.push(request.url);
    const answer = answers[request.url];
    response.writeHead(answer === undefined ? 503 : 200).end(answer);
  });
  beforeAll(() => new Promise<void>((resolve) => gateway.listen(0, "127.0.0.1", resolve)));
  afterAll(() => new Promise((resolve) => gateway.close(resolve)));

  beforeEach(() => {
    url = `http://127.0.0.1:${(gateway.address() as AddressInfo).port}`;
    const members = [1, 8, 9].map((number) => ({
      ID: `${number}`,
      name: `etcd${number}`,
      peerURLs: [`https://10.0.0.${number}:2380`],
      clientURLs: [`${url}/${number}`],
    }));
    const blobs = [data, createHash("sha256").update(data).digest()];
    asked = [];
    answers = {
      "/8/v3/cluster/member/list": JSON.stringify({ members }),
      "/8/v3/maintenance/snapshot": blobs.map((blob) => `{"result":{"blob":"${blob.toString("base64")}"}}\n`).join(""),
      "/1/health": "{}",
      "/8/health": "{}",
    };
    hosts.write("cp1", {
      "/etc/kubernetes/manifests/kube-apiserver.yaml": `    - --etcd-servers=${url}/9,${url}/8\n    image: k/kube-apiserver:v1.34.3\n`,
      "/etc/kubernetes/pki/ca.crt": "certificate",
      "/etc/kubernetes/pki/ca.key": "key",
      "/etc/kubernetes/pki/sa.key": "key",
      "/var/lib/kubestead/membership": "v1 joined cp1 id",
    });
  });

  test("is asked at the API server's endpoints, past one that is down", async () => {
    const link = linkTo({});
    expect((await etcdMembers(link)).map(({ name, healthy }) => [name, healthy])).toEqual([
      ["cp1", true],
      ["etcd8", true],
      ["etcd9", false],
    ]);
    expect(await whyEtcdIsUnhealthy(link)).toMatch(/not healthy on etcd9/);
    expect(await stackedMembers(link)).toEqual([]);
  });

  test.each([undefined, "<html>Maintenance</html>", "{}"])(
    "is not taken to be well on the answer %s",
    async (answer) => {
      answers["/8/v3/cluster/member/list"] = answer;
      await expect(whyEtcdIsUnhealthy(linkTo({}))).rejects.toThrow(/does not answer|not a list/);
    },
  );

  test("keeps its members, while a control plane that holds none may go", async () => {
    await expect(removeEtcdMember(linkTo({}), cp1)).rejects.toThrow(/does not run the etcd member cp1/);
    await removeEtcdMember(linkTo({}), machineAt("cp2", "10.0.0.2"));
    expect(asked.filter((path) => path.includes("remove"))).toEqual([]);
  });

  test("is backed up", async () => {
    hosts.write("cp1", await pkiFiles(...["ca.crt", "ca.key", "sa.key"].map((name) => `/etc/kubernetes/pki/${name}`)));
    const saved = await datastoreOf(linkTo({})).snapshot("before-1.35.0");
    expect(await verifyBackup(readBackup(fileOf(saved)))).toMatchObject({ etcd: "external", kubernetes: "1.34.3" });
  });

  test("leaves nothing of a snapshot that was cut off, or of a backup that was killed", async () => {
    answers["/8/v3/maintenance/snapshot"] = answers["/8/v3/maintenance/snapshot"].split("\n")[0];
    hosts.write("cp1", { "/var/backups/kubestead/.partial-old/ca.key": "key" });
    fs.utimesSync(hosts.path("cp1", "/var/backups/kubestead/.partial-old"), 0, 0);
    await expect(datastoreOf(linkTo({})).snapshot("manual")).rejects.toThrow(/no complete snapshot/);
    expect(fs.readdirSync(hosts.path("cp1", "/var/backups/kubestead"))).toEqual([]);
  });
});

describe("k3s", () => {
  const SERVER = "/var/lib/rancher/k3s/server";
  const annotations = { "etcd.k3s.cattle.io/node-name": "name" };
  const k3s = (nodes: object[]) => linkTo({ distribution: "k3s" }, nodes);
  beforeEach(() => hosts.write("cp1", { [`${SERVER}/token`]: "token" }));

  test("has the members that its Nodes name, and a Ready node's member can be unhealthy", async () => {
    const conditions = [{ type: "EtcdIsVoter", status: "False", reason: "Unhealthy" }];
    const link = k3s([
      node(1, { annotations }),
      node(2, { annotations, conditions }),
      node(3, { annotations }),
      node(4),
    ]);
    const members = await etcdMembers(link);
    expect(members.map(({ healthy }) => healthy)).toEqual([true, false, true]);
    expect(() => refuseUnlessRemovable(members, cp1)).toThrow(/1 of 2 members/);
  });

  test("with etcd, cannot tell if no Node names a member, and saves a snapshot with the token", async () => {
    hosts.write("cp1", { [`${SERVER}/db/etcd/member/wal`]: "", "/bin/k3s": 'echo data >"$4/on-demand-1"' });
    await expect(etcdMembers(k3s([node(1)]))).rejects.toThrow(/no Node says/);
    expect(contentsOf(await datastoreOf(k3s([])).snapshot("before-v1.35.0+k3s1"))).toMatch(/on-demand-1\ntoken/);
    hosts.write("cp1", { "/bin/k3s": "true" });
    await expect(datastoreOf(k3s([])).snapshot("again")).rejects.toThrow(/wrote no snapshot/);
  });

  test("with SQLite, has no quorum, and is copied with its log", async () => {
    hosts.write("cp1", { [`${SERVER}/db/state.db`]: "db", [`${SERVER}/db/state.db-wal`]: "log" });
    expect(await etcdMembers(k3s([node(1)]))).toEqual([]);
    expect(contentsOf(await datastoreOf(k3s([])).snapshot("manual"))).toBe("state.db\nstate.db-wal\ntoken\n");
  });

  test("with an external database, says that the backup lacks it", async () => {
    hosts.write("cp1", { "/etc/rancher/k3s/config.yaml.d/50.yaml": "datastore-endpoint: postgres://db" });
    expect(await etcdMembers(k3s([node(1)]))).toEqual([]);
    await datastoreOf(k3s([])).snapshot("manual");
    expect(log).toHaveBeenCalledWith(expect.stringMatching(/^warning: cp1: .* external database/));
  });
});

describe("MicroK8s", () => {
  function microk8s(status: string, nodes: object[]) {
    hosts.write("cp1", { "/bin/microk8s": `echo '${status}'` });
    return linkTo({ distribution: "microk8s" }, nodes);
  }
  const voting = (voters: string) => `microk8s is running\n  datastore master nodes: ${voters}`;

  test("counts dqlite's voters, also one that has no Node", async () => {
    const link = microk8s(voting("10.0.0.1:19001 10.0.0.2:19001 10.0.0.7:19001"), [node(1), node(2), node(3)]);
    expect((await etcdMembers(link)).map(({ name }) => name)).toEqual(["cp1", "cp2", ""]);
    expect(await whyEtcdIsUnhealthy(link)).toMatch(/not healthy on 10.0.0.7/);
  });

  test("does not let a lone voter go, even beside a second control plane", async () => {
    const refusal = async (nodes) =>
      refuseUnlessRemovable(await etcdMembers(microk8s(voting("127.0.0.1:19001"), nodes)), cp1);
    await expect(refusal([node(1)])).rejects.toThrow(/last member/);
    await expect(refusal([node(1), node(2)])).rejects.toThrow(/Add a third control plane/);
  });

  test.each(["", "microk8s is not running.", voting("none")])("cannot tell from %j", async (status) => {
    await expect(etcdMembers(microk8s(status, [node(1)]))).rejects.toThrow(/MicroK8s/);
  });

  test("is backed up by dbctl, under a name without the channel's slash", async () => {
    hosts.write("cp1", {
      "/bin/microk8s": 'echo data >"$4.tar.gz"',
      "/var/snap/microk8s/current/var/lock/ha-cluster": "",
      "/var/snap/microk8s/current/certs/ca.key": "key",
    });
    const saved = await datastoreOf(linkTo({ distribution: "microk8s" })).snapshot("before-1.35/stable");
    expect(saved).toMatch(/Z-before-1.35-stable.tar.gz$/);
    expect(contentsOf(saved)).toBe("certs/\ncerts/ca.key\ndqlite.tar.gz\n");
  });
});

test("with only a kubeconfig, the control planes stand for the members, and no backup is claimed", async () => {
  const link = linkTo({ kubeconfig: {} }, [node(1), node(2, { ready: false }), node(3, { labels: {} })]);
  expect(await etcdMembers(link)).toHaveLength(2);
  expect(await whyEtcdIsUnhealthy(link)).toMatch(/not healthy on cp2/);
  await expect(datastoreOf(link).snapshot("manual")).rejects.toThrow(/No backup/);
});

describe("the backups' timers", () => {
  const inputs = {
    cluster: { id: "id", controlPlanes: { cp1 } },
    backup: { schedule: "daily", keep: 7, folder: "/b" },
  };

  test("are written again where an earlier release's would skip an external etcd", () => {
    expect(backupSchedule.compared({ ...inputs, revision: 2 })).not.toEqual(backupSchedule.compared(inputs));
    expect(scheduleScript(inputs.backup).text).toMatch(/ConditionPathExists=\S+kube-apiserver.yaml/);
  });

  test("are not taken to run on a host that does not answer, and a backup that failed is named", async () => {
    hosts.write("cp1", { "/bin/systemctl": '[ "$1" = is-failed ] || echo active' });
    expect(await backupSchedule.read(inputs)).toStrictEqual({ drift: undefined });
    expect(log).toHaveBeenCalledWith(expect.stringContaining("last scheduled backup failed"));
    jest.mocked(Host.prototype.run).mockRejectedValue(new Error("it is off"));
    expect(await backupSchedule.read(inputs)).toStrictEqual({});
    expect(log).toHaveBeenCalledWith("unchecked: cp1: it is off");
  });
});
