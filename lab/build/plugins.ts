import * as path from "node:path";
import { labSource } from "../paths";
import { goPrograms } from "./go-programs";

/** Each answers for the release of its SDK that package.json pins. */
const VERSIONS = { openstack: "3.15.2", kubernetes: "4.25.0", command: "1.2.1", random: "4.21.6" };
export type PluginName = keyof typeof VERSIONS;

/** Two are built from their Go modules. The others are not published as such, and have stand-ins. */
export async function plugin(name: PluginName): Promise<{ version: string; program: string }> {
  const program =
    name === "command" || name === "random"
      ? labSource("stand-ins", `${name}-plugin.js`)
      : path.join(await goPrograms(`${name}-plugin`), "plugin");
  return { version: VERSIONS[name], program };
}
