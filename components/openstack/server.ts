import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { encrypt } from "unixcrypt";
import { z } from "zod";
import { addressesOf } from "../../model/addresses";
import { type CloudInitSettings, cloudInitSchema } from "../../model/config/cloud-init";
import { address, nodeName, size } from "../../model/config/fields";
import { cloudName, guestOptions } from "../../model/config/openstack";
import { discardedDisk, diskName } from "../../model/config/pools";
import type { Holds } from "../../model/guard";
import { mapValues } from "../../model/objects";
import { byNameOrId } from "../../model/openstack/references";
import { MAX_USER_DATA_BYTES, SERVER_METADATA } from "../../model/openstack/server";
import { volumeZoneFor } from "../../model/openstack/zones";
import type { PoolMember } from "../../model/pool-guard";
import { userData } from "../../model/render/user-data";
import { wholeGib } from "../../model/sizes";
import { cinderId, serverId } from "../../model/vm-inventory";
import { type MachineArgs, type SshArgs, withSecretsHidden } from "../machine";
import { Managed } from "../managed";
import { openstackSdk } from "../sdks";
import { claimName } from "../unique-names";
import { ClaimableVm } from "../upkeep";
import { validated } from "../user-errors";
import { listInInventory } from "../vm-inventory";
import type { Network } from "./network";
import type { SecurityGroup } from "./security-group";
import type { ServerGroup } from "./server-group";

/** Besides these, a stack file's `openstack.hostKeys` and `bootTimeoutSeconds`. */
export interface ServerArgs extends z.input<z.ZodObject<typeof guestOptions>> {
  network: Network;
  /** Its name in Nova, and its host name. The resource's name by default. */
  name?: string;
  /** Its fixed address. */
  address: string;
  /** Its fixed address in the network's `secondCidr`. */
  secondAddress?: string;
  /** A flavor's name. A change resizes it. */
  flavor: string;
  /** An image's name or id. A change applies at the next `rebuild`. */
  image: string;
  /** Boots it from a volume of this size, which can grow. */
  disk?: string;
  /** Volumes by name, with their sizes. They can grow, and survive a rebuild. */
  dataDisks?: Record<string, string>;
  /** Data disks that one edit may delete: dropped ones, or in a later run those of this server when it goes. */
  discardDisks?: string[];
  volumeType?: string;
  zone?: string;
  /** Cinder's zone for its new volumes. By default `zone`, if Cinder has one of that name. */
  volumeZone?: string;
  serverGroup?: ServerGroup;
  securityGroups: SecurityGroup[];
  /** More addresses that it may answer for, such as a virtual IP. */
  allowedAddresses?: string[];
  floatingIp?: boolean;
  cloudInit?: CloudInitSettings;
  /** Raise it to give it a new system disk. */
  rebuild?: number;
  /** Wait until this key logs in and cloud-init has finished, and yield a `machine`. */
  login?: { privateKey: pulumi.Input<string>; publicKey: pulumi.Input<string>; through?: Server };
  /** Resize or rebuild it without asking its guest whether it has joined a cluster that this program does not have. */
  allowUndrained?: boolean;
  /** For a server of a stack file's pool: messages then name the pool's settings. */
  poolMember?: PoolMember;
}

const schema = z.strictObject({
  name: nodeName,
  address,
  secondAddress: address.optional(),
  flavor: cloudName,
  image: cloudName,
  ...guestOptions,
  disk: size.optional(),
  volumeType: cloudName.optional(),
  zone: cloudName.optional(),
  volumeZone: cloudName.optional(),
  allowUndrained: z.boolean().optional(),
  dataDisks: z.record(diskName, size).default({}),
  discardDisks: z.array(discardedDisk).default([]),
  allowedAddresses: z.array(address).default([]),
  floatingIp: z.boolean().default(false),
  cloudInit: cloudInitSchema.prefault({}),
  rebuild: z.int().min(0).default(0),
});
type Settings = z.output<typeof schema>;

/** The provider would replace, wipe or restart every server at once for these. `NovaServer` applies or refuses them. */
const TAKEN_OVER = [
  "name",
  "flavorName",
  "flavorId",
  "imageName",
  "imageId",
  "userData",
  "metadata",
  "availabilityZone",
  "schedulerHints",
  "blockDevices",
  "securityGroups",
];

function holdsOf(
  { name, address, secondAddress, zone, disk, dataDisks, volumeType, cloudInit }: Settings,
  group: ServerGroup | undefined,
): Holds {
  const reason = "put the old value back, or make a new server and remove this one";
  const fixed = {
    name,
    address: addressesOf({ address, secondAddress }).join(),
    zone,
    volumeType,
    "cloudInit.user": cloudInit.user,
    antiAffinity: group?.antiAffinity ?? "none",
    "booting from a volume": disk !== undefined,
  };
  const sizes = Object.entries({
    ...(disk && { disk }),
    ...Object.fromEntries(Object.entries(dataDisks).map(([key, each]) => [`dataDisks.${key}`, each])),
  });
  return {
    ...mapValues(fixed, (value) => ({ value, reason })),
    ...Object.fromEntries(
      sizes.map(([key, each]) => [
        `${key}, in GiB,`,
        { value: wholeGib(each), mayRise: true, reason: "a disk can only grow" },
      ]),
    ),
  };
}

function cloudConfig({ name, cloudInit }: Settings, publicKey: string | undefined): string {
  // The same at every run, or each would seem to change it.
  const salt = createHash("sha256")
    .update(`${pulumi.getStack()} ${name} ${publicKey ?? ""}`)
    .digest("hex")
    .slice(0, 16);
  const authorizedKeys = [...cloudInit.authorizedKeys, ...(publicKey === undefined ? [] : [publicKey])];
  const text = userData({ ...cloudInit, authorizedKeys, hostname: name }, (password) =>
    encrypt(password, `$6$${salt}`),
  );
  if (Buffer.byteLength(text) <= MAX_USER_DATA_BYTES) return text;
  throw new pulumi.RunError(
    `${name}: cloudInit makes ${Buffer.byteLength(text)} bytes of user-data, and Nova takes ${MAX_USER_DATA_BYTES}.`,
  );
}

/** A server with its port and volumes. It is resized and rebuilt in its turn, drained if it is a node, and never replaced. */
export class Server extends pulumi.ComponentResource {
  readonly serverId: pulumi.Output<string>;
  readonly floatingIp?: pulumi.Output<string>;
  /** With `login`: how to log in, without the host key. */
  readonly ssh?: SshArgs;
  /** With `login`: for a `ControlPlaneNode` or `WorkerNode`. Known once the guest is up. */
  readonly machine?: MachineArgs;

  constructor(resourceName: string, args: ServerArgs, options?: pulumi.ComponentResourceOptions) {
    const { network, serverGroup, securityGroups, login, poolMember, name: wanted = resourceName, ...plain } = args;
    const settings = validated(resourceName, schema, { ...plain, name: wanted });
    const { name, address, secondAddress, flavor, image, disk, rebuild, discardDisks, volumeType, cloudInit } =
      settings;
    const { secondSubnetId } = network;
    if (secondAddress !== undefined && secondSubnetId === undefined)
      throw new pulumi.RunError(`${resourceName}: secondAddress needs the network's \`secondCidr\`.`);
    const cloud = network.cloud.selector;
    claimName(["server", cloud.name, cloud.region, network.cidr].filter(Boolean).join(" in "), name, resourceName);
    super("kubestead:openstack:Server", resourceName, {}, options);
    const { networking, compute, blockstorage } = openstackSdk();
    const child = network.cloud.optionsUnder(this);

    const port = new networking.Port(
      resourceName,
      {
        name,
        networkId: network.networkId,
        adminStateUp: true,
        fixedIps: [
          { subnetId: network.subnetId, ipAddress: address },
          ...(secondAddress && secondSubnetId ? [{ subnetId: secondSubnetId, ipAddress: secondAddress }] : []),
        ],
        securityGroupIds: securityGroups.map(({ groupId }) => groupId),
        allowedAddressPairs: settings.allowedAddresses.map((ipAddress) => ({ ipAddress })),
      },
      { ...child, dependsOn: securityGroups, ignoreChanges: ["fixedIps", "name"] },
    );
    if (settings.floatingIp)
      this.floatingIp = network.floatingIp(resourceName, { description: name, portId: port.id }, this);

    const { zone, volumeZone } = settings;
    const zoneOfVolumes = (): pulumi.Input<string> | undefined =>
      volumeZone ?? (zone && network.cloud.services().zones.apply((zones) => volumeZoneFor(zone, zones) as string));
    const volume = (suffix: string, size: string, imageId?: string): pulumi.Output<string> =>
      new blockstorage.Volume(
        resourceName + suffix,
        {
          name: name + suffix,
          size: wholeGib(size),
          volumeType,
          imageId,
          availabilityZone: zoneOfVolumes(),
          enableOnlineResize: true,
        },
        { ...child, ignoreChanges: ["imageId", "volumeType", "availabilityZone", "metadata"] },
      ).id;
    const boot = { sourceType: "volume", destinationType: "volume", bootIndex: 0, deleteOnTermination: false };
    const source =
      disk === undefined
        ? byNameOrId(image, "imageId", "imageName")
        : { blockDevices: [{ ...boot, uuid: volume("", disk, image) }] };
    const guestConfig = pulumi.secret(pulumi.output(login?.publicKey).apply((key) => cloudConfig(settings, key)));
    const declareInstance = (dependsOn: pulumi.Resource[]): pulumi.CustomResource =>
      new compute.Instance(
        resourceName,
        {
          name,
          ...source,
          flavorName: flavor,
          availabilityZone: zone,
          networks: [{ port: port.id }],
          userData: guestConfig,
          configDrive: true,
          metadata: { [SERVER_METADATA.rebuild]: `${rebuild}` },
          schedulerHints: serverGroup && [{ group: serverGroup.groupId }],
        },
        { ...child, dependsOn, ignoreChanges: TAKEN_OVER, deleteBeforeReplace: true },
      );
    const instance = serverGroup?.place(declareInstance) ?? declareInstance([]);
    this.serverId = instance.id;
    const attachments = Object.entries(settings.dataDisks).map(
      ([key, size]) =>
        new compute.VolumeAttach(
          `${resourceName}.${key}`,
          { instanceId: instance.id, volumeId: volume(`.${key}`, size) },
          { ...child, deleteBeforeReplace: true },
        ),
    );

    const { bastion, ...jump }: Partial<SshArgs> = login?.through?.machine?.ssh ?? {};
    this.ssh = login && {
      host: this.floatingIp ?? address,
      user: cloudInit.user,
      privateKey: login.privateKey,
      bastion: login.through && (jump as SshArgs),
    };
    const vm = new ClaimableVm({
      name,
      reference: { server: { cloud, name, address, hasFloatingIp: settings.floatingIp } },
      addresses: [address],
      ssh: this.ssh,
      loginArgument: "login",
      disruptive: { flavor, rebuild },
    });
    const { bootTimeoutSeconds, hostKeys, allowUndrained } = settings;
    const dataDisks = Object.keys(settings.dataDisks).sort();
    const inputs = {
      cloud,
      name,
      serverId: instance.id,
      flavor,
      image,
      userData: guestConfig,
      rebuild,
      diskGib: disk === undefined ? undefined : wholeGib(disk),
      guest: this.ssh && {
        ssh: withSecretsHidden(this.ssh),
        bootTimeoutSeconds,
        trustsFirstKey: hostKeys === "first-use",
      },
      holds: holdsOf(settings, serverGroup),
      dataDisks,
      rules: { ...poolMember, discardDisks },
      allowUndrained,
      node: vm.node,
    };
    const afterDisks = { parent: this, dependsOn: attachments };
    const resource = new Managed("NovaServer", resourceName, inputs, afterDisks, ["hostKey"]);
    const hostKey = resource.output("hostKey") as pulumi.Output<string>;
    vm.hostKey = hostKey;
    this.machine = this.ssh && {
      address,
      secondAddress,
      ssh: { ...this.ssh, hostKey },
      identity: hostKey,
      disposable: true,
    };

    const disks = dataDisks.map((key) => ({ id: cinderId(name, key), vm: name, disk: key, pool: poolMember?.pool }));
    listInInventory({
      ids: [serverId(name), ...disks.map(({ id }) => id)],
      component: this,
      parent: options?.parent,
      resource,
      dataDisks: disks,
      consents: poolMember ? undefined : { [name]: discardDisks },
    });
    this.registerOutputs({});
  }
}
