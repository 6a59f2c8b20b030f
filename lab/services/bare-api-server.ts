import * as fs from "node:fs";
import * as path from "node:path";
import { factsOf } from "../../model/releases/support";
import { etcdPrograms } from "../build/images";
import { KUBERNETES_VERSION, kubernetesPrograms } from "../build/kubernetes";
import type { LabSite } from "../site";
import { attempt, Daemon, run, until } from "../processes";

export const BARE_API_TOKEN = "lab-admin-token";

/** The real API server and etcd with no node, for a cluster whose own programs cannot run here. */
export class BareApiServer {
  readonly folder: string;
  readonly kubeconfigFile: string;
  private readonly daemons: [Daemon, Daemon];

  constructor(
    private readonly lab: LabSite,
    readonly address: string,
  ) {
    this.folder = path.join(lab.folder, "bare-api");
    this.kubeconfigFile = path.join(this.folder, "kubeconfig");
    this.daemons = [new Daemon(this.folder, "api-server"), new Daemon(this.folder, "etcd")];
  }

  /** `sign` turns a certificate request into the server's certificate and the CA of its clients. */
  async start(sign?: (requestFile: string) => Promise<{ certificate: string; ca: string }>): Promise<void> {
    const { folder: cwd, address, lab } = this;
    const file = (name: string): string => path.join(cwd, name);
    fs.mkdirSync(cwd, { recursive: true });
    const request = [
      "openssl",
      "req",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-subj",
      "/CN=kubernetes",
      "-keyout",
      "tls.key",
    ] as const;
    await run(
      [
        ...request,
        "-addext",
        `subjectAltName=IP:${address},DNS:kubernetes`,
        ...(sign ? [] : ["-x509"]),
        "-out",
        "tls.crt",
      ],
      {
        cwd,
      },
    );
    const own = fs.readFileSync(file("tls.crt"), "utf8");
    const { certificate, ca } = (await sign?.(file("tls.crt"))) ?? { certificate: own, ca: own };
    const kubeconfig = {
      clusters: [
        { name: "lab", cluster: { server: `https://${address}:6443`, "certificate-authority-data": btoa(ca) } },
      ],
      users: [{ name: "admin", user: { token: BARE_API_TOKEN } }],
      contexts: [{ name: "lab", context: { cluster: "lab", user: "admin" } }],
      "current-context": "lab",
    };
    const files = {
      "tls.crt": certificate,
      "ca.crt": ca,
      tokens: `${BARE_API_TOKEN},admin,admin,system:masters\n`,
      kubeconfig: JSON.stringify(kubeconfig),
    };
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(file(name), text);

    await attempt(lab.network.inside(["ip", "address", "add", `${address}/32`, "dev", "lo"]));
    const [api, etcd] = this.daemons;
    etcd.start(
      lab.network.inside([
        path.join(await etcdPrograms(factsOf(KUBERNETES_VERSION).etcd), "etcd"),
        "--data-dir",
        file("etcd"),
        "--unsafe-no-fsync",
      ]),
    );
    const flags = {
      "etcd-servers": "http://127.0.0.1:2379",
      "bind-address": address,
      "advertise-address": address,
      "tls-cert-file": file("tls.crt"),
      "tls-private-key-file": file("tls.key"),
      "client-ca-file": file("ca.crt"),
      "service-account-key-file": file("tls.key"),
      "service-account-signing-key-file": file("tls.key"),
      "service-account-issuer": "lab",
      "token-auth-file": file("tokens"),
      "authorization-mode": "RBAC",
      "service-cluster-ip-range": "10.96.0.0/24",
      "disable-admission-plugins": "ServiceAccount",
      "allow-privileged": "true",
    };
    const program = path.join(await kubernetesPrograms(), "kube-apiserver");
    api.start(lab.network.inside([program, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)]));
    const probe = lab.network.inside(["curl", "-skf", "--noproxy", "*", `https://${address}:6443/readyz`]);
    await until(`the API server (see ${api.logFile})`, 120, async () => (await attempt(probe)).code === 0);
  }

  async stop(): Promise<void> {
    await Promise.all(this.daemons.map((daemon) => daemon.stop("SIGKILL")));
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}
