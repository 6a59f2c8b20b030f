import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import { openshiftFields } from "../../model/config/openshift";
import { ConfigError } from "../../model/errors";
import { type DnsRecord, dnsRecords, installConfig } from "../../model/openshift/install-config";
import { manifests } from "../../model/openshift/manifests";
import { needsOf } from "../../model/openshift/needs";
import { openshiftProblems, siteAddresses } from "../../model/openshift/plan";
import { Managed } from "../managed";
import { declareBastion } from "../openstack/bastion";
import type { Cloud } from "../openstack/cloud";
import { Network } from "../openstack/network";
import { reportingMistakes, validated } from "../user-errors";
import { install } from "./installation";

/** Besides these, a stack file's `openshift`. */
export interface SiteArgs extends z.input<z.ZodObject<typeof openshiftFields>> {
  /** It must have a `name`, since the installer reads clouds.yaml. */
  cloud: Cloud;
  /** The cluster's name. The resource's name by default. */
  name?: string;
}

/** All that openshift-install should find on OpenStack, its input files, and on request the installation itself. */
export class Site extends pulumi.ComponentResource {
  readonly network: Network;
  /** To create in your DNS before the installation. */
  readonly dnsRecords: pulumi.Output<DnsRecord[]>;
  /** install-config.yaml, as a secret. */
  readonly installConfig: pulumi.Output<string>;
  /** For the installer's `manifests` folder, by file name. */
  readonly manifests: pulumi.Output<Record<string, string>>;
  /** The API's URL. */
  readonly endpoint: pulumi.Output<string>;
  /** The bastion's floating IP. */
  readonly bastion?: pulumi.Output<string>;
  /** With `install`, as secrets. */
  readonly kubeconfig?: pulumi.Output<string>;
  readonly kubeadminPassword?: pulumi.Output<string>;

  constructor(id: string, { cloud, name = id, ...written }: SiteArgs, options?: pulumi.ComponentResourceOptions) {
    const site = validated(id, z.strictObject(openshiftFields), written);
    const cloudName = cloud.selector.name ?? "";
    reportingMistakes([id], () => {
      const problems = [
        ...openshiftProblems(site),
        ...(cloudName ? [] : [{ path: ["cloud"], message: "needs a name from clouds.yaml" }]),
      ];
      if (problems.length > 0) throw new ConfigError(problems);
    });
    super("kubestead:openshift:Site", id, {}, options);

    const inputs = {
      cloud: cloud.selector,
      needs: needsOf(site),
      pullSecretFile: site.pullSecretFile,
      installs: site.install !== undefined,
    };
    const check = new Managed("OpenShiftCheck", id, inputs, { parent: this, additionalSecretOutputs: ["pullSecret"] }, [
      "pullSecret",
    ]);
    const addresses = siteAddresses(site.network.cidr);
    const pool = site.network.existing === undefined && {
      allocationPool: site.network.allocationPool ?? String(addresses.dynamic),
    };
    const network = new Network(
      id,
      { ...site.network, ...pool, cloud, name, holdsCluster: inputs.installs },
      { parent: this, dependsOn: check },
    );
    this.network = network;

    const domain = `${name}.${site.baseDomain}`;
    const apiFloatingIp = site.apiFloatingIp ?? network.floatingIp(`${id}/api`, { description: `api.${domain}` });
    const ingressFloatingIp =
      site.ingressFloatingIp ?? network.floatingIp(`${id}/ingress`, { description: `apps.${domain}` });
    this.dnsRecords = pulumi
      .all([apiFloatingIp, ingressFloatingIp])
      .apply(([api, ingress]) => dnsRecords(domain, api, ingress));
    this.endpoint = pulumi.output(`https://api.${domain}:6443`);

    const { bastion, allowFrom, hostKeys, bootTimeoutSeconds } = site;
    const cloudInit = { ...site.cloudInit, authorizedKeys: [...site.cloudInit.authorizedKeys, ...site.sshKeys] };
    const guest = {
      network,
      allowFrom,
      cloudInit,
      hostKeys,
      bootTimeoutSeconds,
      clusterName: name,
      address: addresses.bastion,
    };
    this.bastion = bastion && declareBastion(id, { ...bastion, ...guest, image: bastion.image ?? "" }, this).floatingIp;

    const { authUrl, caCertificate: cloudCaCertificate } = cloud.facts();
    const pullSecret = site.pullSecret ?? check.output("pullSecret");
    const hasZonedVolumes = [site.controlPlane, site.workers].some(({ zones, disk }) => disk && zones.length > 0);
    const prepared = {
      cloud: cloudName,
      subnetId: network.subnetId,
      externalNetwork: network.externalName,
      zones: hasZonedVolumes ? cloud.services().zones : undefined,
      apiFloatingIp,
      ingressFloatingIp,
      pullSecret,
      cloudCaCertificate,
    };
    this.installConfig = pulumi.secret(pulumi.output(prepared).apply((known) => installConfig(name, site, known)));
    this.manifests = pulumi
      .output({ mtu: network.mtu, authUrl, cloudCaCertificate })
      .apply((facts) => manifests(site, facts));

    if (site.install !== undefined) {
      const { program, folder = `.kubestead/openshift/${name}` } = site.install;
      const installed = install(
        id,
        { program, folder, installConfig: this.installConfig, manifests: this.manifests },
        this,
      );
      this.kubeconfig = installed.kubeconfig;
      this.kubeadminPassword = installed.kubeadminPassword;
    }
    this.registerOutputs({});
  }
}
