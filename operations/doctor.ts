// Checks of a stack's targets that change nothing.
import { Bundle } from "../clients/archive/bundle";
import { openKubeconfig } from "../clients/kubernetes/kubeconfig";
import { Virsh } from "../clients/libvirt/virsh";
import { Nova } from "../clients/openstack/nova";
import { Session } from "../clients/openstack/session";
import { planCluster } from "../model/cluster-plan";
import type { Deployment } from "../model/deployment";
import { bulleted, UserError } from "../model/errors";
import type { Layout } from "../model/layout/layout";
import { needsOf } from "../model/layout/offline";
import { missingFromBundle } from "./bundle/check";
import { isControlPlane } from "../model/machine";
import { withKeys } from "./machines/first-contact";
import { requireVirtualization } from "./machines/libvirt/domains";
import { inspectFleet } from "./distributions/kubeadm/preflight";
import { survey } from "./machines/survey";

/** It throws what is wrong, and how to fix it. */
export type Check = () => unknown;

export const HOSTS_CHECK = "the hosts";

function hostChecks(
  { config, nodes, mtu }: Extract<Layout, { backend: "hosts" }>,
  deployment?: Deployment,
): Record<string, Check> {
  const trust = new Map(deployment?.machines.map((each) => [each.name, each.trust]));
  const members = nodes.filter(({ role }) => role !== "none");
  const hosts = Object.fromEntries(
    members.map(({ name, address, secondAddress, ssh, role }) => [
      name,
      {
        name,
        address,
        secondAddress,
        ssh: withKeys(ssh, trust.get(name)),
        controlPlane: isControlPlane(role),
        isEtcd: role === "etcd" || undefined,
      },
    ]),
  );
  const { name: clusterName, kubernetes, k3s, microk8s, existing } = config;
  const plan = kubernetes && planCluster({ clusterName, kubernetes, mtu: mtu.network ?? undefined }, members);
  const distribution = k3s ? "k3s" : microk8s && "microk8s";
  const kubeconfig = existing && {
    text: existing.kubeconfig,
    file: existing.kubeconfigFile,
    context: existing.context,
  };
  return {
    [HOSTS_CHECK]: () =>
      plan
        ? inspectFleet(deployment?.cluster.id ?? "", { hosts, requirements: plan.requirements })
        : survey({ hosts, distribution }),
    ...(kubeconfig && { "the cluster's API": async () => (await openKubeconfig(kubeconfig, 0)).list("/api/v1/nodes") }),
  };
}

function libvirtChecks({ nodes, libvirt }: Extract<Layout, { backend: "libvirt" }>): Record<string, Check> {
  const check = (name: string, uri: string) => async (): Promise<void> => {
    await Virsh.at(uri).run(["version"]);
    await requireVirtualization({ uri, name }, libvirt);
  };
  return Object.fromEntries(nodes.map(({ hypervisor: { name, uri } }) => [`the hypervisor ${name}`, check(name, uri)]));
}

function cloudChecks(layout: Layout): Record<string, Check> {
  const { openstack, magnum, openshift } = layout.config;
  const session = (): Promise<Session> =>
    Session.of({ name: (openstack ?? magnum ?? openshift)?.cloud, region: (openstack ?? magnum)?.region });
  const servers = layout.backend === "openstack" ? layout.nodes : [];
  const flavors = [
    ...servers,
    ...Object.values(magnum?.nodeGroups ?? {}),
    ...(openshift ? [openshift.controlPlane, openshift.workers] : []),
  ];
  const inNova = (find: (nova: Nova) => Promise<unknown>) => async (): Promise<unknown> =>
    find(new Nova(await session()));
  return {
    "the cloud's credentials": async () => (await session()).projectId(),
    ...Object.fromEntries(
      flavors.flatMap(({ flavor }) =>
        flavor ? [[`the flavor ${flavor}`, inNova((nova) => nova.flavor(flavor))]] : [],
      ),
    ),
    ...Object.fromEntries(servers.map(({ image }) => [`the image ${image}`, inNova((nova) => nova.imageId(image))])),
  };
}

function backendChecks(layout: Layout, deployment?: Deployment): Record<string, Check> {
  if (layout.backend === "hosts") return hostChecks(layout, deployment);
  return layout.backend === "libvirt" ? libvirtChecks(layout) : cloudChecks(layout);
}

export function targetChecks(layout: Layout, deployment?: Deployment): Record<string, Check> {
  const { offline } = layout.config;
  const needs = needsOf(layout.config);
  const checks = backendChecks(layout, deployment);
  if (offline === undefined || needs === undefined) return checks;
  const bundle = async (): Promise<void> => {
    const missing = await missingFromBundle((await Bundle.open(offline)).manifest, needs);
    if (missing.length > 0)
      throw new UserError(`Make it again with \`kubestead bundle create\`. It lacks:\n${bulleted(missing)}`);
  };
  return { "the bundle": bundle, ...checks };
}
