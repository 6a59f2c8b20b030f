import { show, UserError } from "../errors";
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
  /** URLs to use in place of the catalog's, by the service's type. */
  endpoints?: Record<string, string>;
}

type Method = "password" | "token" | "application_credential";

/** The types that the OpenStack provider knows too. It must log in with the same entry. */
const AUTH_TYPES: Record<string, Method> = {
  password: "password",
  v3password: "password",
  token: "token",
  v3token: "token",
  v3applicationcredential: "application_credential",
};

function methodOf(type: string): Method {
  if (Object.hasOwn(AUTH_TYPES, type)) return AUTH_TYPES[type] as Method;
  throw new UserError(
    `The OpenStack auth_type ${show(type)} is not supported. Use an application credential: \`openstack application credential create kubestead\` makes one.`,
  );
}

function keystoneUrl(written: string): string {
  if (!/^https?:\/\//i.test(written) || !URL.canParse(written))
    throw new UserError("The OpenStack auth_url is not a URL. Write it as https://keystone.example.org:5000/v3.");
  if (/\/v2\.0\/*$/.test(written))
    throw new UserError("The OpenStack auth_url names Keystone's v2.0 API, which is not supported. End it with /v3.");
  return `${written.replace(/(\/v3)?\/*$/, "")}/v3`;
}

function endpointsOf(entry: Tree): Record<string, string> {
  const overrides = Object.entries(entry).flatMap(([key, url]): [string, string][] => {
    const type = /^(\w+)_endpoint_override$/.exec(key)?.[1];
    return type !== undefined && typeof url === "string" ? [[type.replaceAll("_", "-"), url]] : [];
  });
  return Object.fromEntries(overrides);
}

const regionsOf = ({ regions }: Tree): unknown[] => (Array.isArray(regions) ? regions : []);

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
  const entry = merge(isTree(profile) ? profile : {}, own);
  const [first] = regionsOf(entry);
  const chosen = region ?? entry.region_name ?? (isTree(first) ? first.name : first);
  const local = valueAt(
    regionsOf(entry).find((each) => isTree(each) && each.name === chosen),
    ["values"],
  );
  return { ...merge(entry, isTree(local) ? local : {}), region_name: chosen };
}

/** As Keystone takes a user, a project or a domain. */
function reference(id: string | undefined, name: string | undefined, domain?: Tree): Tree | undefined {
  if (id !== undefined) return { id };
  return name === undefined ? undefined : { name, domain };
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
  const option = reader(entry);
  const setting = reader(entry.auth);
  const lacking = (what: string): never => {
    const where =
      name === undefined
        ? "Name a cloud in clouds.yaml, or set the OS_* variables"
        : `Add it to "${name}" in clouds.yaml or secure.yaml`;
    throw new UserError(`The OpenStack credentials have no ${what}. ${where}.`);
  };
  const domainOf = (owner: string): Tree =>
    reference(setting(`${owner}_domain_id`), setting(`${owner}_domain_name`)) ??
    reference(setting("domain_id"), setting("domain_name")) ?? { id: setting("default_domain") ?? "default" };

  const type = option("auth_type");
  const named = type === undefined ? undefined : methodOf(type);
  const authUrl = keystoneUrl(setting("auth_url") ?? lacking("auth_url"));
  const user = reference(setting("user_id"), setting("username"), domainOf("user"));
  const secret = setting("application_credential_secret");
  const password = setting("password");
  const token = setting("token", "auth_token");
  const usual = token !== undefined && password === undefined ? "token" : "password";
  // Horizon's files name the type, and others leave it at its default beside an application credential.
  const method = secret !== undefined && named !== "token" ? "application_credential" : (named ?? usual);
  let auth: Tree;
  if (method === "application_credential") {
    const id = setting("application_credential_id");
    const which =
      id === undefined
        ? { name: setting("application_credential_name") ?? lacking("application_credential_id"), user }
        : { id };
    const credential = { ...which, secret: secret ?? lacking("application_credential_secret") };
    auth = { identity: { methods: [method], application_credential: credential } };
  } else {
    const identity =
      method === "token"
        ? { methods: ["token"], token: { id: token ?? lacking("token") } }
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
    authUrl,
    auth,
    region: region ?? option("region_name"),
    endpoints: endpointsOf(entry),
    interface: (option("interface", "endpoint_type") ?? "public").replace(/URL$/, ""),
    verify: !/^(false|no)$/i.test(option("verify") ?? "") && !/^(true|1)$/i.test(variable("insecure") ?? ""),
    caFile: option("cacert"),
    certFile: option("cert"),
    keyFile: option("key"),
  };
}
