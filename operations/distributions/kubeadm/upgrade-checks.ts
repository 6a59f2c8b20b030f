import type { ClusterLink } from "../../../clients/kubernetes/cluster-link";
import { step } from "../../../clients/progress";
import { credentialsIn } from "../../../model/config/sources";
import { bulleted, UserError } from "../../../model/errors";
import { keyedLines } from "../../../model/host-facts";
import type { Node } from "../../../model/kubernetes-objects";
import { atVersion, type KubeadmSettings } from "../../../model/node-settings";
import { canonical } from "../../../model/objects";
import { whyContainerdIsTooOld } from "../../../model/releases/support";
import { questionsScript } from "../../../model/scripts/questions";
import { questionsAbout, verdictOn } from "../../../model/upgrade-checks";
import type { Upgrade } from "../distribution";

/** Every stop runs with the new stack file's settings. A flag is named once, with the first that refuses it. */
async function unknownFlags(
  link: ClusterLink,
  settings: KubeadmSettings,
  stops: string[],
  questions = [...questionsAbout(settings.spec)],
): Promise<string[]> {
  const problems: string[] = [];
  for (const stop of stops) {
    if (questions.length === 0) break;
    const { spec, hostSettings } = atVersion(settings, stop);
    const { host } = await link.server();
    const doing = `trying the stack file's flags on Kubernetes ${stop}`;
    const script = questionsScript(spec, hostSettings, questions);
    const options = { seconds: 3600, secrets: credentialsIn(hostSettings.sources) };
    const answers = keyedLines(await step(host.name, doing, () => host.run(doing, script, options)))("answer");
    const verdicts = questions.map((question, index) => verdictOn(question, answers[index] ?? "", stop));
    problems.push(...verdicts.filter((verdict) => verdict !== undefined));
    questions = questions.filter((_question, index) => verdicts[index] === undefined);
  }
  return problems;
}

/** A program that does not know a flag does not start. */
export async function refuseNewUnknownFlags(
  link: ClusterLink,
  settings: KubeadmSettings,
  previous: KubeadmSettings,
): Promise<void> {
  const known = [...questionsAbout(previous.spec)].map(canonical);
  const questions = [...questionsAbout(settings.spec)].filter((each) => !known.includes(canonical(each)));
  const problems = await unknownFlags(link, settings, [settings.spec.version], questions);
  if (problems.length > 0)
    throw new UserError(`The change would break the cluster, and nothing was restarted:\n${bulleted(problems)}`);
}

async function oldRuntimes({ api }: ClusterLink, { spec, hostSettings }: KubeadmSettings): Promise<string[]> {
  const reported = async (): Promise<string[]> =>
    (await api.list<Node>("/api/v1/nodes")).flatMap(({ status }) => status?.nodeInfo?.containerRuntimeVersion ?? []);
  const { version } = hostSettings.containerd;
  return (version === undefined ? await reported() : [version]).flatMap((release) => {
    const why = whyContainerdIsTooOld(release, spec.version);
    if (why === undefined) return [];
    return `${why}, and the nodes would have ${release.replace(/.*\//, "")}. Raise kubernetes.containerd.version.`;
  });
}

export async function upgradeObstacles(
  link: ClusterLink,
  settings: KubeadmSettings,
  { stops, skipped }: Upgrade,
): Promise<string[]> {
  const runtimes = skipped.includes("containerd") ? [] : await oldRuntimes(link, settings);
  const flags = skipped.includes("flags") ? [] : await unknownFlags(link, settings, stops);
  return [...runtimes.map((problem) => `containerd: ${problem}`), ...flags.map((problem) => `flags: ${problem}`)];
}
