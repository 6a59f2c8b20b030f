// What a killed run of the OpenStack provider left in the cloud, and how to know it again.
import { kindOf } from "../deployment";
import { isTree, type Tree, valueAt } from "../objects";

export type ListingService = "Neutron" | "Nova" | "Cinder" | "Octavia" | "Magnum";

/** Where the objects of a kind are listed, and which of them is the one that `inputs` asked for. */
export interface Search {
  service: ListingService;
  path: string;
  /** Of the list in the answer. */
  key: string;
  /** By their dotted paths. */
  fields: Tree;
  /** For what carries no mark: no resource can have used an object that Pulumi never stored. */
  isUnused?: (object: Tree) => boolean;
  /** As the provider writes it. By default the object's own. */
  idOf?: (object: Tree) => string;
  /** The provider would have waited for this to end. */
  isBusy?: (object: Tree) => boolean;
}

interface Kind {
  /** The input that is given the stack's mark. It must be sent with the request that makes the object. */
  marked?: "description" | "metadata" | "labels";
  /** Inputs that the provider does not read back, and for which it would replace what it has just taken in. */
  unread?: string[];
  search(inputs: Tree): Search;
}

export const STACK_MARK = "kubestead_stack";
const MARK = /\(kubestead [0-9a-f-]{36}\)$/;

export const CLUSTER = "openstack:containerinfra/cluster:Cluster";
/** Its secret is shown only once, so it cannot be taken in. */
export const APPLICATION_CREDENTIAL = "openstack:identity/applicationCredential:ApplicationCredential";

const query = (filters: Tree): string => `?${new URLSearchParams(filters as Record<string, string>).toString()}`;

const inNeutron = (collection: string, filters: Tree, others: Tree = {}): Search => ({
  service: "Neutron",
  path: `/${collection}${query(filters)}`,
  key: collection.replaceAll("-", "_"),
  fields: { ...filters, ...others },
});

const inOctavia = (collection: string, name: unknown, others: Tree): Search => ({
  service: "Octavia",
  path: `/lbaas/${collection}${query({ name })}`,
  key: collection,
  fields: { name, ...others },
  isBusy: ({ provisioning_status: status }) => String(status).startsWith("PENDING_"),
});

const named = (collection: string): Kind => ({
  marked: "description",
  search: ({ name, description }) => inNeutron(collection, { name, description }),
});

/** A load balancer's members are missing: the provider sets their whole list, which can be done twice. */
const KINDS: Record<string, Kind> = {
  "openstack:networking/network:Network": named("networks"),
  "openstack:networking/router:Router": named("routers"),
  "openstack:networking/secGroup:SecGroup": named("security-groups"),
  "openstack:networking/subnet:Subnet": {
    search: ({ networkId, cidr }) => inNeutron("subnets", { network_id: networkId, cidr }),
  },
  "openstack:networking/routerInterface:RouterInterface": {
    search: ({ routerId, subnetId }) =>
      inNeutron("ports", { device_id: routerId }, { "fixed_ips.0.subnet_id": subnetId }),
  },
  "openstack:networking/secGroupRule:SecGroupRule": {
    search: (rule) =>
      inNeutron(
        "security-group-rules",
        { security_group_id: rule.securityGroupId, direction: rule.direction, ethertype: rule.ethertype },
        {
          protocol: rule.protocol,
          port_range_min: rule.portRangeMin,
          port_range_max: rule.portRangeMax,
          remote_group_id: rule.remoteGroupId,
          remote_ip_prefix: rule.remoteIpPrefix,
        },
      ),
  },
  "openstack:networking/port:Port": {
    marked: "description",
    search: ({ name, description, networkId }) => inNeutron("ports", { name, description, network_id: networkId }),
  },
  "openstack:networking/floatingIp:FloatingIp": {
    marked: "description",
    search: ({ description }) => inNeutron("floatingips", { description }),
  },
  "openstack:blockstorage/volume:Volume": {
    marked: "description",
    search: ({ name, description }) => ({
      service: "Cinder",
      path: `/volumes/detail${query({ name })}`,
      key: "volumes",
      fields: { name, description },
      isBusy: ({ status }) => status === "creating" || status === "downloading",
    }),
  },
  "openstack:compute/serverGroup:ServerGroup": {
    search: ({ name, policies }) => ({
      service: "Nova",
      path: "/os-server-groups",
      key: "server_groups",
      fields: { name, "policies.0": [policies].flat()[0] },
      isUnused: ({ members }) => Array.isArray(members) && members.length === 0,
    }),
  },
  "openstack:compute/instance:Instance": {
    marked: "metadata",
    unread: ["networks", "configDrive"],
    search: ({ name, metadata }) => ({
      service: "Nova",
      path: `/servers/detail${query({ name })}`,
      key: "servers",
      fields: { name, [`metadata.${STACK_MARK}`]: valueAt(metadata, [STACK_MARK]) },
      isBusy: ({ status }) => status === "BUILD",
    }),
  },
  "openstack:compute/volumeAttach:VolumeAttach": {
    search: ({ instanceId, volumeId }) => ({
      service: "Nova",
      path: `/servers/${String(instanceId)}/os-volume_attachments`,
      key: "volumeAttachments",
      fields: { volumeId },
      idOf: ({ id }) => `${String(instanceId)}/${String(id)}`,
    }),
  },
  "openstack:loadbalancer/loadBalancer:LoadBalancer": {
    marked: "description",
    search: ({ name, description }) => inOctavia("loadbalancers", name, { description }),
  },
  "openstack:loadbalancer/listener:Listener": {
    search: ({ name, loadbalancerId }) => inOctavia("listeners", name, { "loadbalancers.0.id": loadbalancerId }),
  },
  "openstack:loadbalancer/pool:Pool": {
    unread: ["listenerId"],
    search: ({ name, listenerId }) => inOctavia("pools", name, { "listeners.0.id": listenerId }),
  },
  "openstack:loadbalancer/monitor:Monitor": {
    search: ({ name, poolId }) => inOctavia("healthmonitors", name, { "pools.0.id": poolId }),
  },
  "openstack:containerinfra/clusterTemplate:ClusterTemplate": {
    // Any change of its labels makes a new template, so a mark there would upgrade the clusters that run.
    search: ({ name, image }) => ({
      service: "Magnum",
      path: "/clustertemplates",
      key: "clustertemplates",
      fields: { name, image_id: image, public: false },
      isUnused: ({ isInUse }) => isInUse === false,
      idOf: ({ uuid }) => String(uuid),
    }),
  },
  [CLUSTER]: {
    marked: "labels",
    search: ({ name, labels }) => ({
      service: "Magnum",
      path: "/clusters",
      key: "clusters",
      fields: { name, [`labels.${STACK_MARK}`]: valueAt(labels, [STACK_MARK]) },
      idOf: ({ uuid }) => String(uuid),
    }),
  },
};

/** The inputs that mark a new object as a stack's. `write` makes a text of the stack's id, once that is known. */
export function markFor<Text>(type: string, inputs: Tree, write: (format: (owner: string) => string) => Text): Tree {
  const key = KINDS[type]?.marked;
  if (key === undefined) return {};
  if (key !== "description") return { [key]: { ...(inputs[key] as Tree), [STACK_MARK]: write((owner) => owner) } };
  const own = typeof inputs.description === "string" ? `${inputs.description} ` : "";
  return { description: write((owner) => `${own}(kubestead ${owner})`) };
}

export const unreadInputsOf = (type: string): string[] => KINDS[type]?.unread ?? [];

interface StoredResource {
  urn: string;
  type: string;
  id?: string;
  parent?: string;
  provider?: string;
  inputs?: Tree;
  outputs?: Tree;
}

/** The `deployment` of `pulumi stack export`. */
export interface StoredStack {
  resources?: StoredResource[];
  pending_operations?: { type: string; resource: StoredResource }[];
}

export interface Interrupted {
  type: string;
  /** The resource's. */
  name: string;
  inputs: Tree;
}

/** What the state cannot tell of one cloud. */
export interface Unconfirmed {
  interrupted: Interrupted[];
  /** Magnum clusters that are in the state and have never answered: their ids, by resource name. */
  unanswered: Record<string, string>;
  /** The ids of all that is in the state. */
  storedIds: string[];
}

const nameIn = (urn: string): string => urn.split("::").slice(3).join("::");

function carriesMark({ type, inputs }: Interrupted): boolean {
  const key = KINDS[type]?.marked;
  if (key === undefined) return true;
  return key === "description"
    ? MARK.test(String(inputs.description))
    : valueAt(inputs, [key, STACK_MARK]) !== undefined;
}

/** `cloud` is the name of the provider's resource. */
export function unconfirmedIn(
  { resources = [], pending_operations: pending = [] }: StoredStack,
  cloud: string,
): Unconfirmed {
  const isOfCloud = ({ provider = "" }: StoredResource): boolean => nameIn(provider).startsWith(`${cloud}::`);
  const stored = new Set(resources.map(({ urn }) => urn));
  const interrupted = pending
    .filter(({ type, resource }) => type === "creating" && isOfCloud(resource) && !stored.has(resource.urn))
    .map(({ resource: { type, urn, inputs = {} } }) => ({ type, name: nameIn(urn), inputs }))
    .filter((each) => (each.type in KINDS || each.type === APPLICATION_CREDENTIAL) && carriesMark(each));
  const answered = resources.filter(({ type }) => kindOf(type) === "MagnumAccess").map(({ parent }) => parent);
  const unanswered = resources
    .filter((each) => each.type === CLUSTER && isOfCloud(each) && !answered.includes(each.parent))
    .map(({ urn, id = "" }) => [nameIn(urn), id] as const);
  return { interrupted, unanswered: Object.fromEntries(unanswered), storedIds: resources.map(({ id = "" }) => id) };
}

/** Magnum components whose guard is stored, although Magnum never took their cluster. */
export function refusedClusters({ resources = [] }: StoredStack): string[] {
  const childrenOf = (urn: string): (string | undefined)[] =>
    resources.filter(({ parent }) => parent === urn).map(({ type }) => kindOf(type) ?? type);
  return resources
    .filter(({ type }) => type === "kubestead:magnum:Cluster")
    .filter(({ urn }) => !childrenOf(urn).some((kind) => kind === CLUSTER || kind === "MagnumAccess"))
    .map(({ urn }) => nameIn(urn));
}

export const searchFor = ({ type, inputs }: Interrupted): Search | undefined => KINDS[type]?.search(inputs);

function fieldOf(object: Tree, path: string): unknown {
  const step = (value: unknown, key: string): unknown =>
    isTree(value) || Array.isArray(value) ? (value as Tree)[key] : undefined;
  return path.split(".").reduce(step, object);
}

/** Neutron gives no prefix for the one that holds every address. */
const comparable = (value: unknown): unknown =>
  value === null || value === "0.0.0.0/0" || value === "::/0" ? undefined : value;

/** The listed objects that are the one searched for, and that no resource has. */
export function leftoversAmong(listed: Tree[], search: Search, takenIds: string[]): { id: string; isBusy: boolean }[] {
  const { fields, isUnused = () => true, idOf = ({ id }) => String(id), isBusy = () => false } = search;
  const isIt = (object: Tree): boolean =>
    Object.entries(fields).every(([path, value]) => comparable(fieldOf(object, path)) === comparable(value));
  return listed
    .filter((object) => isIt(object) && isUnused(object) && !takenIds.includes(idOf(object)))
    .map((object) => ({ id: idOf(object), isBusy: isBusy(object) }));
}
