import { UserError } from "../errors";
import { isTree, merge, type Tree, valueAt } from "../objects";

/** Which credentials to use. They are read when they are needed, and never stored. */
export interface CloudSelector {
  name?: string;
  region?: string;
}

export interface CloudFiles {
  clouds?: Tree;
  secure?: Tree;
  /** clouds-public.yaml, which has vendors' profiles. */
  profiles?: Tree;
}

export interface Credentials {
  authUrl: string;
  /** The body of Keystone's token request. */
  auth: Tree;
  region?: string;
  interface: string;
  verify: boolean;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
}

function entryOf(name: string, { clouds, secure, profiles }: CloudFiles, region: string | undefined): Tree {
  const [open, hidden] = [clouds, secure]
    .map((file) => valueAt(file, ["clouds", name]))
    .map((each) => (isTree(each) ? each : undefined));
  if ((open ?? hidden) === undefined) {
    const known = Object.keys(isTree(clouds?.clouds) ? clouds.clouds : {});
    const found = clouds === undefined ? "No clouds.yaml was found" : `It has ${known.join(", ") || "none"}`;
    throw new UserError(`There is no cloud "${name}" in clouds.yaml. ${found}.`);
  }
  const own = merge(open ?? {}, hidden);
  const profile = valueAt(profiles, ["public-clouds", String(own.profile ?? own.cloud)]);
  const regions: unknown[] = Array.isArray(own.regions) ? own.regions : [];
  const local = valueAt(
    regions.find((each) => valueAt(each, ["name"]) === region),
    ["values"],
  );
  return merge(merge(isTree(profile) ? profile : {}, own), isTree(local) ? local : {});
}

/** As the OpenStack provider does it: the cloud's entry comes first, and `OS_*` variables fill its gaps. */
export function resolveCredentials(
  selector: CloudSelector,
  files: CloudFiles,
  environment: NodeJS.ProcessEnv,
): Credentials {
  const variable = (name: string): string | undefined => environment[`OS_${name.toUpperCase()}`] || undefined;
  const name = selector.name ?? variable("cloud");
  const region = selector.region ?? variable("region_name");
  const entry = name === undefined ? {} : entryOf(name, files, region);
  const reader =
    (tree: unknown) =>
    (...keys: string[]): string | undefined => {
      const value = [...keys.map((key) => valueAt(tree, [key])), ...keys.map(variable)].find(
        (each) => (each ?? "") !== "",
      );
      return ["string", "number", "boolean"].includes(typeof value) ? `${value as string}` : undefined;
    };
  const [option, setting] = [reader(entry), reader(entry.auth)];
  const lacking = (what: string): never => {
    const where =
      name === undefined
        ? "Name a cloud in clouds.yaml, or set the OS_* variables"
        : `Add it to "${name}" in clouds.yaml or secure.yaml`;
    throw new UserError(`The OpenStack credentials have no ${what}. ${where}.`);
  };
  const reference = (id: string | undefined, name: string | undefined, domain?: Tree): Tree | undefined =>
    id !== undefined ? { id } : name === undefined ? undefined : { name, domain };
  const domainOf = (owner: string): Tree =>
    reference(setting(`${owner}_domain_id`), setting(`${owner}_domain_name`)) ??
    reference(setting("domain_id"), setting("domain_name")) ?? { id: setting("default_domain") ?? "default" };

  const authUrl = `${(setting("auth_url") ?? lacking("auth_url")).replace(/(\/v3)?\/*$/, "")}/v3`;
  const user = reference(setting("user_id"), setting("username"), domainOf("user"));
  const [secret, password, token] = [
    setting("application_credential_secret"),
    setting("password"),
    setting("token", "auth_token"),
  ];
  let auth: Tree;
  if (secret !== undefined) {
    const id = setting("application_credential_id");
    const which =
      id === undefined
        ? { name: setting("application_credential_name") ?? lacking("application_credential_id"), user }
        : { id };
    auth = { identity: { methods: ["application_credential"], application_credential: { ...which, secret } } };
  } else {
    const identity =
      token !== undefined && password === undefined
        ? { methods: ["token"], token: { id: token } }
        : {
            methods: ["password"],
            password: { user: { ...(user ?? lacking("username")), password: password ?? lacking("password") } },
          };
    const project = reference(
      setting("project_id", "tenant_id"),
      setting("project_name", "tenant_name"),
      domainOf("project"),
    );
    auth = { identity, scope: { project: project ?? lacking("project_name") } };
  }
  return {
    ...{ authUrl, auth, region: region ?? option("region_name") },
    interface: (option("interface", "endpoint_type") ?? "public").replace(/URL$/, ""),
    verify: !/^(false|no)$/i.test(option("verify") ?? "") && !/^(true|1)$/i.test(variable("insecure") ?? ""),
    ...{ caFile: option("cacert"), certFile: option("cert"), keyFile: option("key") },
  };
}
