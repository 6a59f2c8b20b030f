import { dirname } from "node:path";
import { openKubeconfig } from "../clients/kubernetes/kubeconfig";
import { readYaml } from "../model/config/yaml-file";
import { bulleted, ConfigError, formatProblem, UserError } from "../model/errors";
import type { ClusterKind } from "../model/import/ansible/cluster";
import { fromInventory, loginsIn } from "../model/import/ansible/draft";
import { readInventory } from "../model/import/ansible/formats";
import { fromInstallConfig, looksLikeInstallConfig, refuseCurlyPullSecret } from "../model/import/install-config";
import { type Draft, stackText } from "../model/import/stack-text";
import { planLayout } from "../model/layout/layout";
import { type Role, ROLES, type SshAccess } from "../model/machine";
import { isTree } from "../model/objects";
import { importLive, nodeLogins } from "../operations/adoption/import";
import { inFile, readUserFile } from "./user-file";
import { readVariableFiles } from "./variable-files";

interface Flags {
  role?: string[];
  as?: ClusterKind;
  live?: boolean;
  name?: string;
  context?: string;
  sshUser?: string;
  sshConfig?: string;
}

const looksLikeKubeconfig = (text: string): boolean =>
  /^\s*["']?clusters["']?\s*:/m.test(text) && /["']?contexts["']?\s*:/.test(text);

async function draftFrom(file: string, flags: Flags): Promise<Draft> {
  const { live, name = "imported", context, sshUser: user, sshConfig: configFile } = flags;
  const text = await readUserFile(file);
  if (looksLikeInstallConfig(text)) {
    if (live) throw new UserError("it is an install-config, and --live is for kubeadm clusters.");
    refuseCurlyPullSecret(text);
    const { root } = readYaml(text);
    return fromInstallConfig(isTree(root) ? root : {});
  }
  if (looksLikeKubeconfig(text)) {
    if (!live) throw new UserError("a kubeconfig lists no hosts. Add --live, to read the cluster that it leads to.");
    return importLive(name, await nodeLogins(await openKubeconfig({ file, context }, 0), { user, configFile }));
  }
  const options = { roles: rolesFrom(flags.role ?? []), kind: flags.as };
  const inventory = readInventory(text);
  const variables = await readVariableFiles(dirname(file), inventory);
  const hosts = inventory.resolve(variables);
  if (live) {
    const withFlags = (ssh: SshAccess): SshAccess => ({
      ...ssh,
      user: user ?? ssh.user,
      configFile: configFile ?? ssh.configFile,
    });
    return importLive(
      name,
      loginsIn(hosts, options).map((login) => ({ ...login, ssh: withFlags(login.ssh) })),
    );
  }
  const draft = fromInventory(hosts, options);
  for (const path of variables.encrypted) draft.comments.push([[], `DECIDE: ${path} is encrypted, and was not read.`]);
  return draft;
}

function rolesFrom(assignments: string[]): Record<string, Role> {
  const entries = assignments.map((assignment) => {
    const [group = "", written] = assignment.split("=").map((part) => part.trim());
    const role = ROLES.find((each) => each === written?.toLowerCase());
    if (role === undefined)
      throw new UserError(`--role ${assignment}: write GROUP=ROLE, with one of ${ROLES.join(", ")}.`);
    return [group, role] as const;
  });
  return Object.fromEntries(entries);
}

export async function importCommand(file: string, flags: Flags): Promise<void> {
  const draft = await inFile(file, () => draftFrom(file, flags));
  draft.settings.name = flags.name ?? draft.settings.name;
  try {
    planLayout(draft.settings);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new UserError(`${file} does not make a valid stack file:\n${bulleted(error.problems, formatProblem)}`);
  }
  process.stdout.write(stackText(draft));
  const open = draft.comments.filter(([, text]) => text.startsWith("DECIDE")).length;
  if (open > 0)
    console.error(
      `${open === 1 ? "1 comment starts" : `${open} comments start`} with DECIDE. Read them before \`pulumi up\`.`,
    );
}
