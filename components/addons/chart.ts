import * as pulumi from "@pulumi/pulumi";
import type { AddonsConfig } from "../../model/config/addons";
import { messageOf } from "../../model/errors";
import { secretIf } from "../kubernetes/secrets";
import { withLateValues } from "../late-values";
import type { BundledCharts } from "../offline/bundled-charts";
import { kubernetesSdk } from "../sdks";
import { stateAtStart } from "../stored-state";

/** Helm could not take over its objects, and Pulumi would delete them. */
function isInstalledAsObjects(name: string, release: string): boolean {
  try {
    return (stateAtStart().resources ?? []).some(({ urn }) => urn.endsWith(`kubernetes:helm.sh/v4:Chart::${name}`));
  } catch (error) {
    throw new pulumi.RunError(
      `How the chart ${release} is installed cannot be read: ${messageOf(error)}. Set its \`asRelease\`.`,
    );
  }
}

export function declareChart(
  name: string,
  release: string,
  { namespace, values = {}, asRelease, ...named }: AddonsConfig["charts"][string],
  { secretSettings, bundled }: { secretSettings: boolean; bundled?: BundledCharts },
  options: { parent: pulumi.Resource; provider: pulumi.ProviderResource; dependsOn: pulumi.Resource[] },
): pulumi.Resource {
  const { helm } = kubernetesSdk();
  const source = bundled?.sourceOf(release, named) ?? pulumi.output(named);
  const args = {
    chart: source.apply(({ chart }) => chart),
    version: source.apply(({ version }) => version) as pulumi.Output<string>,
    repositoryOpts: source.apply(({ repository: repo }) =>
      repo === undefined ? undefined : { repo },
    ) as pulumi.Output<object>,
    name: release,
    namespace,
    values: secretIf(secretSettings, withLateValues(values)),
  };
  // A release hides its images from the preview, which an offline stack holds against its bundle.
  if (asRelease ?? (bundled === undefined && !isInstalledAsObjects(name, release)))
    return new helm.v3.Release(name, args, options);
  const transforms = bundled && [bundled.warningOfImages(release, options.parent)];
  return new helm.v4.Chart(name, args, { ...options, transforms });
}
