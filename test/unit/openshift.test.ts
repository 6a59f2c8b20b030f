import { parse } from "yaml";
import { fromInstallConfig, refuseCurlyPullSecret } from "../../model/import/install-config";
import { stackText } from "../../model/import/stack-text";
import { planLayout } from "../../model/layout/layout";
import { installConfig } from "../../model/openshift/install-config";
import { manifests } from "../../model/openshift/manifests";
import { cloudProviderObjects } from "../../model/render/cloud-controller";
import { toYaml } from "../../model/render/yaml";
import { expectGolden } from "../support/golden";

const pullSecret = '{"auths":{"registry.example":{"auth":"c2VjcmV0"}}}';
const { openshift: site } = planLayout({
  name: "ocp",
  openshift: {
    cloud: "site",
    baseDomain: "example.com",
    pullSecret,
    keystone: {},
    network: { cidr: "10.0.0.0/16", mtu: 1400, dns: ["192.0.2.53"], external: "public" },
    controlPlane: { flavor: "xl", antiAffinity: "hard" },
    workers: { flavor: "l", disk: "100Gi" },
    mirror: { repositories: { "registry.example/release": ["mirror.example:5000/release"] } },
  },
});
const cloudCaCertificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

test("install-config.yaml and the manifests", () => {
  const addresses = { apiFloatingIp: "203.0.113.5", ingressFloatingIp: "203.0.113.7" };
  const prepared = { cloud: "site", subnetId: "subnet", pullSecret, cloudCaCertificate, ...addresses };
  expectGolden("install-config.yaml", installConfig("ocp", site, prepared));
  const files = manifests(site, { mtu: 1400, authUrl: "https://id.example/v3", cloudCaCertificate });
  expectGolden("openshift-manifests.yaml", Object.values(files).join("---\n"));
});

test("the cloud controller's objects", () => {
  const cloud = { authUrl: "https://id.example/v3", credentialId: "id", credentialSecret: 'a"b', subnetId: "subnet" };
  const objects = cloudProviderObjects({ name: "prod", version: "1.34.3" }, { cinder: true }, cloud);
  expectGolden("cloud-controller.yaml", objects.map(toYaml).join("---\n"));
});

describe("importing an install-config", () => {
  const old = `apiVersion: v1
baseDomain: example.com
metadata: { name: old }
controlPlane: { name: master, replicas: 3, hyperthreading: Enabled }
compute: [{ name: worker, replicas: 2, platform: { openstack: { type: big } } }]
networking: { machineCIDR: 10.5.0.0/16, networkType: OpenShiftSDN }
platform:
  openstack: { cloud: site, computeFlavor: xl, externalNetwork: public, lbFloatingIP: 203.0.113.5, octaviaSupport: "0" }
fips: true
pullSecret: '${pullSecret}'
`;

  test("reads the field names of 4.3, keeps what it does not know, and leaves out the pull secret", () => {
    const text = stackText(fromInstallConfig(parse(old)));
    expect(text).not.toContain("c2VjcmV0");
    expect(planLayout(parse(text).config["kubestead:cluster"]).openshift).toMatchObject({
      network: { cidr: "10.5.0.0/16" },
      apiFloatingIp: "203.0.113.5",
      octavia: false,
      controlPlane: { flavor: "xl" },
      workers: { flavor: "big", count: 2 },
      installConfig: { fips: true },
    });
  });

  test("names curly quotes without repeating the secret", () => {
    const curly = () => refuseCurlyPullSecret(old.replace('"auths"', "\u201cauths\u201d"));
    expect(curly).toThrow(/^line 10: pullSecret has curly quotes[^{]*$/);
  });
});
