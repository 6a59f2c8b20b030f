// The baseline of `create` and `add-node`: kubestead's own install scripts and kubeadm settings, run through OpenSSH one
// after another. It checks nothing before and probes nothing after.
import type { LabNode } from "../lab/node/node";
import { run } from "../lab/processes";
import { type ClusterPlan, planCluster } from "../model/cluster-plan";
import { keyedLines } from "../model/host-facts";
import { HOST_PATHS, PKI_FOLDER } from "../model/host-paths";
import { planLayout } from "../model/layout/layout";
import { settingsOfNode } from "../model/node-tuning";
import { flannelObjects } from "../model/render/flannel";
import { discoveryConfig, joinConfig, kubeadmFiles } from "../model/render/kubeadm";
import { configureScript } from "../model/scripts/configure";
import { installScript } from "../model/scripts/install";
import { kubeadmScript, SHARED_PKI } from "../model/scripts/kubeadm";
import { type Script, sh, wrapScript } from "../model/scripts/shell";
import { benchLab } from "./stacks";

const CLUSTER_ID = "plain";
const KUBECTL = sh`kubectl --kubeconfig ${HOST_PATHS.adminConfig}`;

const on = ({ address }: LabNode, script: Script): Promise<string> =>
  run(benchLab.ssh(`deploy@${address}`, "sudo bash -s"), { input: wrapScript(script) });

export class PlainScript {
  constructor(
    private readonly plan: ClusterPlan,
    private readonly first: LabNode,
  ) {}

  async create(controlPlanes: LabNode[], workers: LabNode[]): Promise<void> {
    const { first, plan } = this;
    await this.install(first, true);
    const member = { node: first.name, cluster: CLUSTER_ID };
    await on(first, kubeadmScript({ ...kubeadmFiles(plan.spec, first), action: "init", spec: plan.spec, member }));
    const flannel = { apiVersion: "v1", kind: "List", items: flannelObjects(plan.spec.podCidr, plan.spec.mtu) };
    await on(first, sh`${KUBECTL} apply -f - <<<${JSON.stringify(flannel)}`);
    for (const node of controlPlanes.filter((each) => each !== first)) await this.join(node, true);
    for (const node of workers) await this.join(node, false);
    await this.awaitReady([...controlPlanes, ...workers]);
  }

  async addWorker(node: LabNode): Promise<void> {
    await this.join(node, false);
    await this.awaitReady([node]);
  }

  async forget({ name }: LabNode): Promise<void> {
    await on(this.first, sh`${KUBECTL} delete node ${name}`);
  }

  private async install(node: LabNode, controlPlane: boolean): Promise<void> {
    const { name, address } = node;
    const settings = settingsOfNode(this.plan.hostSettings, { name, controlPlane });
    const found = keyedLines(await on(node, installScript(settings, address)));
    const [containerdVersion = "", sandboxImage = "", device = ""] = ["containerd", "sandbox", "device"].flatMap(found);
    const host = { name, address, clusterId: CLUSTER_ID };
    await on(node, configureScript(settings, host, { containerdVersion, sandboxImage, device }));
  }

  private async join(node: LabNode, controlPlane: boolean): Promise<void> {
    const { name, address } = node;
    const { spec } = this.plan;
    await this.install(node, controlPlane);
    const shared = controlPlane && sh`cd ${PKI_FOLDER} && tar -c --ignore-failed-read ${SHARED_PKI} | base64 -w0`;
    const asked = sh`kubeadm token create; base64 -w0 ${PKI_FOLDER}/ca.crt; echo; ${shared}`;
    const [token = "", ca = "", pki = ""] = (await on(this.first, asked)).split("\n");
    const join = kubeadmScript({
      action: "join",
      spec,
      member: { node: name, cluster: CLUSTER_ID },
      patches: {},
      config: joinConfig(spec, { name, address, controlPlane, taints: [] }),
      discovery: discoveryConfig(spec, atob(ca), token),
    });
    const unpack = controlPlane && sh`mkdir -p ${PKI_FOLDER} && base64 -d <<<${pki} | tar -C ${PKI_FOLDER} -x`;
    await on(node, sh`${[unpack, join]}`);
  }

  private async awaitReady(nodes: LabNode[]): Promise<void> {
    const names = nodes.map(({ name }) => `node/${name}`);
    await on(this.first, sh`${KUBECTL} wait --for=condition=Ready --timeout=600s ${names}`);
  }
}

/** For the cluster that a stack file describes. */
export function plainScriptFor(settings: object, first: LabNode): PlainScript {
  const { config, nodes } = planLayout(settings);
  const { name: clusterName, kubernetes, sources, hosts } = config;
  if (kubernetes === undefined) throw new Error("The plain script builds only kubeadm clusters.");
  return new PlainScript(planCluster({ clusterName, kubernetes, sources, mtu: hosts?.mtu }, nodes), first);
}
