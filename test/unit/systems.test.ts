import * as fs from "node:fs";
import fc from "fast-check";
import { bundleNeeds } from "../../model/bundle/needs";
import { offlineSchema } from "../../model/config/offline";
import { kubeadmPolicy, mirrorOpenings, openingsOf, packagedPolicy } from "../../model/firewall";
import { offlineProblems } from "../../model/layout/offline";
import { FIND_SYSTEM } from "../../model/os";
import { PUT, sh } from "../../model/scripts/shell";
import { siteServices } from "../../model/scripts/site-services";
import { FolderHosts } from "../support/folder-hosts";
import { planOf, SEEDED } from "../support/settings";

const { spec, kubernetes } = planOf();
const peer = (number: number, controlPlane: boolean) => ({ address: `10.0.0.${number}`, controlPlane });
const nodes = [peer(1, true), peer(2, true), peer(3, false)];
const lines = (openings) => openings.map(({ from, traffic }) => `${from} ${traffic}`);

describe("a firewall", () => {
  test("admits etcd and VRRP between control planes alone", () => {
    const policy = kubeadmPolicy(spec);
    const fromNodes = (...numbers: number[]) =>
      numbers.flatMap((n) => [`10.0.0.${n} 10250/tcp`, `10.0.0.${n} 8472/udp`]);
    expect(lines(openingsOf(nodes[2], nodes, policy))).toEqual(["10.244.0.0/16 pods", ...fromNodes(1, 2)]);
    expect(lines(openingsOf(nodes[0], nodes, policy))).toEqual([
      ...["10.244.0.0/16 pods", ...fromNodes(2, 3), "10.0.0.2 6443/tcp", "10.0.0.3 6443/tcp", "operator 6443/tcp"],
      ...["10.0.0.2 2379/tcp", "10.0.0.2 2380/tcp", "10.0.0.2 vrrp"],
    ]);
  });

  test("gives apiFrom and a load balancer the API, and nothing else", () => {
    const policy = kubeadmPolicy({ ...spec, endpoint: { host: "10.9.0.1", port: 443 } }, ["10.8.0.0/16"]);
    fc.assert(
      fc.property(fc.array(fc.boolean(), { minLength: 1, maxLength: 9 }), (roles) => {
        const all = roles.map((controlPlane, index) => peer(index + 1, controlPlane));
        const outside = lines(openingsOf(all[0], all, policy)).filter((line) => !/^10\.(0|244)\./.test(line));
        expect(outside).toEqual(roles[0] ? ["10.8.0.0/16 6443/tcp", "10.9.0.1 6443/tcp"] : []);
      }),
      SEEDED,
    );
  });

  test("follows k3s's own flags", () => {
    const server = { "flannel-backend": "wireguard-native", "cluster-cidr": "10.50.0.0/16", "https-listen-port": 7443 };
    expect(packagedPolicy({ distribution: "k3s", k3s: { server } as never })).toMatchObject({
      betweenNodes: ["10250/tcp", "51820/udp"],
      apiPort: 7443,
      podCidrs: ["10.50.0.0/16"],
    });
  });

  test("on a mirror admits the other machines to what it serves", () => {
    const mirror = { address: "10.0.0.1", port: 5000, services: ["apt", "files", "ntp"] } as never;
    expect(lines(mirrorOpenings(mirror, ["10.0.0.1", "10.0.0.2"]))).toEqual(["10.0.0.2 5000/tcp", "10.0.0.2 123/udp"]);
  });
});

describe("offline", () => {
  const offlineWith = (...platforms: object[]) => offlineSchema.parse({ bundle: "b", mirror: "m", platforms });

  test("each family gets its own names for packages", () => {
    const { packages } = bundleNeeds(offlineWith({ os: "debian-13" }, { os: "rhel-10" }), kubernetes, []);
    expect(packages["debian-13/amd64"]).toEqual(expect.arrayContaining(["conntrack", "apparmor", "docker-registry"]));
    expect(packages["rhel-10/amd64"]).toEqual(expect.arrayContaining(["conntrack-tools", "container-selinux"]));
    expect(packages["rhel-10/amd64"].join(" ")).not.toMatch(/apparmor|containerd|docker-registry|iproute2/);
  });

  test("a repository of the other family, or no platform that can be the mirror, is refused", () => {
    expect(() => offlineWith({ os: "rocky-9", apt: [] })).toThrow("does not apply to rocky-9; use rpm");
    const problems = offlineProblems({ offline: offlineWith({ os: "rocky-9" }), kubernetes }, [{ name: "m" }]);
    expect([...problems]).toEqual([
      { path: ["offline", "platforms"], message: expect.stringContaining("mirror's host") },
    ]);
  });
});

describe("on a host", () => {
  let hosts: FolderHosts;
  beforeEach(() => (hosts = new FolderHosts()));
  afterEach(() => hosts.remove());
  const read = (file: string) => fs.readFileSync(hosts.path("h", file), "utf8");

  test.each([
    ['ID="almalinux"\nID_LIKE="rhel centos fedora"\nVERSION_ID="10.1"', "dnf-3", "rhel almalinux-10"],
    ["ID=fedora\nVERSION_ID=44", "dnf5", "none fedora-44"],
    ['ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22.1"', "dnf-3", "debian linuxmint-22.1"],
  ])("%j with %s and apt is told apart", async (release, dnf, found) => {
    const program = "#!/bin/sh\n";
    hosts.write("h", {
      "/etc/os-release": release,
      [`/bin/${dnf}`]: program,
      "/bin/apt-get": program,
      "/bin/dpkg": program,
    });
    fs.symlinkSync(dnf, hosts.path("h", "/bin/dnf"));
    expect(await hosts.run("h", "testing", sh`${FIND_SYSTEM}; echo "\${family:-none} $system"`)).toBe(`${found}\n`);
  });

  test("RHEL's chrony and NetworkManager get the site's servers, and are put back", async () => {
    const settings = "/etc/NetworkManager/conf.d";
    hosts.write("h", {
      "/etc/chrony.conf": "pool own\n",
      "/etc/resolv.conf": "nameserver 10.0.0.9\n",
      [`${settings}/own.conf`]: "",
      "/bin/systemctl": '#!/bin/sh\n[ "$3" != systemd-resolved ]\n',
    });
    const use = (ntp: string[], dns: string[]) => hosts.run("h", "testing", sh`${[PUT, siteServices({ ntp, dns })]}`);
    await use(["time"], ["10.0.0.53"]);
    await use(["time"], ["10.0.0.53"]);
    expect(read("/etc/chrony.conf").match(/^sourcedir .*sources\.d$/gm)).toHaveLength(1);
    expect(read(`${settings}/kubestead-dns.conf`)).toContain("rc-manager=unmanaged");
    await use([], []);
    expect([read("/etc/chrony.conf").trim(), fs.readdirSync(hosts.path("h", settings))]).toEqual([
      "pool own",
      ["own.conf"],
    ]);
  });
});
