// Pulumi is killed after the cloud has made each object, and before the OpenStack provider has heard of it.
import * as fs from "node:fs";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../../lab/processes";
import { leftovers, openCloudStack, os, startCloud } from "../support/openstack";
import { copyExample, lab, type Stack } from "../support/stack";

const COLLECTIONS = [
  ...["networks", "subnets", "routers", "add_router_interface", "security-groups", "security-group-rules", "ports"],
  ...["floatingips", "volumes", "os-server-groups", "servers", "os-volume_attachments", "loadbalancers", "listeners"],
  ...["pools", "healthmonitors", "members", "application_credentials", "clustertemplates", "clusters"],
];
let stack: Stack;

/** Returns the collections that were being added to. */
async function killWhileMaking(collections: string[]) {
  const held = lab.cloud.withhold(new RegExp(`^(POST|PUT) .*/(${collections.join("|")})$`));
  const afterRequests = async () => {
    await until("a request to withhold", 180, () => held.withheld().length > 0);
    await sleep(3000);
  };
  await stack.killUp(/Updating/, afterRequests).finally(held.release);
  return held.withheld().map((request) => path.basename(request));
}

beforeAll(async () => {
  await startCloud();
  const folder = await copyExample("openstack-components");
  fs.rmSync(path.join(folder, "index.ts"));
  fs.cpSync(path.join(__dirname, "killed"), folder, { recursive: true });
  stack = await openCloudStack("killed", folder);
});

test("each next run takes in what the last one made, and leaves alone what only has the same name", async () => {
  const foreign = await os("router", "create", "killed");
  for (let left = COLLECTIONS; left.length > 0;) {
    const interrupted = await killWhileMaking(left);
    left = left.filter((collection) => !interrupted.includes(collection));
  }
  await stack.up();
  await stack.expectNoChanges();
  await stack.expectNoChanges("--refresh");

  expect(await os("loadbalancer", "healthmonitor", "list")).toMatchObject([{ type: "HTTPS" }]);

  await stack.destroy();
  await lab.cloud.client("demo", ["router", "delete", foreign.id]);
  expect(await leftovers()).toEqual([]);
});
