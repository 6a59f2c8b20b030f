import * as fs from "node:fs";
import * as path from "node:path";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { run, until } from "../../../lab/processes";
import { lab, type Stack } from "./stack";

/** The real kubectl, with the stack's own kubeconfig output, and so through its endpoint. */
export class Kubectl {
  private constructor(private readonly env: NodeJS.ProcessEnv) {}

  static async of(stack: Stack) {
    const file = path.join(stack.folder, "kubeconfig");
    fs.writeFileSync(file, (await stack.outputs()).kubeconfig, { mode: 0o600 });
    return Kubectl.with(file);
  }

  static async with(file: string) {
    return new Kubectl({ ...(await lab.environment()), KUBECONFIG: file });
  }

  async cordoned() {
    return (await this.get("nodes")).items.filter(({ spec }) => spec.unschedulable).map((node) => node.metadata.name);
  }

  /** A Deployment of two pods on different nodes, with a Service and a disruption budget. Returns the Service's address. */
  async serveWithBudget(name: string) {
    const labels = { app: name };
    const command = ["sh", "-c", `echo ${name} >/tmp/index.html; exec httpd -f -p 80 -h /tmp`];
    const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" }];
    const pod = {
      affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
      terminationGracePeriodSeconds: 4,
      containers: [
        { name, image: BUSYBOX_IMAGE, command, readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 2 } },
      ],
    };
    const spec = { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    await this.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec });
    await this.run("expose", "deployment", name, "--port=80");
    await this.run("create", "poddisruptionbudget", name, `--selector=app=${name}`, "--min-available=1");
    await this.run("rollout", "status", `deployment/${name}`, "--timeout=120s");
    return (await this.get("service", name)).spec.clusterIP;
  }

  async run(...args: string[]) {
    return (await run(lab.network.inside(["kubectl", ...args]), { env: this.env })).trim();
  }

  async get(...args: string[]) {
    return JSON.parse(await this.run("get", ...args, "-o", "json"));
  }

  async apply(object: object) {
    await run(lab.network.inside(["kubectl", "apply", "--validate=false", "-f", "-"]), {
      env: this.env,
      input: JSON.stringify(object),
    });
  }

  async readyNodes() {
    const { items } = await this.get("nodes");
    return items
      .filter((node) => node.status.conditions.some((each) => each.type === "Ready" && each.status === "True"))
      .map((node) => node.metadata.name);
  }

  async nodeNames() {
    return (await this.get("nodes")).items.map((node) => node.metadata.name);
  }

  async etcdMembers(on: string) {
    const pki = "/etc/kubernetes/pki/etcd";
    const tls = [`--cacert=${pki}/ca.crt`, `--cert=${pki}/server.crt`, `--key=${pki}/server.key`];
    const listing = await this.run(
      "-n",
      "kube-system",
      "exec",
      `etcd-${on}`,
      "--",
      "etcdctl",
      ...tls,
      "member",
      "list",
      "-w",
      "json",
    );
    return JSON.parse(listing)
      .members.map((member) => member.name)
      .sort();
  }

  /** A Deployment and Service `name`, whose one pod runs on `node` and answers with `name`. */
  async serve(name: string, node: string) {
    const command = ["sh", "-c", `echo ${name} >/tmp/index.html; exec httpd -f -p 80 -h /tmp`];
    const pod = {
      nodeSelector: { "kubernetes.io/hostname": node },
      tolerations: [{ key: "node-role.kubernetes.io/control-plane", operator: "Exists" }],
      terminationGracePeriodSeconds: 1,
      containers: [{ name: "web", image: BUSYBOX_IMAGE, command }],
    };
    const labels = { app: name };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    await this.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec });
    await this.run("expose", "deployment", name, "--port=80");
    await this.run("rollout", "status", `deployment/${name}`, "--timeout=120s");
    return (await this.get("pods", "-l", `app=${name}`)).items[0];
  }

  /** Waits, since kube-proxy and CoreDNS learn of a new Service a moment after the API does. */
  async fetch(from: string, host: string) {
    let answer = "";
    const wget = ["exec", `deployment/${from}`, "--", "timeout", "5", "wget", "-qO-", `http://${host}/`];
    await until(`${host} to answer ${from}`, 60, async () => (answer = await this.run(...wget).catch(() => "")) !== "");
    return answer;
  }
}
