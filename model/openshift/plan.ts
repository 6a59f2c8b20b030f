import { AddressRange } from "../addresses";
import type { OpenShiftSite } from "../config/openshift";
import type { Problem } from "../errors";
import { MIN_POD_MTU } from "../mtu";

export const OVERLAY_OVERHEAD = { OVNKubernetes: 100, OpenShiftSDN: 50 };

/** The installer's own defaults for the two virtual IPs, and the rest placed round them. */
export function siteAddresses(cidr: string): { api: string; ingress: string; bastion: string; dynamic: AddressRange } {
  const network = AddressRange.parse(cidr);
  const dynamic = network.part(10, -2);
  return { api: network.at(5), ingress: network.at(7), bastion: network.at(9), dynamic };
}

export function* openshiftProblems(site: OpenShiftSite): Generator<Problem> {
  const at = (key: string, message: string): Problem => ({ path: key.split("."), message });
  const { network, bastion, networkType } = site;
  if ((site.pullSecret === undefined) === (site.pullSecretFile === undefined))
    yield at("pullSecret", "give exactly one of pullSecret and pullSecretFile");
  if (network.external === undefined)
    yield at("network.external", "is required, for the API's and the ingress's floating IPs");
  if (network.existing === undefined && network.dns.length === 0)
    yield at("network.dns", "is required: the installer sets no DNS servers on a subnet that it did not make");
  if (AddressRange.parse(network.cidr).size < 32) yield at("network.cidr", "is too small: it needs at least a /27");
  const { api, ingress } = siteAddresses(network.cidr);
  if (
    network.allocationPool &&
    [api, ingress].some((each) => AddressRange.parse(network.allocationPool ?? "").has(each))
  )
    yield at("network.allocationPool", `must leave out the virtual IPs ${api} and ${ingress}`);
  const least = MIN_POD_MTU + OVERLAY_OVERHEAD[networkType];
  if ((network.mtu ?? least) < least) yield at("network.mtu", `is too low for ${networkType}. The least is ${least}`);

  const ranges = Object.entries({ "network.cidr": network.cidr, podCidr: site.podCidr, serviceCidr: site.serviceCidr });
  for (const [index, [key, range]] of ranges.entries()) {
    const clash = ranges
      .slice(0, index)
      .find(([, other]) => AddressRange.parse(other).overlaps(AddressRange.parse(range)));
    if (clash !== undefined) yield at(key, `${range} overlaps ${clash[0]} (${clash[1]})`);
  }
  if (site.controlPlane.count < 1) yield at("controlPlane.count", "must be at least 1");
  if (bastion !== undefined && bastion.image === undefined) yield at("bastion.image", "is required");
  if (bastion !== undefined && site.allowFrom.length === 0)
    yield at("allowFrom", "is required with a bastion: list the networks that may log in to it");
}
