// Writes down a running kubeadm cluster as a stack file. It changes nothing, on the hosts or in the cluster.
import type { KubernetesApi } from "../../clients/kubernetes/api";
import { Host } from "../../clients/ssh/host";
import { configFor } from "../../clients/ssh/user-config";
import { isAddress } from "../../model/addresses";
import { planCluster } from "../../model/cluster-plan";
import { bulleted, messageOf, UserError } from "../../model/errors";
import { type HostFacts, parseFacts } from "../../model/host-facts";
import { withHandEdits } from "../../model/import/live/control-plane";
import { liveDraft, type LiveHost } from "../../model/import/live/draft";
import type { Draft } from "../../model/import/stack-text";
import { isControlPlaneNode, nodeAddresses, type Node } from "../../model/kubernetes-objects";
import { planLayout } from "../../model/layout/layout";
import { withBastionDefaults } from "../../model/layout/hosts";
import type { KnownMachine, SshAccess } from "../../model/machine";
import type { KubeadmSettings } from "../../model/node-settings";
import type { Tree } from "../../model/objects";
import { clusterRequest, hostPrograms } from "../../model/releases/requests";
import { factsScript } from "../../model/scripts/facts";
import { forAll, settleAll } from "../concurrency";
import { adoptionProblems, surveyCluster, surveyNode, withRendered } from "./survey";

/** A host that may be a node, and how to log in to it. */
export interface HostLogin {
  name: string;
  groups: string[];
  ssh: SshAccess;
  /** For this reading alone. They do not go in the file. */
  secrets?: Pick<SshAccess, "password" | "sudoPassword">;
}

interface InspectedHost extends HostLogin {
  machine: KnownMachine;
  facts: HostFacts;
}

const addressOf = (node: Node): string => nodeAddresses(node).find(isAddress) ?? "";

/** A node is reached by its name if the user's SSH configuration has that as an alias, and else by its address. */
export async function nodeLogins(api: KubernetesApi, ssh: Omit<SshAccess, "host">): Promise<HostLogin[]> {
  return forAll(await api.list<Node>("/api/v1/nodes"), (node) => loginTo(node, ssh));
}

async function loginTo(node: Node, ssh: Omit<SshAccess, "host">): Promise<HostLogin> {
  const { name } = node.metadata;
  const ofName = await configFor({ ...ssh, host: name });
  const ofOther = await configFor({ ...ssh, host: "no-alias.invalid" });
  const isAlias =
    ofName("hostname")[0] !== name ||
    ["user", "port", "proxyjump", "proxycommand"].some((key) => ofName(key)[0] !== ofOther(key)[0]);
  return { name, groups: [], ssh: { ...ssh, host: isAlias ? name : addressOf(node) } };
}

async function inspectHosts(logins: HostLogin[]): Promise<InspectedHost[]> {
  const { results, errors } = await settleAll(logins, async (login) => {
    const ssh = withBastionDefaults({ ...login.ssh, ...login.secrets });
    const host = new Host(login.name, ssh);
    const facts = parseFacts(await host.run("inspecting it", factsScript()), Date.now() / 1000);
    return {
      ...login,
      facts,
      machine: { name: login.name, address: "", ssh, trust: { ...(await host.connect()), machineId: facts.machineId } },
    };
  });
  if (errors.length > 0) throw new UserError(`Not every host could be read:\n${bulleted(errors.map(messageOf))}`);
  return logins.flatMap(({ name }) => results.find((each) => each.name === name) ?? []);
}

const isHostOf = (node: Node, { facts }: InspectedHost): boolean =>
  facts.addresses.includes(addressOf(node)) && node.status?.nodeInfo?.machineID === facts.machineId;

function settingsOf(draft: Draft): KubeadmSettings {
  const { config, nodes, mtu } = planLayout(draft.settings);
  const { kubernetes, spec, hostSettings } = planCluster(
    { clusterName: config.name, kubernetes: draft.settings.kubernetes as never, mtu: mtu.network ?? undefined },
    nodes,
  );
  return {
    spec,
    hostSettings: {
      ...hostSettings,
      ...hostPrograms(clusterRequest(kubernetes).pinned, hostSettings.containerd.config),
    },
  };
}

export async function importLive(name: string, logins: HostLogin[]): Promise<Draft> {
  const listed = await inspectHosts(logins);
  const controlPlanes = listed.filter(({ facts }) =>
    facts.clusterFiles.includes("/etc/kubernetes/manifests/kube-apiserver.yaml"),
  );
  if (controlPlanes.length === 0)
    throw new UserError(
      "None of these hosts is a control plane that kubeadm built, and --live reads no other kind of cluster.",
    );
  const cluster = await surveyCluster(controlPlanes.map(({ machine }) => machine));

  const unlisted = cluster.nodes.filter((node) => !listed.some((host) => isHostOf(node, host)));
  const [{ ssh: firstLogin, secrets }] = listed as [InspectedHost];
  const { host, ...likeTheFirst } = firstLogin;
  const others = await inspectHosts(
    await forAll(unlisted, async (node) => ({ ...(await loginTo(node, likeTheFirst)), secrets })),
  );
  const machines: Record<string, KnownMachine> = {};
  const found = await forAll([...listed, ...others], async (inspected): Promise<LiveHost[]> => {
    const node = cluster.nodes.find((each) => isHostOf(each, inspected));
    if (node === undefined) return [];
    const machine = { ...inspected.machine, name: node.metadata.name, address: addressOf(node) };
    machines[machine.name] = machine;
    const ssh = {
      ...inspected.ssh,
      host: inspected.ssh.host === machine.address ? undefined : inspected.ssh.host,
      user: inspected.ssh.user ?? machine.trust.route?.user,
    };
    const { facts, groups } = inspected;
    return [
      {
        name: machine.name,
        address: machine.address,
        controlPlane: isControlPlaneNode(node),
        survey: await surveyNode(machine),
        node,
        facts,
        groups,
        ssh,
      },
    ];
  });
  const hosts = found.flat();

  const draft = liveDraft(name, cluster, hosts);
  const { spec } = settingsOf(draft);
  const rendered = await forAll(hosts, (each) => withRendered(each, machines[each.name] as KnownMachine, spec));
  draft.settings.kubernetes = withHandEdits(draft.settings.kubernetes as Tree, rendered);

  const decide = (text: string): number => draft.comments.push([[], `DECIDE: ${text}`]);
  for (const problem of await adoptionProblems({ cluster, hosts, machines }, settingsOf(draft), true))
    decide(`\`pulumi up\` would refuse this. ${problem}`);
  for (const outsider of listed.filter((inspected) => !cluster.nodes.some((node) => isHostOf(node, inspected))))
    decide(`${outsider.name} is no node of the cluster, and was left out.`);
  for (const { metadata } of unlisted)
    decide(`the node ${metadata.name} was not listed. It is in the cluster, so it is in this file.`);
  for (const [key, value] of Object.entries(secrets ?? {}))
    if (value !== undefined)
      decide(`a password was not copied. Run: pulumi config set --secret --path 'kubestead:cluster.hosts.ssh.${key}'`);
  return draft;
}
