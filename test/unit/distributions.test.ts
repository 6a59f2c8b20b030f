import { parse } from "yaml";
import { k3sFiles } from "../../model/distributions/k3s";
import { contradictedFlags, missingFlags, runningFlags } from "../../model/distributions/k3s-flags";
import { PRINT_SNAP_UPDATE } from "../../model/distributions/snap";
import { planLayout } from "../../model/layout/layout";
import { parseUpdates } from "../../model/patching/updates";
import { Host } from "../../clients/ssh/host";
import { survey } from "../../operations/machines/survey";
import { FolderHosts, machineAt } from "../support/folder-hosts";
import { problemsOf } from "../support/settings";

const stackFile = (cluster: object, address = "192.168.1.11") => ({
  name: "home",
  ...cluster,
  hosts: { nodes: [{ name: "s1", address, role: "both" }] },
});
const k3s = (settings = {}) => ({ k3s: { version: "v1.36.2+k3s1", ...settings } });

describe("k3s's flags", () => {
  const flagsOf = (settings: object, controlPlane = true) =>
    parse(Object.values(k3sFiles({ sources: { registries: {} }, k3s: settings }, controlPlane, "n"))[0]);

  test.each(["tls-san", "tls-san+"])("the endpoint joins the user's %s, under that one key", (key) => {
    const settings = { endpoint: "api.example", virtualIp: "10.0.0.9", server: { [key]: ["own.example"] } };
    expect(flagsOf(settings)).toEqual({ [key]: ["own.example", "api.example", "10.0.0.9"] });
  });

  test("a pool's replace or add to the role's, and a node's come last", () => {
    const settings = {
      agent: { "kubelet-arg": ["a=1"], snapshotter: "overlayfs", "node-label+": ["x=1"] },
      pools: { big: { "kubelet-arg+": ["b=2"], snapshotter: "native" }, other: { debug: true } },
      nodes: { n: { snapshotter: "stargz", "node-label": ["y=2"] }, other: { debug: true } },
      poolOf: { n: "big" },
    };
    expect(flagsOf(settings, false)).toEqual({
      "kubelet-arg": ["a=1", "b=2"],
      snapshotter: "stargz",
      "node-label": ["y=2"],
    });
  });

  test("those of a running server are compared by their meaning", () => {
    const words =
      "server --secrets-encryption --cluster-cidr 10.50.0.0/16 --disable traefik,servicelb --flannel-backend vxlan";
    const running = runningFlags({
      metadata: { annotations: { "k3s.io/node-args": JSON.stringify(words.split(" ")) } },
    });
    expect(missingFlags(running, {})).toEqual([
      "cluster-cidr: 10.50.0.0/16",
      "secrets-encryption: true",
      "disable: [traefik, servicelb]",
    ]);
    const same = { "cluster-cidr": "10.50.0.0/16", "secrets-encryption": true, disable: ["servicelb", "traefik"] };
    expect([missingFlags(running, same), contradictedFlags(running, same), contradictedFlags(running, {})]).toEqual([
      [],
      [],
      [],
    ]);
    expect(contradictedFlags(running, { "service-cidr": "10.51.0.0/16" })).toEqual(["service-cidr: 10.43.0.0/16"]);
  });

  test.each([
    [{ nodes: { s2: {} } }, 'k3s.nodes.s2: there is no node "s2". Did you mean "s1"?'],
    [{ pools: { big: {} } }, 'k3s.pools.big: there is no pool "big"'],
    [{ nodes: { s1: { "cluster-cidr": "10.1.0.0/16" } } }, "all servers must agree"],
    [{ virtualIp: "192.168.1.11" }, "is the address of s1"],
    [{ routerId: 7 }, "goes with virtualIp"],
  ])("%j is refused", (settings, problem) => expect(problemsOf(stackFile(k3s(settings))).join()).toContain(problem));
});

test.each([
  [k3s(), "10.42.0.11", "lies in k3s's pod range, 10.42.0.0/16"],
  [k3s({ server: { "service-cidr": "10.9.0.0/16,fd00::/112" } }), "10.9.0.1", "lies in k3s's Service range"],
  [k3s({ server: { "cluster-cidr": "10.50.0.0/16" } }), "10.42.0.11", ""],
  [{ microk8s: { channel: "1.36/stable" } }, "10.1.2.3", "lies in MicroK8s's default pod range"],
])("with %j, a node at %s gets the warning %j", (cluster, address, warning) => {
  const found = planLayout(stackFile(cluster, address)).warnings.filter(({ path }) => path.includes("address"));
  expect(found.map(({ message }) => message)).toEqual(warning ? [expect.stringContaining(warning)] : []);
});

describe("on a host", () => {
  let hosts: FolderHosts;
  beforeEach(() => (hosts = new FolderHosts()));
  afterEach(() => hosts.remove());

  test("a missing memory cgroup is found before anything is installed", async () => {
    hosts.write("pi", { "/etc/machine-id": "id", "/bin/hostname": "echo 10.0.0.1", "/bin/apt-get": "" });
    jest.spyOn(Host.prototype, "connect").mockResolvedValue({ hostKey: "key" });
    jest
      .mocked(Host.prototype.run)
      .mockImplementation((doing, { text }) =>
        hosts.run("pi", doing, { text: text.replaceAll("/sys/", hosts.path("pi", "sys/")) }),
      );
    const check = () => survey({ hosts: { pi: machineAt("pi", "10.0.0.1") }, distribution: "k3s" });
    hosts.write("pi", { "/sys/fs/cgroup/cgroup.controllers": "cpuset cpu io pids" });
    await expect(check()).rejects.toThrow(/no host was changed[^]*cmdline.txt/);
    hosts.write("pi", { "/sys/fs/cgroup/cgroup.controllers": "cpuset cpu io memory pids" });
    expect(await check()).toHaveProperty("pi");
  });

  test.each([
    ["v1.35.2  2026-05-01 (8600) 180MB classic", [{ name: "microk8s", from: "v1.35.1-8500", to: "v1.35.2-8600" }]],
    ["v1.35.1  2026-04-01 (8500) 180MB classic", []],
    ["^", []],
  ])("a channel with %j has these updates of a held snap", async (newest, updates) => {
    const info = `tracking:     1.35/stable
channels:
  1.36/stable:  v1.36.0  2026-05-01 (8700) 180MB classic
  1.35/stable:  ${newest}
installed:      v1.35.1             (8500) 180MB classic,held`;
    hosts.write("m", { "/bin/snap": `echo '${info}'` });
    expect(parseUpdates(await hosts.run("m", "asking", PRINT_SNAP_UPDATE)).packages).toEqual(updates);
  });
});
