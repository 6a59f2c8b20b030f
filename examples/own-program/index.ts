import * as pulumi from "@pulumi/pulumi";
import { ControlPlaneNode, KubeadmCluster, type KubernetesSettings, type SourceSettings, WorkerNode } from "kubestead";

const config = new pulumi.Config();

// Addresses and credentials may be Outputs, so the machines can come from any other provider.
const machineAt = (address: pulumi.Input<string>) =>
  ({ address, ssh: { host: address, user: config.require("user"), privateKey: config.requireSecret("key") } }) as const;

const cluster = new KubeadmCluster("edge", {
  kubernetes: config.requireObject<KubernetesSettings>("kubernetes"),
  sources: config.getObject<SourceSettings>("sources"),
  mtu: config.getNumber("mtu"),
  nodes: [
    new ControlPlaneNode("brain", { machine: machineAt(config.require("brain")), runsWorkloads: true }),
    new WorkerNode("muscle", {
      machine: machineAt(pulumi.output(config.require("muscle"))),
      labels: { tier: "batch" },
    }),
  ],
});

export const kubeconfig = cluster.kubeconfig;
