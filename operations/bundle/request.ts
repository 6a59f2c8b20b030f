import type { Registry } from "../../clients/registry/registry";
import { Host } from "../../clients/ssh/host";
import { isServed } from "../../model/bundle/needs";
import { mergeAlike, REQUEST_VERSION, type SiteRequest, type System } from "../../model/bundle/request";
import type { DeployedAirGap, Deployment } from "../../model/deployment";
import { messageOf } from "../../model/errors";
import { keyedLines } from "../../model/host-facts";
import type { KnownMachine } from "../../model/machine";
import { parseManifest } from "../../model/oci/manifest";
import { INSTALLED_PACKAGES } from "../../model/os";
import { forAll, settleAll } from "../concurrency";
import { reach } from "../machines/first-contact";
import { mirrorState } from "../mirror/state";
import { registryOf } from "../seed/target";

type Sizes = Record<string, number>;

async function systemOf(machine: KnownMachine): Promise<System> {
  const found = keyedLines(await Host.of(machine).run("listing its packages", INSTALLED_PACKAGES));
  const packages = found("package").map((line) => line.split(" ") as [string, string]);
  return { machines: [machine.name], platform: found("platform")[0] ?? "", packages: Object.fromEntries(packages) };
}

async function noteHeld(registry: Registry, repository: string, digest: string, held: Sizes): Promise<void> {
  const bytes = digest in held ? undefined : await registry.manifest(repository, digest);
  if (bytes === undefined) return;
  const { children = [], blobs } = parseManifest(bytes, `a manifest of ${repository}`, digest);
  held[digest] = bytes.length;
  for (const child of children) await noteHeld(registry, repository, child.digest, held);
  for (const blob of blobs) if (await registry.hasBlob(repository, blob)) held[blob.digest] = blob.size;
}

/** What the registry really has of the bundle in use. Other images are not counted on, since they may be pruned. */
async function repositoriesOf({ registry: seeded }: DeployedAirGap): Promise<Record<string, Sizes>> {
  if (seeded === undefined) return {};
  const registry = registryOf(seeded, seeded.keys);
  await registry.requireRegistry();
  const repositories = new Map<string, Sizes>();
  const note = ({ repository, digest }: { repository: string; digest: string }): Promise<void> => {
    const name = registry.prefix === "" ? repository : repository.slice(registry.prefix.length + 1);
    const held = repositories.get(name) ?? {};
    repositories.set(name, held);
    return noteHeld(registry, repository, digest, held);
  };
  await forAll(seeded.images, note, 6);
  return Object.fromEntries(repositories);
}

/** Asks every machine and the mirror, and changes nothing. A machine that is off must not hold up the others' updates. */
export async function describeSite(
  { owner, version = "", machines, others }: Deployment,
  airGap: DeployedAirGap,
  say: (text: string) => void,
): Promise<SiteRequest> {
  const { mirror, inventory } = airGap;
  const held = mirror && (await mirrorState(Host.of(await reach(mirror.machine))));
  const bundle = held?.bundle ?? mirror?.bundleId ?? airGap.bundleId;
  const contents = bundle === airGap.bundleId ? inventory : undefined;
  // These are on the hypervisors. Each delta fetches them anyway, and so learns their sizes.
  const vmImages = (contents ?? []).filter(({ name }) => !isServed(name)).map(({ digest }) => [digest, 0] as const);

  const asked = [
    ...machines.map((machine) => () => Promise.resolve(machine)),
    ...others.map((each) => () => reach(each)),
  ];
  const { results, errors } = await settleAll(mirror?.services.includes("apt") ? asked : [], async (find) =>
    systemOf(await find()),
  );
  for (const error of errors)
    say(`warning: a machine is left out, and may not get all its updates: ${messageOf(error)}`);
  return {
    kubesteadRequest: REQUEST_VERSION,
    created: new Date().toISOString(),
    stack: owner,
    site: mirror?.site,
    kubernetes: version,
    systems: mergeAlike(results),
    mirror: {
      bundle,
      contents,
      files: { ...Object.fromEntries(vmImages), ...held?.files },
      repositories: await repositoriesOf(airGap),
    },
  };
}
