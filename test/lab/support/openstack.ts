import { devSettings, lab, Stack } from "./stack";

export async function startCloud() {
  await Promise.all([lab.cloud.start(), lab.installPlugin("openstack")]);
}

export const openCloudStack = (name: string, folder?: string, env = {}) =>
  Stack.open(name, folder, { ...lab.cloud.environment, ...env });

/** The `openstack` client's JSON, as the project's own user. */
export const os = async (...args: string[]) => JSON.parse(await lab.cloud.client("demo", [...args, "-f", "json"]));
export const asAdmin = async (...args: string[]) =>
  JSON.parse(await lab.cloud.client("admin", [...args, "-f", "json"]));

/** The dev stack's Kubernetes settings, which suit containers, without its endpoint. */
export function containerSettings() {
  const { kubernetes, sources } = devSettings();
  return { kubernetes: { ...kubernetes, endpoint: undefined }, sources };
}

/** Everything in the project, but for what a cloud comes with. */
export async function leftovers() {
  const kinds = [
    "server",
    "server group",
    "volume",
    "network",
    "router",
    "port",
    "floating ip",
    "security group",
    "loadbalancer",
  ];
  const all = [...kinds, "stack", "coe cluster", "coe cluster template", "application credential"];
  const listings = await Promise.all(
    all.map(async (kind) =>
      (await os(...kind.split(" "), "list")).map((each) => `${kind} ${each.Name ?? each.name ?? each.ID}`),
    ),
  );
  return listings.flat().filter((each) => !["network public", "security group default"].includes(each));
}
