import * as pulumi from "@pulumi/pulumi";
import { Cloud } from "../../components/openstack/cloud";
import { ServerGroup } from "../../components/openstack/server-group";
import { brokenHolds } from "../../model/guard";
import { planLayout } from "../../model/layout/layout";
import { resolveCredentials } from "../../model/openstack/credentials";
import { controlPlaneRules, nodeRules } from "../../model/openstack/firewall";
import { sharedVolumeZone, volumeZoneFor, zoneNames } from "../../model/openstack/zones";
import { cloudProviderObjects } from "../../model/render/cloud-controller";
import { onOpenStack, problemsOf } from "../support/settings";

describe("credentials", () => {
  const auth = { auth_url: "https://id.example:5000/", username: "me", project_name: "work" };
  const clouds = { clouds: { site: { auth, region_name: "one", cacert: "/ca.pem" } } };

  test("come from clouds.yaml, completed by secure.yaml", () => {
    const secure = { clouds: { site: { auth: { password: 1234 } } } };
    expect(resolveCredentials({ name: "site" }, { clouds, secure }, { OS_USERNAME: "other" })).toMatchObject({
      authUrl: "https://id.example:5000/v3",
      region: "one",
      caFile: "/ca.pem",
      verify: true,
      auth: {
        identity: { password: { user: { name: "me", password: "1234" } } },
        scope: { project: { name: "work" } },
      },
    });
  });

  test("take no scope with an application credential", () => {
    const variables = {
      OS_AUTH_URL: "https://id.example/v3",
      OS_REGION_NAME: "two",
      OS_PROJECT_NAME: "work",
      OS_APPLICATION_CREDENTIAL_ID: "abc",
      OS_APPLICATION_CREDENTIAL_SECRET: "s",
    };
    const { auth, region } = resolveCredentials({}, {}, variables);
    expect([region, Object.keys(auth)]).toEqual(["two", ["identity"]]);
  });

  test.each([
    [{ name: "typo" }, 'no cloud "typo" in clouds.yaml. It has site.'],
    [{ name: "site" }, 'no password. Add it to "site"'],
    [{}, "no auth_url. Name a cloud"],
  ])("say what is missing for %j", (selector, message) => {
    expect(() => resolveCredentials(selector, { clouds }, {})).toThrow(message);
  });
});

describe("the layout on Nova", () => {
  test("spreads a pool over its zones, behind Octavia", () => {
    const layout = planLayout(onOpenStack({ pools: { control: { zones: ["a", "b"] } } }));
    expect(layout.nodes.slice(0, 3).map(({ zone }) => zone)).toEqual(["a", "b", "a"]);
    expect(layout).toMatchObject({ endpointKind: "octavia", endpoint: { host: "10.10.10.10" }, mtu: { pod: 1350 } });
  });

  test.each([
    [{ openstack: { allowFrom: [] } }, "openstack.allowFrom: is required"],
    [{ openstack: { network: { existing: "theirs" } } }, "openstack.network.mtu: is read from an existing network"],
    [{ pools: { worker: { cpus: 4 } } }, "pools.worker.cpus: applies to libvirt only"],
    [{ pools: { worker: { addresses: "10.10.10.3-10.10.10.5" } } }, "where Neutron picks addresses"],
    [{ openstack: { cloudController: { credentialId: "x" } } }, "give both credentialId and credentialSecret"],
  ])("refuses %j", (changes, problem) => expect(problemsOf(onOpenStack(changes)).join("\n")).toContain(problem));

  test("opens SSH to the bastion alone, and etcd to control planes alone", () => {
    const layout = planLayout(onOpenStack({ openstack: { bastion: { flavor: "small" } } }));
    const rules = [...nodeRules(layout.config, layout), ...controlPlaneRules(layout, 6443)];
    expect(rules.map(({ protocol, port, from }) => `${protocol} ${port ?? "-"} ${from}`)).toEqual([
      ...["tcp 22 10.10.10.9/32", "icmp - group", "tcp 10250 group", "udp 8472 group"],
      ...["tcp 6443 10.10.10.0/24", "tcp 2379 group"],
    ]);
  });
});

test.each([
  [{}, {}, ["10.10.10.0/24"]],
  [{ loadBalancerProvider: "ovn", allowFrom: ["192.0.2.0/24"] }, {}, ["10.10.10.0/24", "192.0.2.0/24"]],
  [{ loadBalancerProvider: "ovn" }, { clients: ["0.0.0.0/0"] }, ["10.10.10.0/24", "0.0.0.0/0"]],
  [{}, { loadBalancers: false }, []],
])("with %j and the cloud controller's %j, node ports are open to %j", (openstack, cloudController, networks) => {
  const layout = planLayout(onOpenStack({ openstack: { ...openstack, cloudController } }));
  const rules = nodeRules(layout.config, layout).filter(({ port, protocol }) => port === 30000 && protocol === "tcp");
  expect(rules.map(({ from }) => from)).toEqual(networks);
});

test("where Cinder has one zone for all of Nova's, volumes are left to it and claims are sent there", () => {
  const [one, each] = [["nova"], ["a", "b"]].map((volume) => ({ compute: ["a", "b"], volume }));
  expect([volumeZoneFor("a", one), volumeZoneFor("a", each), sharedVolumeZone(each)]).toEqual([
    undefined,
    "a",
    undefined,
  ]);
  const objects = cloudProviderObjects(
    { name: "c", version: "1.37.3" },
    { cinder: true },
    { volumeZone: sharedVolumeZone(one) },
  );
  expect(objects[0].stringData["cloud.conf"]).toContain("[BlockStorage]\nignore-volume-az = true");
  expect(objects.at(-1).parameters).toEqual({ availability: "nova" });
});

test("claims are not sent to a disabled zone of Cinder's", () => {
  const volume = zoneNames([
    { zoneName: "legacy", zoneState: { available: false } },
    { zoneName: "nova", zoneState: { available: true } },
  ]);
  expect(sharedVolumeZone({ compute: ["a"], volume })).toBe("nova");
  expect(volumeZoneFor("legacy", { compute: ["legacy"], volume })).toBe("legacy");
});

test("a held value may rise only if it says so", () => {
  const holds = (disk: number, zone: string) => ({
    disk: { value: disk, reason: "data would be lost", mayRise: true },
    zone: { value: zone, reason: "it would be replaced" },
  });
  expect(brokenHolds(holds(20, "a"), holds(30, "a"))).toEqual([]);
  expect(brokenHolds(holds(20, "a"), holds(10, "b"))).toEqual([
    "disk cannot change from 20 to 10: data would be lost.",
    'zone cannot change from "a" to "b": it would be replaced.',
  ]);
});

test("the first five members of a server group each wait for the one before, and the rest for none", async () => {
  await pulumi.runtime.setMocks({ newResource: ({ name }) => ({ id: name, state: {} }), call: () => ({}) });
  const group = new ServerGroup("pool", { cloud: new Cloud("cloud") });
  const members = [];
  const waits = [];
  for (let index = 0; index < 7; index++) {
    const member = group.place((dependsOn) => {
      waits.push(dependsOn.map((each) => members.indexOf(each)));
      return new pulumi.CustomResource("test:index:Server", `${index}`, {}, { dependsOn });
    });
    members.push(member);
  }
  expect(waits).toEqual([[], [0], [1], [2], [3], [], []]);
  await new Promise((resolve) => pulumi.all([group.groupId, ...members.map(({ id }) => id)]).apply(resolve));
});
