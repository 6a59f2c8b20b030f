import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import {
  Addons,
  type AddonsArgs,
  PodNetwork,
  type PodNetworkArgs,
  RegistrySeed,
  type RegistrySeedArgs,
} from "kubestead";

const config = new pulumi.Config();

// Any cluster will do. One that kubestead builds has a `provider` ready.
const provider = new k8s.Provider("cluster", { kubeconfig: config.require("kubeconfig") });

const seed = config.getObject<RegistrySeedArgs>("seed");
const images = seed ? [new RegistrySeed("images", seed)] : [];
new PodNetwork("network", { ...config.requireObject<PodNetworkArgs>("network"), provider }, { dependsOn: images });
new Addons("addons", { ...config.getObject<AddonsArgs>("addons"), provider }, { dependsOn: images });
