// Asks a cloud about what the state leaves in doubt. Pulumi needs the answer before it is told of a resource.
import { Magnum } from "../../../clients/openstack/magnum";
import { Session, unlessMissing } from "../../../clients/openstack/session";
import { report, waitFor } from "../../../clients/progress";
import type { Tree } from "../../../model/objects";
import type { CloudSelector } from "../../../model/openstack/credentials";
import {
  APPLICATION_CREDENTIAL,
  type Unconfirmed,
  type Interrupted,
  leftoversAmong,
  type Search,
  searchFor,
} from "../../../model/openstack/leftovers";

const SETTLING_SECONDS = 1800;

export interface Findings {
  leftovers: { type: string; name: string; id: string }[];
  /** The resource names of the Magnum clusters that failed to be made. */
  failedClusters: string[];
}

async function list(session: Session, { service, path, key }: Search): Promise<Tree[]> {
  if (service !== "Magnum") return (await session.list(service, path, key).catch(unlessMissing)) ?? [];
  const clusters = await Magnum.listAll(session, "clusters");
  if (key === "clusters") return clusters;
  const used = clusters.map((cluster) => cluster.cluster_template_id);
  const templates = await Magnum.listAll(session, "clustertemplates");
  return templates.map((template) => ({ ...template, isInUse: used.includes(template.uuid) }));
}

async function find(session: Session, made: Interrupted, taken: string[], waits: boolean): Promise<string | undefined> {
  const search = searchFor(made);
  if (search === undefined) return undefined;
  let id: string | undefined;
  const obstacle = async (): Promise<string | undefined> => {
    const [found] = leftoversAmong(await list(session, search), search, taken);
    id = found?.id;
    return waits && found?.isBusy ? `${search.service} is still making it` : undefined;
  };
  await waitFor(made.name, "what a killed run began", SETTLING_SECONDS, obstacle, 2);
  return id;
}

/** The provider ends its name with random characters, so no other has that name. */
async function deleteCredential(session: Session, { name, inputs }: Interrupted): Promise<void> {
  const path = `/users/${await session.userId()}/application_credentials`;
  const listed = await session.list<{ id: string; name: string }>("Keystone", path, "application_credentials");
  for (const { id } of listed.filter((each) => each.name === inputs.name)) {
    report(name, "deleting the application credential that a killed run made, since its secret is lost");
    await session.call("Keystone", `${path}/${id}`, { method: "DELETE" });
  }
}

export async function findLeftovers(
  cloud: CloudSelector,
  unconfirmed: Unconfirmed,
  isPreview: boolean,
): Promise<Findings> {
  const session = await Session.of(cloud);
  const findings: Findings = { leftovers: [], failedClusters: [] };
  const taken = [...unconfirmed.storedIds];
  for (const made of unconfirmed.interrupted) {
    const { type, name } = made;
    if (type === APPLICATION_CREDENTIAL && !isPreview) await deleteCredential(session, made);
    // A resource that was interrupted twice is listed twice.
    if (findings.leftovers.some((each) => each.type === type && each.name === name)) continue;
    const id = await find(session, made, taken, !isPreview);
    if (id === undefined) continue;
    taken.push(id);
    findings.leftovers.push({ type, name, id });
  }
  for (const [name, id] of Object.entries(unconfirmed.unanswered)) {
    const cluster = await new Magnum(session, id).findCluster();
    // The provider gives up on a deletion that Magnum has not begun yet, and Magnum then goes on with it.
    if (cluster === undefined || /^(CREATE_FAILED|DELETE_)/.test(cluster.status)) findings.failedClusters.push(name);
  }
  return findings;
}
