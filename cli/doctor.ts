import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { localPath } from "../clients/local-files";
import { runPulumi } from "../clients/pulumi";
import type { Deployment } from "../model/deployment";
import { messageOf, UserError } from "../model/errors";
import { type Layout, planLayout } from "../model/layout/layout";
import { pluginsOf } from "../model/layout/plugins";
import { redact } from "../model/redact";
import { type Check, HOSTS_CHECK, targetChecks } from "../operations/doctor";
import { loadDeployments, stackFileOf } from "./deployed";
import { loadLayout, settingsFromPulumi, stackNameOf } from "./stack-file";
import { readUserFile } from "./user-file";

const MIN_PULUMI_MINOR = 150;

const packagesOf = (layout: Layout): string[] => pluginsOf(layout).map((name) => `@pulumi/${name}`);

function localChecks(layout: Layout): Record<string, Check> {
  const { offline, libvirt, openshift, addons } = layout.config;
  const files = [
    libvirt && !offline?.vmImage ? libvirt.image : undefined,
    openshift?.pullSecretFile,
    ...Object.values(addons?.manifests ?? {}),
  ];
  const isInstalled =
    (name: string): Check =>
    () => {
      try {
        createRequire(resolve("Pulumi.yaml")).resolve(name);
      } catch {
        throw new UserError(`It is not installed. Run: npm install ${name}`);
      }
    };
  const isThere =
    (file: string): Check =>
    () => {
      if (!existsSync(localPath(file)))
        throw new UserError("There is no such file. Put it there, or correct the stack file.");
    };
  return Object.fromEntries([
    ...packagesOf(layout).map((name) => [name, isInstalled(name)] as const),
    ...files.flatMap((file) => (file === undefined || file.includes("://") ? [] : [[file, isThere(file)] as const])),
  ]);
}

/** A stack that has not been made yet has none. Any other failure could hide the host keys that it has stored. */
const deploymentsIfAny = (stack?: string): Promise<Deployment[]> =>
  loadDeployments(stack).catch((error: unknown) => {
    if (/no stack (named|selected)|no Pulumi\.yaml/i.test(messageOf(error))) return [];
    throw error;
  });

export async function doctor(given: string | undefined, options: { stack?: string; json?: boolean }): Promise<void> {
  const results: { check: string; ok: boolean; problem?: string }[] = [];
  async function run<Result>(check: string, work: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      const result = await work();
      results.push({ check, ok: true });
      return result;
    } catch (error) {
      return void results.push({ check, ok: false, problem: redact(messageOf(error)) });
    }
  }

  const hasPulumi = await run("pulumi", async () => {
    const version = (await runPulumi(["version"])).trim();
    if (Number(version.split(".")[1]) < MIN_PULUMI_MINOR)
      throw new UserError(`${version} is too old. Install 3.${MIN_PULUMI_MINOR} or later.`);
    await runPulumi(["whoami"]).catch(() =>
      Promise.reject(new UserError("It is not logged in. Run `pulumi login`, or `pulumi login --local`.")),
    );
    return true;
  });
  const stack = options.stack ?? stackNameOf(given ?? "");
  const layout = await run("the stack file", async () => {
    const file = given ?? (await stackFileOf(stack));
    const checked = await loadLayout(file, stack);
    const hasSecrets = /\bsecure:/.test(await readUserFile(file));
    return hasSecrets ? planLayout(await settingsFromPulumi(file, stack)) : checked;
  });
  if (layout !== undefined) {
    const deployments = hasPulumi ? await run("the stack's state", () => deploymentsIfAny(stack)) : [];
    const deployment = deployments?.find(({ name }) => name === layout.config.name) ?? deployments?.[0];
    const checks = { ...localChecks(layout), ...targetChecks(layout, deployment) };
    // Without the stored host keys, a login would trust whatever answers.
    if (deployments === undefined) delete checks[HOSTS_CHECK];
    for (const [name, check] of Object.entries(checks)) await run(name, check);
  }

  const lines = results.map(({ check, ok, problem }) =>
    ok ? `ok    ${check}` : `FIX   ${check}: ${problem?.replaceAll("\n", "\n      ")}`,
  );
  console.log(options.json ? JSON.stringify(results, null, 2) : lines.join("\n"));
  const failed = results.filter(({ ok }) => !ok).length;
  if (failed > 0) throw new UserError(`${failed} of ${results.length} checks failed.`);
}
