// Prepares OpenStack for openshift-install, which you then run yourself.
import { openshift, openstack } from "kubestead";

const site = new openshift.Site("ocp", {
  cloud: new openstack.Cloud("cloud", { name: process.env.OS_CLOUD }),
  baseDomain: "example.com",
  pullSecretFile: "./pull-secret.json",
  network: { cidr: "10.0.0.0/16", mtu: 1400, dns: ["192.0.2.53"], external: "public" },
  controlPlane: { flavor: "xlarge" },
  workers: { flavor: "xlarge", count: 2 },
  registry: "cinder",
});

export const { installConfig, manifests, dnsRecords } = site;
