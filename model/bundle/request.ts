// What a closed site writes down about itself, so that a delta can be made for it. It holds no secret.
import { z } from "zod";
import { formatPath, UserError } from "../errors";
import { canonical, groupBy, valueAt } from "../objects";
import { digest, item, repository, sizesByDigest } from "./fields";

export const REQUEST_VERSION = 1;

const system = z.object({
  machines: z.array(z.string()).min(1),
  platform: z.string(),
  /** Versions by name. These go into a status file for apt, so they hold nothing that could start a line. */
  packages: z.record(z.string().regex(/^[a-z\d][a-z\d.+_-]*$/i), z.string().regex(/^[\w.+:~^-]+$/)),
});
export type System = z.output<typeof system>;

const schema = z.object({
  kubesteadRequest: z.literal(REQUEST_VERSION),
  created: z.iso.datetime(),
  /** PROJECT/STACK/CLUSTER. */
  stack: z.string(),
  /** The digest of the mirror's CA certificate, which tells two sites of one name apart. */
  site: digest.optional(),
  kubernetes: z.string().regex(/^v?1\.\d+\.\d+\S*$/),
  systems: z.array(system),
  mirror: z.object({
    bundle: digest,
    contents: z.array(item).optional(),
    files: sizesByDigest,
    repositories: z.record(repository, sizesByDigest),
  }),
});
export type SiteRequest = z.output<typeof schema>;

export function parseRequest(text: string): SiteRequest {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw new UserError("it is not JSON, or it is cut short. `kubestead bundle request` writes it.");
  }
  const version = valueAt(json, ["kubesteadRequest"]);
  if (typeof version !== "number") throw new UserError("it is not a request. `kubestead bundle request` writes one.");
  if (version > REQUEST_VERSION) throw new UserError("it is from a newer kubestead. Upgrade kubestead.");
  const { data, error } = schema.safeParse(json);
  if (data !== undefined) return data;
  throw new UserError(`it is not valid at ${formatPath((error.issues[0]?.path ?? []) as string[])}.`);
}

/** Machines that have the same packages are listed once. */
export function mergeAlike(systems: System[]): System[] {
  const groups = groupBy(systems, ({ platform, packages }) => canonical([platform, packages]));
  return [...groups.values()].map((same) => ({
    ...(same[0] as System),
    machines: same.flatMap(({ machines }) => machines),
  }));
}

export interface RequestedFor {
  /** Absent if the stack file's name does not tell. */
  stack?: string;
  cluster: string;
  /** Absent if the mirror serves no packages. */
  platforms?: string[];
}

export function whyNotFor({ stack, systems }: SiteRequest, wanted: RequestedFor): string | undefined {
  const [, name, ...rest] = stack.split("/");
  const cluster = rest.join("/");
  if (cluster !== wanted.cluster || name !== (wanted.stack ?? name))
    return `it is from another stack: the cluster ${cluster} of the stack ${name}. Give that stack's file`;
  const stranger = systems.find(({ platform }) => wanted.platforms?.includes(platform) === false);
  return stranger && `${stranger.machines.join(", ")}: ${stranger.platform} is not in offline.platforms. Add it`;
}
