import { AddressRange, familyOf, isLinkLocal } from "../addresses";
import type { ClusterConfig } from "../config/cluster";
import { DEFAULT_URI, type LibvirtConfig } from "../config/libvirt";
import { foreignSettings } from "../config/pools";
import type { Endpoint } from "../endpoint";
import type { Problem } from "../errors";
import { macAddress } from "../libvirt/identifiers";
import type { ImageSource } from "../libvirt/images";
import { isControlPlane } from "../machine";
import { groupBy } from "../objects";
import { deviceProblems } from "./libvirt-devices";
import { GATEWAY_OFFSET } from "./pool-addresses";
import { type PlannedVm, planPools } from "./pools";

export interface Hypervisor {
  name: string;
  uri: string;
}

export interface LibvirtVm extends PlannedVm {
  hypervisor: Hypervisor;
  mac: string;
  image: ImageSource;
}

export interface LibvirtPlan {
  libvirt: LibvirtConfig;
  hypervisors: Hypervisor[];
  gateway: string;
  secondGateway?: string;
  nodes: LibvirtVm[];
}

const MAX_DATA_DISKS = 16;

/** An IPv6 router is often known only by its link-local address. */
function* gatewayProblems(key: string, gateway: string, cidr: string): Generator<Problem> {
  const isOnLink = AddressRange.parse(cidr).has(gateway) || (isLinkLocal(gateway) && familyOf(cidr) === "IPv6");
  if (!isOnLink) yield { path: ["libvirt", "network", key], message: `${gateway} is outside ${cidr}` };
}

function* settingProblems(
  { pools }: ClusterConfig,
  { libvirt, hypervisors, gateway, secondGateway }: Omit<LibvirtPlan, "nodes">,
): Generator<Problem> {
  const { cidr, secondCidr, existing, bridge } = libvirt.network;
  if (Object.keys(pools).length === 0) yield { path: ["pools"], message: "is required with libvirt" };
  yield* gatewayProblems("gateway", gateway, cidr);
  if (secondGateway !== undefined && secondCidr !== undefined)
    yield* gatewayProblems("secondGateway", secondGateway, secondCidr);
  if (hypervisors.length > 1 && (existing ?? bridge) === undefined) {
    yield {
      path: ["libvirt", "network"],
      message: "needs bridge or existing: VMs on several hypervisors must share one network",
    };
  }
  for (const field of ["name", "uri"] as const) {
    for (const [value, same] of groupBy(hypervisors, (each) => each[field])) {
      if (same.length > 1) yield { path: ["libvirt", "hypervisors"], message: `duplicate ${field} ${value}` };
    }
  }
  const names = hypervisors.map(({ name }) => name);
  for (const [name, pool] of Object.entries(pools)) {
    const at = (key: string, message: string): Problem => ({ path: ["pools", name, key], message });
    const unknown = pool.hypervisors?.find((each) => !names.includes(each));
    if (unknown !== undefined) yield at("hypervisors", `"${unknown}" is not one of ${names.join(", ")}`);
    if (pool.imageChecksum !== undefined && pool.image === undefined)
      yield at("imageChecksum", "goes with the pool's own image");
    if (Object.keys(pool.dataDisks ?? {}).length > MAX_DATA_DISKS)
      yield at("dataDisks", `may have at most ${MAX_DATA_DISKS} disks`);
  }
}

export function planLibvirt(
  config: ClusterConfig,
  libvirt: LibvirtConfig,
  endpoint: Endpoint | undefined,
  problems: Problem[],
): LibvirtPlan {
  const only = { name: "default", uri: libvirt.uri ?? DEFAULT_URI };
  const hypervisors = libvirt.hypervisors ?? [only];
  const { cidr, secondCidr } = libvirt.network;
  const gateway = libvirt.network.gateway ?? AddressRange.parse(cidr).at(GATEWAY_OFFSET);
  const secondGateway =
    libvirt.network.secondGateway ?? (secondCidr && AddressRange.parse(secondCidr).at(GATEWAY_OFFSET));
  problems.push(
    ...settingProblems(config, { libvirt, hypervisors, gateway, secondGateway }),
    ...foreignSettings(config.pools, "libvirt"),
  );

  const reserved = { [gateway]: "the gateway" };
  if (endpoint?.routerId !== undefined) {
    if (endpoint.host === gateway)
      problems.push({
        path: config.k3s ? ["k3s", "virtualIp"] : ["kubernetes", "endpoint", "virtualIp"],
        message: `${gateway} is the gateway`,
      });
    reserved[endpoint.host] = "the API's virtual IP";
  }
  const nodes = planPools(config, { cidr, secondCidr, path: ["libvirt", "network"] }, reserved, problems).map((vm) => {
    const { image, imageChecksum, hypervisors: choices = hypervisors.map(({ name }) => name) } = vm.settings;
    const chosen = choices[(vm.number - 1) % choices.length];
    return {
      ...vm,
      hypervisor: hypervisors.find(({ name }) => name === chosen) ?? only,
      mac: macAddress(vm.name, vm.address, 0),
      image:
        image === undefined
          ? { source: libvirt.image, checksum: libvirt.imageChecksum }
          : { source: image, checksum: imageChecksum },
    };
  });
  const rival = nodes.find(({ secondAddress }) => secondAddress !== undefined && secondAddress === secondGateway);
  if (rival !== undefined)
    problems.push({ path: rival.path, message: `${rival.name} would get ${secondGateway}, which is the gateway` });
  problems.push(...deviceProblems(nodes, cidr));
  return { libvirt, hypervisors, gateway, secondGateway, nodes };
}

export function libvirtWarnings({ hypervisors, nodes }: LibvirtPlan): Problem[] {
  const warnings: Problem[] = [];
  const controlPlanes = nodes.filter(({ role }) => isControlPlane(role));
  for (const [name, together] of groupBy(controlPlanes, ({ hypervisor }) => hypervisor.name)) {
    if (together.length <= Math.ceil(controlPlanes.length / hypervisors.length)) continue;
    warnings.push({
      path: ["pools"],
      message: `${together.length} of ${controlPlanes.length} control planes are on ${name}. Spread them with a pool's hypervisors`,
    });
  }
  if (nodes.some(({ image }) => image.checksum === undefined && /^https?:/i.test(image.source))) {
    warnings.push({
      path: ["libvirt", "image"],
      message: "a downloaded image has no imageChecksum, so it is not verified",
    });
  }
  return warnings;
}
