import { execFile } from "node:child_process";
import type { OutgoingHttpHeaders } from "node:http";
import { dirname, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { lastLines, UserError } from "../../model/errors";
import {
  currentContext,
  currentContextName,
  type ExecPlugin,
  impersonation,
  type KubeconfigUser,
  refuseUnsupportedLogin,
} from "../../model/kubeconfig";
import type { ClusterAccess } from "../../model/machine";
import { Http, TransientError } from "../http";
import { localPath, readLocalFile } from "../local-files";
import { isRetryable, KubernetesApi } from "./api";
import type { ApiRequest, ApiResponse } from "./api-server";

export interface KubeconfigOptions {
  context?: string;
  /** What the file's relative paths start from. */
  folder?: string;
  /** How long to keep trying an API that is away. */
  retrySeconds?: number;
  /** The kubeconfig as it is now. Other programs renew the tokens in a file. */
  reread?: () => Promise<string>;
}

function credentialsIn(output: string, command: string): Record<string, string> {
  try {
    const { status } = JSON.parse(output) as { status?: Record<string, string> };
    if (status !== undefined) return status;
  } catch {
    // The parser's message would quote the output, which may be a bare token.
  }
  throw new UserError(`The kubeconfig's credential plugin ${command} printed no ExecCredential.`);
}

async function runPlugin({ command, args, env, apiVersion }: ExecPlugin, folder: string): Promise<KubeconfigUser> {
  const variables = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
  const KUBERNETES_EXEC_INFO = JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive: false } });
  const options = { env: { ...process.env, ...variables, KUBERNETES_EXEC_INFO }, timeout: 120_000 };
  // As kubectl does: a bare name is looked for in PATH, and a relative path beside the kubeconfig.
  const program = command.includes("/") ? resolve(folder, command) : command;
  const { stdout } = await promisify(execFile)(program, args ?? [], options).catch(
    (error: { stderr?: string; code?: string }) => {
      throw new UserError(
        `The kubeconfig's credential plugin ${command} failed: ${lastLines(error.stderr ?? "", 5) || error.code}`,
      );
    },
  );
  const { token, clientCertificateData: cert, clientKeyData: key } = credentialsIn(stdout, command);
  return { token, "client-certificate-data": cert && btoa(cert), "client-key-data": key && btoa(key) };
}

/** A cluster's API, reached as kubectl would reach it. */
export function apiFromKubeconfig(kubeconfig: string, options: KubeconfigOptions = {}): KubernetesApi {
  const { context, folder = ".", retrySeconds = 0, reread } = options;
  const { cluster, user: first } = currentContext(kubeconfig, context);
  // Another context may have become the current one since, and its login is not for this server.
  const chosen = context ?? currentContextName(kubeconfig);
  refuseUnsupportedLogin(first);
  const material = async (data?: string, file?: string): Promise<string | undefined> =>
    data ? atob(data) : file && readLocalFile(resolve(folder, file), "the kubeconfig's file");

  async function connect(written: KubeconfigUser): Promise<{ http: Http; login: OutgoingHttpHeaders }> {
    const user = written.exec ? await runPlugin(written.exec, folder) : written;
    const tls = {
      cert: await material(user["client-certificate-data"], user["client-certificate"]),
      key: await material(user["client-key-data"], user["client-key"]),
      servername: cluster["tls-server-name"],
      rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
    };
    const caCertificate = await material(cluster["certificate-authority-data"], cluster["certificate-authority"]);
    const proxy = cluster["proxy-url"] === undefined ? undefined : { url: cluster["proxy-url"], noProxy: [] };
    const http = new Http({ caCertificate, onlyThatCa: true, tls, proxy, idleSeconds: 20 });
    const fromFile = (await material(undefined, user.tokenFile))?.trim();
    const token = fromFile ?? user.token ?? user["auth-provider"]?.config?.["id-token"];
    return { http, login: { ...impersonation(written), ...(token && { authorization: `Bearer ${token}` }) } };
  }

  let connection: ReturnType<typeof connect> | undefined;
  async function once({ method, path, body, contentType = "application/json" }: ApiRequest): Promise<ApiResponse> {
    const { http, login } = await (connection ??= connect(first));
    const payload = Buffer.from(body === undefined ? "" : JSON.stringify(body));
    const headers = {
      "content-type": contentType,
      "content-length": payload.length,
      ...login,
    };
    try {
      const response = await http.send({
        method,
        url: cluster.server.replace(/\/+$/, "") + path,
        headers,
        body: payload,
      });
      return { status: response.statusCode ?? 0, body: await text(response) };
    } catch (error) {
      if (error instanceof UserError && !(error instanceof TransientError)) throw error;
      return { status: 503, body: `The API does not answer: ${(error as Error).message}` };
    }
  }

  async function withFreshLogin(request: ApiRequest): Promise<ApiResponse> {
    const response = await once(request);
    if (response.status !== 401) return response;
    connection = connect(reread ? currentContext(await reread(), chosen).user : first);
    return once(request);
  }

  return new KubernetesApi(async (request) => {
    const deadline = Date.now() + retrySeconds * 1000;
    let response = await withFreshLogin(request);
    while (isRetryable(request, response) && Date.now() < deadline)
      response = await sleep(1000).then(() => withFreshLogin(request));
    return response;
  }, new URL(cluster.server).origin);
}

export async function openKubeconfig(
  { text, file = "", context }: NonNullable<ClusterAccess["kubeconfig"]>,
  retrySeconds: number,
): Promise<KubernetesApi> {
  if (text !== undefined) return apiFromKubeconfig(text, { context, retrySeconds });
  const reread = (): Promise<string> => readLocalFile(file, "the kubeconfig");
  return apiFromKubeconfig(await reread(), { context, folder: dirname(localPath(file)), retrySeconds, reread });
}
