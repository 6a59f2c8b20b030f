// Founds a kubeadm cluster on its prepared hosts, and rolls later edits out to the nodes that it has.
import * as pulumi from "@pulumi/pulumi";
import { rulesOf } from "../../model/config/kubernetes";
import { apiServerPort, endpointUrl, outsideOf } from "../../model/endpoint";
import { withServer } from "../../model/kubeconfig";
import { isControlPlane } from "../../model/machine";
import { marksFor } from "../../model/node-marks";
import { asksForServingCertificates } from "../../model/node-tuning";
import type { Roster } from "../../model/plan/roster";
import { Managed } from "../managed";
import { declareEtcd } from "./etcd-hosts";
import type { Intent } from "./intent";
import type { KubeadmContext } from "./kubeadm-args";
import type { CheckedHosts } from "./kubeadm-hosts";
import type { KubeadmSettingsInput } from "./kubeadm-settings";

export interface ControlPlaneArgs {
  hosts: CheckedHosts;
  settings: KubeadmSettingsInput;
  intent: Intent;
  roster: Roster;
  /** The preparation of the control planes' hosts. */
  prepared: pulumi.Resource;
}

export interface ControlPlane {
  init: pulumi.Resource;
  rollout: pulumi.Resource;
  endpoint: pulumi.Output<string>;
  /** Known as soon as the first control plane runs. */
  kubeconfig: pulumi.Output<string>;
}

function outsideUrl({ args, plan: { spec } }: KubeadmContext): pulumi.Output<string> {
  const first = args.nodes.find(({ role }) => isControlPlane(role));
  const outside = outsideOf(spec.endpoint) ?? { host: first?.machine.address ?? "", port: apiServerPort(spec) };
  return pulumi.output(args.publicAddress ?? outside.host).apply((host) => endpointUrl({ host, port: outside.port }));
}

export function declareControlPlane(
  context: KubeadmContext,
  { hosts, settings, intent, roster, prepared }: ControlPlaneArgs,
): ControlPlane {
  const { name, args, plan, parent } = context;
  const { kubernetes } = plan;
  const { cluster, everyNode } = hosts;
  const rules = rulesOf(kubernetes);
  const etcd = declareEtcd(
    name,
    {
      kubernetes,
      names: Object.keys(args.etcdHosts ?? {}).sort(),
      intent,
      hide: args.secretSettings ?? false,
      shared: { cluster, hosts: hosts.etcdHosts ?? {}, settings: settings.hostSettings },
    },
    { parent, dependsOn: prepared },
  );

  const controlPlanes = args.nodes.filter(({ role }) => isControlPlane(role));
  const init = new Managed(
    "ClusterInit",
    name,
    {
      ...settings,
      cluster,
      taints: Object.fromEntries(controlPlanes.map((node) => [node.nodeName, marksFor(node.role, node.marks).taints])),
      rules,
      renewBeforeDays: kubernetes.renewBeforeDays,
      roster,
      authoritiesEdit: intent.serial("authorities"),
      origin: pulumi.secret(""),
    },
    { parent, dependsOn: [prepared, ...etcd], additionalSecretOutputs: ["kubeconfig"] },
    ["kubeconfig"],
  );

  const beforeRollout = [init, ...etcd];
  if (asksForServingCertificates(kubernetes))
    beforeRollout.push(
      new Managed<"CertificateApprover", "cluster" | "machines">(
        "CertificateApprover",
        name,
        { packed: everyNode },
        { parent, dependsOn: init },
      ),
    );
  const rollout = new Managed<"Rollout", "cluster" | "machines">(
    "Rollout",
    name,
    {
      ...settings,
      // Secret only to keep `preview --diff` short. They cannot be packed: the plan needs them while machines are unknown.
      rules: pulumi.secret(rules),
      roster,
      adopts: plan.requirements.adopts,
      backupFolder: kubernetes.backup?.folder,
      skipUpgradeChecks: kubernetes.skipUpgradeChecks,
      serials: intent.ofCluster,
      packed: everyNode,
    },
    { parent, dependsOn: beforeRollout },
  );

  const endpoint = outsideUrl(context);
  const kubeconfig = pulumi.all([init.output("kubeconfig"), endpoint]).apply(([text, url]) => withServer(text, url));
  return { init, rollout, endpoint, kubeconfig };
}
