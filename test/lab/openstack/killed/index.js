// One of each kind of object that kubestead has the OpenStack provider make.
const { magnum, openstack } = require("kubestead");

const cloud = new openstack.Cloud("cloud", { name: "demo" });
const network = new openstack.Network("killed", { cloud, cidr: "10.78.0.0/24", external: "public" });
const rules = [
  { protocol: "tcp", port: 22, from: "0.0.0.0/0" },
  { protocol: "vrrp", from: "group" },
];
new openstack.Server("killed", {
  network,
  address: "10.78.0.11",
  flavor: "medium",
  image: "debian-13",
  zone: "east",
  disk: "20Gi",
  dataDisks: { data: "1Gi" },
  floatingIp: true,
  serverGroup: new openstack.ServerGroup("killed", { cloud }),
  securityGroups: [new openstack.SecurityGroup("killed", { cloud, rules })],
});
new openstack.LoadBalancer("balancer", {
  network,
  address: "10.78.0.10",
  port: 6443,
  members: { killed: "10.78.0.11" },
  readinessPath: "/readyz",
  allowFrom: [],
});
new openstack.CloudController("killed", { network, clusterName: "killed", kubernetesVersion: "1.37.3" });

const template = { externalNetwork: "public", flavor: "small", controlPlaneFlavor: "medium", image: "ubuntu-v1.36.8" };
new magnum.Cluster("coe", { cloud, template });
