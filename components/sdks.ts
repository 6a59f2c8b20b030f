// Provider SDKs are optional and slow to load, so each is loaded only when a stack uses it.
import { createRequire } from "node:module";
import * as pulumi from "@pulumi/pulumi";

const load = createRequire(__filename);

function sdk<Module>(name: string): Module {
  try {
    load.resolve(name);
  } catch {
    throw new pulumi.RunError(`This stack needs the package ${name}. Install it with \`npm install ${name}\`.`);
  }
  return load(name) as Module;
}

export const openstackSdk = (): typeof import("@pulumi/openstack") => sdk("@pulumi/openstack");
export const kubernetesSdk = (): typeof import("@pulumi/kubernetes") => sdk("@pulumi/kubernetes");
export const commandSdk = (): typeof import("@pulumi/command") => sdk("@pulumi/command");
export const randomSdk = (): typeof import("@pulumi/random") => sdk("@pulumi/random");

export const openstackSdkMajor = (): number =>
  parseInt(sdk<{ getVersion(): string }>("@pulumi/openstack/utilities").getVersion());
