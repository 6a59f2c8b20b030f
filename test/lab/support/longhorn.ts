import * as fs from "node:fs";
import { parseAllDocuments } from "yaml";
import { Daemon, until } from "../../../lab/processes";
import { startStandIn } from "./bare-cluster";
import type { Kubectl } from "./cluster";
import { lab } from "./stack";

const namespace = "longhorn-system";
const KINDS = ["Node", "Volume", "Replica", "VolumeAttachment", "Setting"];

function definition(kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  // Longhorn's webhook has this rule.
  const rule = { rule: "!(self.allowScheduling && self.evictionRequested)" };
  const flags = { allowScheduling: { type: "boolean" }, evictionRequested: { type: "boolean" } };
  const properties =
    kind === "Node" ? { spec: { ...open, properties: flags, "x-kubernetes-validations": [rule] } } : undefined;
  const version = {
    name: "v1beta2",
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema: { ...open, properties } },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.longhorn.io` },
    spec: { group: "longhorn.io", scope: "Namespaced", names: { kind, plural }, versions: [version] },
  };
}

/** `LONGHORN_MANIFEST` names a longhorn.yaml, whose CRDs are then used in place of the short ones here. */
function definitions() {
  const file = process.env.LONGHORN_MANIFEST;
  if (file === undefined) return KINDS.map(definition);
  const objects = parseAllDocuments(fs.readFileSync(file, "utf8")).map((document) => document.toJS());
  return objects.filter((each) => KINDS.includes(each?.spec?.names?.kind));
}

/** The rules of longhorn-manager's webhook/resources/node/validator.go for deleting a node. */
function deletionRules() {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const metadata = { name: "longhorn-node-deletion" };
  const rule = { apiGroups: ["longhorn.io"], apiVersions: ["*"], operations: ["DELETE"], resources: ["nodes"] };
  const validations = [
    "!oldObject.spec.allowScheduling",
    "oldObject.status.conditions.exists(each, each.type == 'Ready' && each.status == 'False')",
    "size(oldObject.status.diskStatus.disk.scheduledReplica) == 0",
  ].map((expression) => ({ expression }));
  const binding = { policyName: metadata.name, validationActions: ["Deny"] };
  return [
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations },
    },
    { apiVersion, kind: "ValidatingAdmissionPolicyBinding", metadata, spec: binding },
  ];
}

/** Longhorn's objects, and the stand-in that keeps them. */
export class Longhorn {
  readonly controller = new Daemon(lab.folder, "longhorn");

  constructor(private readonly kubectl: Kubectl) {}

  async install(kubeconfigFile: string, nodes: string[]) {
    await this.kubectl.run("create", "namespace", namespace);
    for (const each of [...definitions(), ...deletionRules()]) await this.kubectl.apply(each);
    await this.kubectl.run("wait", "--for=condition=Established", "crd", "--all");
    for (const name of nodes) await this.put("Node", name, { allowScheduling: true, evictionRequested: false });
    startStandIn(this.controller, "longhorn.ts", kubeconfigFile);
    // A volume that is attached before they run is faulted.
    await until(
      "the instance managers",
      60,
      async () => (await this.kubectl.get("-n", namespace, "pods")).items.length === nodes.length,
    );
    await this.run("wait", "--for=condition=Ready", "pods", "--all", "--timeout=120s");
  }

  put(kind: string, name: string, spec: object) {
    return this.kubectl.apply({ apiVersion: "longhorn.io/v1beta2", kind, metadata: { name, namespace }, spec });
  }

  run(...args: string[]) {
    return this.kubectl.run("-n", namespace, ...args);
  }

  async list(plural: string) {
    return (await this.kubectl.get("-n", namespace, `${plural}.longhorn.io`)).items;
  }

  async addVolume(name: string, nodes: string[], state = "attached", spec = {}) {
    await this.put("Volume", name, { numberOfReplicas: nodes.length, ...spec });
    for (const nodeID of nodes)
      await this.put("Replica", `${name}-${nodeID}`, { volumeName: name, nodeID, healthyAt: "2026-01-01T00:00:00Z" });
    await this.run(
      "patch",
      "volumes.longhorn.io",
      name,
      "--subresource=status",
      "--type=merge",
      "-p",
      JSON.stringify({ status: { state } }),
    );
    // An attached volume keeps "unknown" until the stand-in has looked at it.
    const isSettled = ({ status }) => status?.robustness === (status?.state === "attached" ? "healthy" : "unknown");
    await until(`volume ${name}`, 90, async () => (await this.list("volumes")).every(isSettled));
  }

  async removeVolume(name: string, nodes: string[]) {
    await this.run(
      "delete",
      `volumes.longhorn.io/${name}`,
      ...nodes.map((node) => `replicas.longhorn.io/${name}-${node}`),
    );
  }
}
