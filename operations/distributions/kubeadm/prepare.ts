import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { step, warn } from "../../../clients/progress";
import { Host, type RunOptions } from "../../../clients/ssh/host";
import {
  type Inheritance,
  inheritedFiles,
  type InheritedFiles,
  withInheritance,
} from "../../../model/adoption/inheritance";
import { credentialsIn } from "../../../model/config/sources";
import { keyedLines } from "../../../model/host-facts";
import type { HostSettings } from "../../../model/host-settings";
import type { KnownMachine } from "../../../model/machine";
import type { KubeadmSettings } from "../../../model/node-settings";
import type { ReleaseName } from "../../../model/releases/record";
import {
  adjustScript,
  configureScript,
  type Installed,
  localProxyScript,
  preparationDigest,
  UNINSTALL_SCRIPT,
} from "../../../model/scripts/configure";
import { installScript } from "../../../model/scripts/install";
import { claimScript, RELEASE_SCRIPT, reserveScript } from "../../../model/scripts/kubeadm";
import { INSTALLED_RELEASES } from "../../../model/scripts/programs";
import type { Script } from "../../../model/scripts/shell";
import type { NodeState } from "./node-state";

const runOptions = ({ sources, files = [] }: HostSettings): RunOptions => ({
  seconds: 3600,
  secrets: [...credentialsIn(sources), ...files.map(({ content }) => content)],
});

async function install(machine: KnownMachine, settings: HostSettings): Promise<Installed> {
  const script = installScript(settings, machine.address);
  const found = keyedLines(await Host.of(machine).run("installing its programs", script, runOptions(settings)));
  return {
    containerdVersion: found("containerd")[0] ?? "",
    sandboxImage: found("sandbox")[0] ?? "",
    device: found("device")[0] ?? "",
  };
}

async function configure(machine: KnownMachine, doing: string, script: Script, settings: HostSettings): Promise<void> {
  const output = await step(machine.name, doing, () => Host.of(machine).run(doing, script, runOptions(settings)));
  for (const key of keyedLines(output)("unrestored"))
    warn(machine.name, `${key} has no known value from before kubestead. It gets its default at the next reboot.`);
}

/** Makes a host ready for kubeadm. What is in place already is left alone, but containerd may restart. */
export async function prepare(
  machine: KnownMachine,
  clusterId: string,
  settings: HostSettings,
  inherited?: InheritedFiles,
): Promise<void> {
  const { name, address } = machine;
  const installing = `installing containerd and Kubernetes ${settings.version}`;
  const installed = await step(name, installing, () => install(machine, settings));
  const script = configureScript(settings, { name, address, clusterId }, installed, inherited);
  await configure(machine, `configuring the kernel and containerd ${installed.containerdVersion}`, script, settings);
}

/** The same for any node of a cluster. `hostSettings` are the node's own. */
export function prepareAs(
  machine: KnownMachine,
  clusterId: string,
  settings: KubeadmSettings,
  inheritance?: Inheritance,
): Promise<void> {
  if (inheritance === undefined) return prepare(machine, clusterId, settings.hostSettings);
  const hostSettings = withInheritance(settings.hostSettings, inheritance);
  return prepare(machine, clusterId, hostSettings, inheritedFiles(inheritance, { ...settings, hostSettings }));
}

/** For a host that is about to join. No roll reaches one that is no node, so it may have older settings. */
export async function prepareIfStale(
  machine: KnownMachine,
  { preparedWith }: Pick<NodeState, "preparedWith">,
  clusterId: string,
  settings: HostSettings,
): Promise<void> {
  if (preparedWith !== preparationDigest(settings, machine.address)) await prepare(machine, clusterId, settings);
}

/** Settles the releases that a rebuilt VM is to have as its cluster does. */
export async function withCopiedReleases(
  link: ClusterLink,
  { copiedReleases, ...settings }: HostSettings,
): Promise<HostSettings> {
  if (copiedReleases === undefined) return settings;
  const found = keyedLines(
    await link.ask(({ host }) => host.run("reading its programs' releases", INSTALLED_RELEASES)),
  );
  const choose = (name: ReleaseName, own: string | undefined): string | undefined =>
    copiedReleases.includes(name) ? found(name)[0] : own;
  const { containerd, crictlVersion, cniPluginsVersion } = settings;
  return {
    ...settings,
    containerd: {
      ...containerd,
      version: choose("containerd", containerd.version),
      runcVersion: choose("runc", containerd.runcVersion),
    },
    crictlVersion: choose("crictl", crictlVersion),
    cniPluginsVersion: choose("cniPlugins", cniPluginsVersion) ?? cniPluginsVersion,
  };
}

/** Gives a running node the settings that restart nothing of Kubernetes. */
export async function adjust(machine: KnownMachine, settings: HostSettings): Promise<void> {
  await install(machine, settings);
  await configure(machine, "applying the new settings in place", adjustScript(settings), settings);
}

export async function updateLocalProxy(machine: KnownMachine, settings: HostSettings): Promise<void> {
  if (settings.localProxy !== undefined)
    await configure(machine, "giving its proxy the control planes", localProxyScript(settings), settings);
}

export async function unprepare(machine: KnownMachine): Promise<void> {
  const doing = "removing Kubernetes' programs and settings";
  await step(machine.name, doing, () => Host.of(machine).run(doing, UNINSTALL_SCRIPT, { seconds: 1500 }));
}

export async function claim(machine: KnownMachine, clusterId: string): Promise<void> {
  await Host.of(machine).run("adopting it", claimScript({ node: machine.name, cluster: clusterId }));
}

export async function reserve(machine: KnownMachine, clusterId: string): Promise<void> {
  await Host.of(machine).run("reserving it", reserveScript({ node: machine.name, cluster: clusterId }));
}

/** Gives back an adopted host as it runs. */
export async function release(machine: KnownMachine): Promise<void> {
  await Host.of(machine).run("releasing it", RELEASE_SCRIPT);
}
