import * as pulumi from "@pulumi/pulumi";
import { type Available, keptReleases, type ReleaseRequest, type Releases } from "../model/releases/record";
import { Managed } from "./managed";

export interface ReleasesArgs {
  request: ReleaseRequest;
  available?: pulumi.Input<Available | undefined>;
  owner?: string;
  adopts?: boolean;
}

/** Both are known at preview too. */
export interface Defaults {
  releases: pulumi.Output<Releases>;
  hasSafeDefaults: pulumi.Output<boolean | undefined>;
}

/** `after` must lead to the survey of the cluster's hosts, if there is one. */
export function declareDefaults(
  name: string,
  { request, ...inputs }: ReleasesArgs,
  parent: pulumi.Resource,
  after: pulumi.Resource,
): Defaults {
  const resource = new Managed("Releases", name, { ...request, ...inputs }, { parent, dependsOn: after }, [
    "chosen",
    "hasSafeDefaults",
  ]);
  const releases = resource.output("chosen").apply((text) => {
    const chosen = JSON.parse(text ?? "{}") as Releases;
    for (const warning of keptReleases(request, chosen)) void pulumi.log.warn(warning, parent);
    return chosen;
  });
  return { releases, hasSafeDefaults: resource.output("hasSafeDefaults") };
}
