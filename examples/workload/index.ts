import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { Cluster } from "kubestead";

const config = new pulumi.Config();
const cluster = new Cluster("cluster", { settings: config.requireObject("cluster") });
const containers = [{ name: "web", image: config.require("image"), command: ["httpd", "-f"] }];
new k8s.core.v1.Pod("web", { spec: { containers } }, { provider: cluster.provider });

export const kubeconfig = cluster.kubeconfig;
