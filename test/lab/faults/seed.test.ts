// A RegistrySeed resource and a real registry, through the real pulumi.
import * as fs from "node:fs";
import * as path from "node:path";
import { OciLayout } from "../../../lab/build/oci-layout";
import { run, until } from "../../../lab/processes";
import { installPackages } from "../../../lab/requirements";
import { LoopbackRegistry } from "../../../lab/services/loopback-registry";
import { copyCheckout, lab, Stack } from "../support/stack";

test("seed: SIGKILL during an upload writes no tag, and the next run sends only the rest", async () => {
  await installPackages(["skopeo"]);
  const folder = await copyCheckout("seed");
  const layout = new OciLayout(path.join(folder, "images"));
  const layers = [];
  for (const megabytes of [1, 400]) layers.push(await layout.layer(megabytes * 2 ** 20));
  layout.name("example.com/app:1", layout.image(layers));
  const registry = await LoopbackRegistry.start(path.join(lab.folder, "seeded"), { network: lab.network });
  try {
    const args = JSON.stringify({ source: "images", to: `http://${registry.host}` });
    fs.writeFileSync(path.join(folder, "program.js"), `new (require("kubestead").RegistrySeed)("images", ${args});`);
    const stack = await Stack.open("seed", folder);
    const repository = path.join(registry.storage, "docker/registry/v2/repositories/example.com/app");

    await stack.killUp(/seeding 1 image/, () => until("the small blobs", 30, () => registry.uploads >= 2));
    expect(fs.existsSync(path.join(repository, "_manifests"))).toBe(false);
    expect(await stack.up()).toContain("1 blobs uploaded, 0 mounted, 2 there already");
    const image = `docker://${registry.host}/example.com/app:1`;
    await run(lab.network.inside(["skopeo", "copy", "--src-tls-verify=false", image, `oci:${folder}/pulled`]));
    await stack.expectNoChanges();
  } finally {
    await registry.stop();
  }
});
