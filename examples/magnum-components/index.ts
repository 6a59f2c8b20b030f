// A node group for a Magnum cluster that is there already.
import * as pulumi from "@pulumi/pulumi";
import { magnum, openstack } from "kubestead";

const cloud = new openstack.Cloud("cloud");
const cluster = new magnum.Cluster("main", { cloud, existing: new pulumi.Config().require("cluster") });
const batch = new magnum.NodeGroup("batch", {
  cluster,
  flavor: "medium",
  count: 1,
  max: 10,
  autoscaled: true,
  adopt: true,
});

export const kubeconfig = cluster.kubeconfig;
export const addresses = batch.summary.addresses;
