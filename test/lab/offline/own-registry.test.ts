// A closed site that has a registry already.
import * as fs from "node:fs";
import * as path from "node:path";
import { debian } from "../../../lab/build/debian";
import { GATEWAY } from "../../../lab/network";
import { LoopbackRegistry } from "../../../lab/services/loopback-registry";
import { EditedStack } from "../support/edited-stack";
import { devSettings, lab } from "../support/stack";

const host = lab.node({ name: "cp1", number: 11 });
const site = new EditedStack("own-registry");
let registry: LoopbackRegistry;

beforeAll(async () => {
  registry = await LoopbackRegistry.start(path.join(lab.folder, "site-registry"), {
    network: lab.network,
    address: GATEWAY,
  });
  await Promise.all([site.open(), host.powerOn()]);
});

afterAll(async () => {
  await Promise.all([registry.stop(), host.remove()]);
  await lab.upstream.restart();
});

test("with `offline.registry`, that one is seeded, and the cluster is built from it with upstream stopped", async () => {
  const settings = devSettings();
  const key = fs.readFileSync(path.join(await debian("trixie"), "repository/key.asc"), "utf8");
  settings.sources.apt = [{ url: `http://${GATEWAY}/debian/{codename}`, suite: "./", key }];
  settings.hosts.nodes = [{ name: host.name, address: host.address, role: "both" }];
  settings.offline = {
    bundle: "site.bundle",
    platforms: [{ os: "debian-13" }],
    mirror: host.name,
    serve: ["apt", "files"],
    registry: { url: `http://${registry.host}/k8s` },
  };
  site.write(settings);
  await site.createBundle();
  await lab.upstream.stop();

  expect(await site.stack.up()).toContain("DNS answers");

  expect(registry.uploads).toBeGreaterThan(5);
  expect(await host.shell("pgrep -x docker-registry; true")).toBe("");
  await site.stack.expectNoChanges();
});
