import { existsSync } from "node:fs";
import { packFiles } from "../clients/archive/pack-files";
import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { Host } from "../clients/ssh/host";
import { writtenSettings } from "../clients/written-settings";
import { textsIn } from "../model/adoption/survey";
import { chooseDeployment, clusterHostsOf, readDeployments } from "../model/deployment";
import { messageOf, UserError } from "../model/errors";
import { keyedLines } from "../model/host-facts";
import { isReady, type Pod, podName, whyPodIsNotReady } from "../model/kubernetes-objects";
import { redact } from "../model/redact";
import { SUPPORT_SCRIPT } from "../model/scripts/support";
import { decryptedValues, secretsOfDeployment } from "../model/support-secrets";
import { forAll } from "../operations/concurrency";
import { readStatus } from "../operations/status";
import { type ClusterChoice, exportState, stackFileOf } from "./deployed";
import { settingsFromPulumi, stackNameOf } from "./stack-file";

interface Event {
  lastTimestamp?: string;
  involvedObject: { kind: string; name: string };
  message?: string;
}

const podLine = (pod: Pod): string =>
  `${podName(pod)} on ${pod.spec.nodeName}: ${isReady(pod) ? "Ready" : whyPodIsNotReady(pod)}`;
const eventLine = ({ lastTimestamp, involvedObject: { kind, name }, message }: Event): string =>
  `${lastTimestamp} ${kind} ${name}: ${message}`;

/** A program of the user's own has no settings there. */
async function secretsOfStackFile(stack?: string): Promise<string[]> {
  const file = await stackFileOf(stack);
  const found = writtenSettings(stackNameOf(file) ?? "");
  return "written" in found ? decryptedValues(found.written, await settingsFromPulumi(file, stack)) : [];
}

/** It is for a cluster in trouble, so whatever cannot be asked is noted in its place. */
export async function supportBundle(options: ClusterChoice & { output?: string }): Promise<void> {
  const deployment = chooseDeployment(readDeployments(await exportState(options.stack)), options.cluster);
  const file = options.output ?? `${deployment.name}-support.tar.gz`;
  if (existsSync(file)) throw new UserError(`${file} is there already. Choose another name with --output.`);
  const secrets = [...secretsOfDeployment(deployment), ...(await secretsOfStackFile(options.stack))];
  const { api } = ClusterLink.to(deployment.cluster, 5);
  const lines = (list: Promise<string[]>): Promise<string> => list.then((all) => all.join("\n"), messageOf);

  const texts = new Map([
    ["status.json", JSON.stringify(await readStatus(deployment), null, 2)],
    ["pods.txt", await lines(api.list<Pod>("/api/v1/pods").then((pods) => pods.map(podLine)))],
    [
      "warnings.txt",
      await lines(
        api.list<Event>("/api/v1/events", { fieldSelector: "type=Warning" }).then((all) => all.map(eventLine)),
      ),
    ],
  ]);
  await forAll(clusterHostsOf(deployment), async (machine) => {
    const found = await Host.of(machine)
      .run("collecting its logs", SUPPORT_SCRIPT, { seconds: 600 })
      .then(
        (output) => textsIn(keyedLines(output)("file")),
        (error: unknown) => ({ "unreachable.txt": messageOf(error) }),
      );
    for (const [name, text] of Object.entries(found)) texts.set(`${machine.name}/${name.replaceAll("..", "_")}`, text);
  });
  process.umask(0o077);
  await packFiles(
    file,
    new Map([...texts].map(([name, text]) => [`support/${name}`, { text: redact(text, secrets) }])),
  );
  console.log(`${file} has ${texts.size} files. It holds names and addresses, so read it before you send it.`);
}
