import * as pulumi from "@pulumi/pulumi";
import { unpackChart } from "../../clients/archive/unpack-chart";
import { chartKey, type ChartSource, isRemote } from "../../model/bundle/charts";
import type { Contents } from "../../model/bundle/delivery";
import type { Item } from "../../model/bundle/fields";
import { hasImage } from "../../model/bundle/inventory";
import { imagesInObjects } from "../../model/bundle/manifest-images";
import type { OfflineConfig } from "../../model/config/offline";
import { messageOf } from "../../model/errors";
import { formatImageName, tryParseImageName } from "../../model/oci/reference";

/** How an offline stack's `addons.charts` are installed. */
export class BundledCharts {
  private items?: Item[];

  constructor(
    private readonly offline: OfflineConfig,
    private readonly contents: pulumi.Output<Contents | undefined>,
    private readonly inventory: pulumi.Output<string | undefined>,
  ) {}

  /** A chart from a repository is taken from the bundle, if that has it. */
  sourceOf(release: string, source: ChartSource): pulumi.Output<ChartSource> {
    const found = pulumi.all([this.contents, this.inventory]).apply(async ([contents, inventory]) => {
      // A transform takes no Output, so this is noted on the way to the chart, which it comes after.
      this.items = inventory ? (JSON.parse(inventory) as Item[]) : undefined;
      const digest = contents?.charts?.[chartKey(source)];
      if (digest === undefined || !isRemote(source) || this.offline.exclude.includes(release)) return source;
      const chart = await unpackChart(this.offline, digest).catch((error: unknown) => {
        throw new pulumi.RunError(`addons.charts.${release} comes from the bundle: ${messageOf(error)}`);
      });
      return { chart };
    });
    return pulumi.unsecret(found);
  }

  /** Values can change a chart's images. That is no error, since the mirror also has what was pushed to it by hand. */
  warningOfImages(release: string, subject: pulumi.Resource): pulumi.ResourceTransform {
    const settled = new Set(this.offline.exclude.flatMap((text) => tryParseImageName(text) ?? []).map(formatImageName));
    return ({ props, custom }) => {
      const { items } = this;
      if (!custom || items === undefined || this.offline.exclude.includes(release)) return undefined;
      for (const image of imagesInObjects([props]).certain.filter((each) => !hasImage(items, each))) {
        if (!settled.has(image))
          void pulumi.log.warn(
            `${this.offline.bundle} lacks the image ${image}, which the chart ${release} names.`,
            subject,
          );
        settled.add(image);
      }
      return undefined;
    };
  }
}
