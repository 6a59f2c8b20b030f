import * as pulumi from "@pulumi/pulumi";
import {
  MIRROR_USERS,
  type MirrorCredentials,
  type MirrorSpec,
  mirrorUrl,
  offlineSources,
} from "../../model/bundle/mirror";
import { type BundleNeeds, platformName, servedBy, withoutQueries } from "../../model/bundle/needs";
import type { OfflineConfig } from "../../model/config/offline";
import type { Sources } from "../../model/config/sources";
import type { BundleLocation } from "../../model/bundle/manifest";
import type { KnownMachine } from "../../model/machine";
import type { Available } from "../../model/releases/record";
import { type MachineArgs, machineInput, sshOf } from "../machine";
import { ownerOf } from "../kubernetes/surveyed";
import { type DeepInput, Managed } from "../managed";
import { BundledCharts } from "./bundled-charts";
import { RegistrySeed } from "./registry-seed";

export interface AirGapArgs {
  clusterName: string;
  offline: OfflineConfig;
  needs: BundleNeeds;
  /** The stack's own, for whatever the mirror does not serve. */
  sources: Sources;
  /** Every machine's address, by name. The mirror's is plain text. */
  addresses: Record<string, pulumi.Input<string>>;
}

export interface MirrorAccess {
  url: string;
  /** This login can push. */
  username: string;
  password: string;
  /** This one can only read. */
  reader: { username: string; password: string };
  caCertificate: string;
}

/** What a cluster that is built from a bundle takes its software from. */
export interface OfflineSupply {
  /** VMs wait for these, so they may not depend on one. */
  sources: pulumi.Output<Sources>;
  /** The systems that it has packages for, such as `debian-13/amd64`. */
  platforms: string[];
  /** The releases that it has. A program that has no version gets one of these. */
  available: pulumi.Output<Available | undefined>;
  /** The bundle's id, if the mirror serves its packages. */
  packagesFrom?: pulumi.Output<string>;
  /** The URL of the bundle's files, if the mirror serves them. */
  filesUrl?: string;
  /** A secret. */
  access?: pulumi.Output<MirrorAccess>;
  /** Whatever makes or changes a machine waits for this. */
  checked: pulumi.Resource;
  /** Declares the mirror on one of `machines`, and seeds the registry. Returns what the nodes must wait for. */
  serve(
    machines: Record<string, MachineArgs>,
    nodes: Record<string, DeepInput<KnownMachine>>,
    after: pulumi.Resource,
  ): pulumi.Resource[];
}

/**
 * A stack file's `offline`. The bundle is checked and the nodes' sources are known as soon as this is made, before any
 * machine. The mirror itself follows with `serve`, once there is a host for it.
 */
export class AirGap extends pulumi.ComponentResource implements OfflineSupply {
  readonly checked: pulumi.Resource;
  readonly location: BundleLocation;
  readonly sources: pulumi.Output<Sources>;
  readonly platforms: string[];
  readonly available: pulumi.Output<Available | undefined>;
  readonly packagesFrom?: pulumi.Output<string>;
  readonly filesUrl?: string;
  readonly access?: pulumi.Output<MirrorAccess>;
  readonly charts: BundledCharts;
  private readonly bundleId: pulumi.Output<string>;
  private readonly mirror?: { name: string; spec: MirrorSpec; credentials: pulumi.Output<MirrorCredentials> };

  constructor(
    private readonly prefix: string,
    private readonly args: AirGapArgs,
    options?: pulumi.ComponentResourceOptions,
  ) {
    super("kubestead:offline:AirGap", prefix, {}, options);
    const { clusterName, offline, needs, sources, addresses } = args;
    const { bundle, bases, publicKey, port, mirror: name } = offline;
    this.location = { bundle, bases, publicKey };
    this.platforms = offline.platforms.map(platformName);
    const inputs = {
      location: this.location,
      needs: withoutQueries(needs),
      stack: ownerOf(clusterName),
      mirror: name,
      // Secret only to keep it out of `preview --diff`.
      inventory: pulumi.secret(""),
    };
    const check = new Managed("BundleCheck", prefix, inputs, { parent: this }, ["contents", "inventory"]);
    this.charts = new BundledCharts(offline, check.output("contents"), check.output("inventory"));
    this.checked = check;
    this.available = check.output("contents").apply((contents) => contents?.available);
    this.bundleId = check.output("contents").apply((contents) => contents?.id ?? "");

    if (name !== undefined && servedBy(offline).length > 0) {
      const spec = { address: addresses[name] as string, port, services: servedBy(offline) };
      if (spec.services.includes("apt")) this.packagesFrom = this.bundleId;
      if (spec.services.includes("files")) this.filesUrl = `${mirrorUrl(spec)}/files`;
      const secret = { parent: this, additionalSecretOutputs: ["credentials"] };
      const credentials = new Managed("MirrorCredentials", prefix, { address: spec.address }, secret, [
        "credentials",
      ]).output("credentials");
      this.mirror = { name, spec, credentials };
      this.access = credentials.apply(({ pushPassword: password, pullPassword, caCertificate }) => ({
        url: mirrorUrl(spec),
        username: MIRROR_USERS.push,
        password,
        reader: { username: MIRROR_USERS.pull, password: pullPassword },
        caCertificate,
      }));
    }
    const spec = this.mirror?.spec;
    this.sources = pulumi.secret(
      pulumi
        .all([check.output("contents"), pulumi.output(this.mirror?.credentials)])
        .apply(([contents, credentials]) =>
          offlineSources(
            sources,
            contents?.registries ?? [],
            spec && credentials && { ...spec, ...credentials },
            offline.registry,
            this.platforms,
          ),
        ),
    );
    this.registerOutputs({});
  }

  serve(
    machines: Record<string, MachineArgs>,
    nodes: Record<string, DeepInput<KnownMachine>>,
    after: pulumi.Resource,
  ): pulumi.Resource[] {
    const { prefix, location, bundleId } = this;
    const { offline, addresses, sources } = this.args;
    const source = { source: location.bundle, bases: location.bases, publicKey: location.publicKey };
    const served: pulumi.Resource[] = [];
    if (offline.registry !== undefined) {
      const { url: to, caCertificate } = offline.registry;
      served.push(
        new RegistrySeed(
          `${prefix}/site`,
          { ...source, to, caCertificate },
          { parent: this, dependsOn: [this.checked, after] },
        ),
      );
    }
    const machine = machines[this.mirror?.name ?? ""];
    if (this.mirror === undefined || machine === undefined) return served;

    // Named after its host, so that when it moves the old one is removed last.
    const { name, spec, credentials } = this.mirror;
    const owner = `${pulumi.getProject()}/${pulumi.getStack()}`;
    const inputs = {
      machine: machineInput(name, machine),
      owner,
      location,
      bundleId,
      spec,
      credentials,
      sources: this.sources,
      names: addresses,
      forwarders: sources.dns,
      nodes: pulumi.secret(nodes),
    };
    const mirror = new Managed("Mirror", `${prefix}/${name}`, inputs, { parent: this, dependsOn: after });
    if (!spec.services.includes("registry")) return [...served, mirror];

    const target = {
      to: mirrorUrl(spec),
      username: MIRROR_USERS.push,
      password: credentials.pushPassword,
      caCertificate: credentials.caCertificate,
      ssh: sshOf(machine),
      trigger: machine.identity,
    };
    return [
      ...served,
      mirror,
      new RegistrySeed(`${prefix}/${name}`, { ...source, ...target }, { parent: this, dependsOn: mirror }),
    ];
  }
}
