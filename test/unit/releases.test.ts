import fc from "fast-check";
import { builtInImages } from "../../model/addons/built-in";
import { availableIn, missingStops } from "../../model/bundle/contents";
import { stopsOf, upgradePath, whyNoPath } from "../../model/releases/path";
import { chooseReleases, keptReleases, type ReleaseRequest, whyNoStep } from "../../model/releases/record";
import { NEWEST_MINOR, OLDEST_MINOR, whyContainerdIsTooOld, whyUnsupported } from "../../model/releases/support";
import { MINORS } from "../../model/releases/table";
import { minorOf } from "../../model/versions";
import { SEEDED } from "../support/settings";

describe("the table", () => {
  test.each(Object.entries(MINORS))("agrees with itself on 1.%s", (minor, { stop, k3sStop = stop, defaults }) => {
    expect([stop, k3sStop, defaults.crictl].map(minorOf)).toEqual(Array(3).fill(Number(minor)));
    expect(whyContainerdIsTooOld(defaults.containerd, stop)).toBeUndefined();
    expect(whyNoStep((MINORS[Number(minor) - 1] ?? { defaults }).defaults, defaults)).toBeUndefined();
  });

  test.each([
    ["1.35.1", "2027-02-28", undefined],
    ["1.35.1", "2027-03-01", "end of life on 2027-02-28"],
    ["v1.34.3+k3s1", "2026-12-30", "end of life on 2026-10-27"],
    ["1.29/stable", "2026-12-30", "end of life before"],
    ["1.45.0", "2026-12-30", "newer than this kubestead"],
  ])("judges %s on %s", (version, day, warning) =>
    expect(whyUnsupported(version, new Date(day))).toEqual(warning && expect.stringContaining(warning)),
  );
});

describe("the path of an upgrade", () => {
  test("from 1.34 to 1.37 drains workers once, and raises etcd before its next minor", () =>
    expect(stopsOf("kubeadm", "1.34.3", "1.37.3", true)).toEqual([
      { version: "1.35.12", withWorkers: false },
      { version: "1.36.8", withWorkers: false },
      { version: "1.37.3", withWorkers: true, etcdFirst: "3.6.11-0" },
    ]));

  test("skips no minor, and leaves no kubelet more than three behind", () => {
    const minor = fc.integer({ min: OLDEST_MINOR, max: NEWEST_MINOR });
    const property = fc.property(minor, minor, (a, b) => {
      const from = Math.min(a, b);
      const to = Math.max(a, b);
      let servers = from;
      let workers = from;
      for (const { version, withWorkers } of stopsOf("kubeadm", `1.${from}.0`, `1.${to}.1`, true)) {
        expect(minorOf(version) - servers).toBeLessThanOrEqual(1);
        servers = minorOf(version);
        expect(servers - workers).toBeLessThanOrEqual(3);
        if (withWorkers) workers = servers;
      }
      expect([servers, workers]).toEqual([to, to]);
    });
    fc.assert(property, SEEDED);
  });

  test("is made of channels on MicroK8s", () =>
    expect(upgradePath("microk8s", "1.33/stable", "1.35/edge")).toEqual(["1.34/stable", "1.35/edge"]));

  test("is refused downwards, and through a minor that the table lacks", () => {
    expect(whyNoPath("kubeadm", "1.36.1", "1.35.9")).toContain("downgrade");
    expect(whyNoPath("k3s", "v1.36.2+k3s1", "v1.38.0+k3s1")).toContain("leads through 1.37");
  });

  test("must be whole in a bundle", () => {
    const bundle = { kubernetes: { version: "1.37.3", stops: ["1.36.8"] } } as never;
    expect([missingStops(bundle, "1.35.0"), missingStops(bundle, "1.34.3")]).toEqual([[], ["1.35.12"]]);
  });
});

describe("a default release", () => {
  const request = (kubernetes: string, more = {}): ReleaseRequest => ({
    kubernetes,
    used: ["containerd", "runc", "cilium"],
    pinned: {},
    ...more,
  });
  const older = chooseReleases(request("1.34.3"), {}, true);

  test("is upstream's for a new cluster", () =>
    expect(chooseReleases(request("1.37.3"), {}, false).releases).toEqual({
      containerd: "2.3.9",
      runc: "1.5.4",
      cilium: "1.20.5",
    }));

  test("stays as it is on an older cluster, which is told what is newer", () => {
    expect(older.releases).toEqual({ containerd: "distribution", runc: "distribution", cilium: "1.18.4" });
    expect(chooseReleases(request("1.34.9"), older.record, false)).toEqual(older);
    expect(keptReleases(request("1.34.9"), older.releases)).toEqual([
      expect.stringMatching(/^kubernetes.containerd.version: .*2.3.9 is newer/),
      expect.stringMatching(/^kubernetes.cilium.version: .*1.19.11 is newer/),
    ]);
  });

  test("moves with the minor, Cilium by one step, and returns when that edit is taken back", () => {
    const raised = chooseReleases(request("1.37.3"), older.record, false);
    expect(raised.releases).toEqual({ containerd: "2.3.9", runc: "1.5.4", cilium: "1.19.11" });
    expect(chooseReleases(request("1.34.3"), raised.record, false).releases).toEqual(older.releases);
  });

  test("of runc comes with an upstream containerd", () => {
    const pinned = { containerd: "2.3.9" };
    expect(chooseReleases(request("1.34.3", { pinned }), older.record, false).releases.runc).toBe("1.5.4");
  });

  test.each(["metricsServer", "dashboard", "localPath", "nodeLocalDns"] as const)("takes a bundle's own %s", (name) => {
    const bundle = { files: {}, images: builtInImages({ [name]: "0.0.1" }).map((image) => ({ name: image })) };
    const available = availableIn(bundle as never, { releases: [], images: [] } as never);
    expect(chooseReleases({ used: [name], pinned: {}, available }, {}, false).releases).toEqual({ [name]: "0.0.1" });
  });

  test("gives way to what a bundle has", () => {
    const available = { containerd: ["2.3.1"], runc: [] };
    const { releases } = chooseReleases(request("1.37.3", { available }), {}, false);
    expect(releases).toMatchObject({ containerd: "2.3.1", runc: "distribution" });
  });
});
