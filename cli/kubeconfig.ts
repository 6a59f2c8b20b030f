import { ClusterLink } from "../clients/kubernetes/cluster-link";
import { hostAndPort } from "../model/addresses";
import { UserError } from "../model/errors";
import { currentContext, kubeconfigFor } from "../model/kubeconfig";
import { issueLogin } from "../operations/cluster/login";
import { type ClusterChoice, loadDeployment } from "./deployed";

interface Options extends ClusterChoice {
  user: string;
  hours: number;
  readOnly?: boolean;
  server?: string;
}

export async function kubeconfig(options: Options): Promise<void> {
  const { user, hours, readOnly = false } = options;
  if (!/^\w[\w.@-]{0,53}$/.test(user)) throw new UserError("--user takes up to 54 letters, digits and . _ @ -");
  const deployment = await loadDeployment(options);
  if (deployment.cluster.kubeconfig !== undefined)
    throw new UserError("kubestead only patches this cluster. Its own tools give out logins.");
  const link = ClusterLink.to(deployment.cluster);
  const { machine, caCertificate, kubeconfig: own, port } = await link.server();
  const { certificate, key, expires } = await issueLogin(link.api, { user, readOnly, seconds: hours * 3600 });
  const direct = `https://${hostAndPort(machine.address, port ?? new URL(currentContext(own).cluster.server).port)}`;
  const cluster = {
    server: options.server ?? deployment.endpoint ?? direct,
    "certificate-authority-data": btoa(caCertificate),
  };
  process.stdout.write(
    kubeconfigFor(deployment.name, cluster, user, {
      "client-certificate-data": btoa(certificate),
      "client-key-data": btoa(key),
    }),
  );
  console.error(
    `It ${readOnly ? "can read all but Secrets" : "is an admin's"}, and works until ${expires.toISOString()}.`,
  );
}
