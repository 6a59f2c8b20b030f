// What a bundle has and lacks, against what a stack needs.
import { imagePrefix, BUILT_IN_ADDONS } from "../addons/built-in";
import { canonical } from "../objects";
import { upgradePath } from "../releases/path";
import type { Available, ReleaseName } from "../releases/record";
import { distributionOfRelease } from "./k3s";
import type { BundleManifest } from "./manifest";
import { type BundleNeeds, HOST_PROGRAMS, RELEASE_FOLDERS, releasePath } from "./needs";

function* missingImages(bundle: BundleManifest, needs: BundleNeeds): Generator<string> {
  if (needs.images === undefined) return;
  if (bundle.kubernetes.imageSettings !== needs.imageSettings)
    yield "the images that kubernetes.kubeadm.cluster now asks for";
  for (const name of new Set([...bundle.kubernetes.images, ...needs.images])) {
    const image = bundle.images.find((each) => each.name === name);
    const lacking = needs.architectures.filter((arch) => !image?.architectures.includes(arch));
    if (lacking.length > 0) yield `the image ${name}${image === undefined ? "" : ` for ${lacking.join(", ")}`}`;
  }
}

/** Everything that the stack needs and the bundle lacks. */
export function missingFrom(bundle: BundleManifest, needs: BundleNeeds): string[] {
  const missing =
    bundle.kubernetes.version === needs.version
      ? []
      : [`Kubernetes ${needs.version} (it has ${bundle.kubernetes.version})`];
  missing.push(...missingImages(bundle, needs));
  for (const [platform, names] of Object.entries(needs.packages)) {
    const present = bundle.packages[platform];
    if (present === undefined) missing.push(`all packages for ${platform}`);
    else
      missing.push(
        ...names.filter((name) => !present.includes(name)).map((name) => `the package ${name} for ${platform}`),
      );
  }
  missing.push(
    ...[...needs.releases.map(releasePath), ...(needs.k3sFiles ?? [])]
      .filter((path) => !(path in bundle.files))
      .map((path) => `the file ${path}`),
  );
  missing.push(
    ...Object.entries(needs.documents)
      .filter(([path]) => !(path in bundle.files))
      .map(([, source]) => `the file ${source}`),
  );
  for (const [key, source] of Object.entries(needs.archives ?? {}))
    if (!(key in bundle.fingerprints)) missing.push(`the images in ${source}`);
  // Format 1 left the charts of add-ons to the user.
  for (const [key, label] of Object.entries(bundle.version === 1 ? {} : (needs.charts ?? {})))
    if (!bundle.charts.some((chart) => chart.key === key)) missing.push(`the chart ${label}`);
  return missing;
}

/** The stops that an upgrade from `from` needs and the bundle lacks. */
export function missingStops({ kubernetes }: BundleManifest, from: string): string[] {
  const path = upgradePath(distributionOfRelease(kubernetes.version), from, kubernetes.version);
  return path.slice(0, -1).filter((stop) => !kubernetes.stops?.includes(stop));
}

/** Whether a bundle that had all of `checked` has all of `needs`. */
export function isCoveredBy(needs: BundleNeeds, checked: BundleNeeds, checksCharts: boolean): boolean {
  const items = ({
    images = [],
    releases,
    k3sFiles = [],
    documents,
    archives = {},
    charts = {},
  }: BundleNeeds): string[] => [
    ...images,
    ...releases.map(releasePath),
    ...k3sFiles,
    ...Object.keys({ ...documents, ...archives, ...(checksCharts && charts) }),
  ];
  const rest = ({ version, imageSettings, architectures, packages, images }: BundleNeeds): string =>
    canonical([version, imageSettings, architectures, packages, !images]);
  const had = new Set(items(checked));
  return rest(needs) === rest(checked) && items(needs).every((item) => had.has(item));
}

export function availableIn({ files, images }: BundleManifest, needs: BundleNeeds): Available {
  const available: Available = {};
  function note(name: ReleaseName, prefix: string, candidates: string[]): void {
    const rests = candidates.filter((each) => each.startsWith(prefix)).map((each) => each.slice(prefix.length));
    available[name] = [...new Set(rests.map((rest) => rest.replace(/[/@].*/, "")))];
  }
  if (needs.releases.length > 0)
    for (const name of HOST_PROGRAMS) note(name, `${RELEASE_FOLDERS[name]}/v`, Object.keys(files));
  const names = images.map(({ name }) => name);
  if (needs.images !== undefined) for (const name of BUILT_IN_ADDONS) note(name, imagePrefix(name), names);
  return available;
}
