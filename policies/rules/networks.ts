import { AddressRange, cidrsIn } from "../../model/addresses";
import { MIN_POD_MTU } from "../../model/mtu";
import { type Judged, ofKind, type Rule } from "../rule";

const GUARDED_PORTS = { SSH: [22, 22], "the API": [6443, 6443], etcd: [2379, 2380], VNC: [5900, 5999] };

/** Two halves are the world too. */
const isWorld = (cidr: string): boolean => Number(cidr.split("/")[1] ?? 32) < 8;

const mtuFits: Rule = {
  name: "mtu",
  fix: "Give the network, its NICs and the cluster one MTU that the path can carry.",
  settings: ["maxMtu"],
  *all(resources, { maxMtu = Infinity }) {
    const mtuOf = (each: Judged): number | undefined => each.get<number>("spec.mtu") ?? each.get<number>("mtu");
    const networks = ofKind(resources, "LibvirtNetwork", "networking/network:Network");
    const clusters = ofKind(resources, "ClusterInit");
    for (const each of [...networks, ...clusters]) {
      const mtu = mtuOf(each) ?? NaN;
      if (mtu > maxMtu) yield `${each.name} has an MTU of ${mtu}, and this site carries ${maxMtu}.`;
      if (mtu < MIN_POD_MTU) yield `${each.name} has an MTU of ${mtu}, below ${MIN_POD_MTU}.`;
    }
    const widest = networks.length === 0 ? Infinity : Math.max(...networks.map((each) => mtuOf(each) ?? Infinity));
    for (const cluster of clusters)
      if ((mtuOf(cluster) ?? 0) > widest)
        yield `The cluster's MTU of ${mtuOf(cluster)} is above its network's ${widest}.`;
    for (const domain of ofKind(resources, "LibvirtDomain"))
      for (const { network, mtu = 0 } of domain.values<{ network?: string; mtu?: number }>("hardware.nics")) {
        const carried = networks.filter((each) => network && each.get("name") === network).map(mtuOf)[0] ?? Infinity;
        if (mtu > carried) yield `${domain.name} has a NIC with an MTU of ${mtu}, on a network of ${carried}.`;
      }
  },
};

const addressRanges: Rule = {
  name: "address-ranges",
  fix: "Move one of the ranges.",
  settings: ["reserved"],
  *all(resources, { reserved = [] }) {
    const named = (what: string, cidrs = ""): [string, AddressRange][] =>
      cidrsIn(cidrs).flatMap((cidr) => {
        const range = AddressRange.tryParse(cidr);
        return range ? [[`${what} (${cidr})`, range]] : [];
      });
    const shared = [
      ...ofKind(resources, "networking/subnet:Subnet").flatMap((each) =>
        named(`the subnet ${each.name}`, each.get("cidr")),
      ),
      // Each hypervisor has its copy of a network.
      ...new Map(
        ofKind(resources, "LibvirtNetwork").flatMap((each) =>
          named(`the network ${each.get("name")}`, [each.get("spec.cidr"), each.get("spec.secondCidr")].join()),
        ),
      ),
      ...reserved.flatMap((cidr) => named("a reserved range", cidr)),
    ];
    const clusters = ofKind(resources, "ClusterInit").map((each) => [
      ...named("podCidr", each.get("spec.podCidr")),
      ...named("serviceCidr", each.get("spec.serviceCidr")),
    ]);
    // Two clusters may well use the same ranges inside.
    for (const ranges of [[], ...clusters].map((own) => [...own, ...shared]))
      for (const [index, [what, range]] of ranges.entries())
        for (const [other, its] of ranges.slice(index + 1))
          if (range.overlaps(its) && !what.startsWith("a reserved")) yield `${what} overlaps ${other}.`;
  },
};

const noOpenPorts: Rule = {
  name: "no-open-ports",
  fix: "List your own networks in allowFrom, and keep vncAddress on 127.0.0.1.",
  *each(resource) {
    if (resource.get<boolean>("hardware.vnc") && !/^(127\.|::1$)/.test(resource.get("hardware.vncAddress") ?? ""))
      yield "VNC, which has no password, listens beyond the hypervisor.";
    const exposed = (first: number, last: number): string[] =>
      Object.entries(GUARDED_PORTS).flatMap(([what, [from = 0, to = 0]]) =>
        first <= to && last >= from ? `${what} is open to the world.` : [],
      );
    const { props } = resource;
    if (
      resource.is("secGroupRule:SecGroupRule") &&
      props.direction === "ingress" &&
      ["tcp", "6", ""].includes(resource.get("protocol") ?? "")
    ) {
      const from = resource.get("remoteIpPrefix");
      const namesSource = ["remoteIpPrefix", "remoteGroupId", "remoteAddressGroupId"].some(
        (key) => key in props && props[key] !== "",
      );
      if (from ? isWorld(from) : !namesSource)
        yield* exposed(resource.get<number>("portRangeMin") || 1, resource.get<number>("portRangeMax") || 65535);
    }
    if (
      resource.is("listener:Listener") &&
      (!("allowedCidrs" in props) || resource.values<string>("allowedCidrs").some(isWorld))
    )
      yield* exposed(Number(props.protocolPort), Number(props.protocolPort));
  },
};

export const NETWORK_RULES = [mtuFits, addressRanges, noOpenPorts];
