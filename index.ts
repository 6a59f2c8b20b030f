import * as pulumi from "@pulumi/pulumi";
import { slipsInStackFile, writtenSettings } from "./clients/written-settings";
import { Cluster, type ClusterSettings } from "./components";
import { CONFIG_KEY } from "./model/config/cluster";
import { bulleted, formatProblem } from "./model/errors";

const settings = new pulumi.Config("kubestead").requireObject<ClusterSettings>("cluster");
// Pulumi says that a key holds a secret somewhere, but not where.
const secretSettings = (JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS || "[]") as string[]).includes(CONFIG_KEY);

const { losses, warnings } = slipsInStackFile(pulumi.getStack(), settings);
if (losses.length > 0) throw new pulumi.RunError(`The stack file is not valid:\n${bulleted(losses)}`);
for (const { path, message } of warnings) void pulumi.log.warn(formatProblem({ path: [CONFIG_KEY, ...path], message }));

// The resource's name is fixed, so that no edit to the stack file can look like a different cluster.
const cluster = new Cluster("cluster", { settings, secretSettings, ...writtenSettings(pulumi.getStack()) });

// Pulumi warns of each output that a stack does not have.
export = Object.fromEntries(Object.entries(cluster.outputs).filter(([, output]) => output !== undefined));
