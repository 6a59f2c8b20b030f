import * as net from "node:net";
import { CLUSTER_NET, GATEWAY } from "../network";
import { attempt } from "../processes";
import { KEYSTONE, PASSWORD } from "./settings";

type Listed = Record<string, string>;

/** Carries TCP for Neutron's floating IPs and Octavia's load balancers, as their APIs describe them. */
export class Relays {
  private token?: string;
  /** Where each `ADDRESS:PORT` leads. The first target that answers is taken. */
  private routes = new Map<string, string[]>();
  private readonly listening = new Map<string, net.Server>();

  async reconcile(): Promise<void> {
    const routes = new Map<string, string[]>();
    for (const { floating_ip_address: outer, fixed_ip_address: inner } of await this.list(9696, "v2.0/floatingips"))
      for (const port of inner?.startsWith(CLUSTER_NET) ? [22, 6443] : [])
        routes.set(`${outer}:${port}`, [`${inner}:${port}`]);
    for (const { id, vip_address: address } of await this.list(9876, "v2/lbaas/loadbalancers")) {
      const [pool] = await this.list(9876, "v2/lbaas/pools", `?loadbalancer_id=${id}`);
      const members = pool === undefined ? [] : await this.list(9876, `v2/lbaas/pools/${pool.id}/members`);
      routes.set(
        `${address}:6443`,
        members.map((each) => `${each.address}:${each.protocol_port}`),
      );
    }
    this.routes = routes;
    for (const place of new Set([...routes.keys(), ...this.listening.keys()]))
      if (routes.has(place) !== this.listening.has(place))
        await (routes.has(place) ? this.open(place) : this.close(place));
  }

  private async open(place: string): Promise<void> {
    const [host = "", port] = place.split(":");
    await attempt(["ip", "address", "add", `${host}/32`, "dev", "lo"]);
    const server = net.createServer({ pauseOnConnect: true }, (client) => relay(client, this.routes.get(place) ?? []));
    this.listening.set(place, server.on("error", console.error).listen(Number(port), host));
  }

  private async close(place: string): Promise<void> {
    this.listening.get(place)?.close();
    this.listening.delete(place);
    await attempt(["ip", "address", "delete", `${place.split(":")[0]}/32`, "dev", "lo"]);
  }

  private async list(port: number, path: string, query = ""): Promise<Listed[]> {
    const admin = { name: "admin", domain: { id: "default" } };
    const identity = { methods: ["password"], password: { user: { ...admin, password: PASSWORD } } };
    const login = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ auth: { identity, scope: { project: admin } } }),
    };
    this.token ??= (await fetch(`${KEYSTONE}/auth/tokens`, login)).headers.get("x-subject-token") ?? "";
    const response = await fetch(`http://${GATEWAY}:${port}/${path}${query}`, {
      headers: { "x-auth-token": this.token },
    });
    return ((await response.json()) as Record<string, Listed[]>)[path.replace(/.*\//, "")] ?? [];
  }
}

function relay(client: net.Socket, [target, ...others]: string[]): void {
  client.on("error", () => undefined);
  if (target === undefined) return void client.destroy();
  const [host, port] = target.split(":");
  const next = (): void => relay(client, others);
  const upstream = net.connect({
    host,
    port: Number(port),
    timeout: 1000,
    localAddress: GATEWAY,
    keepAlive: true,
    keepAliveInitialDelay: 2000,
  });
  upstream.on("timeout", () => upstream.destroy(new Error("no answer"))).once("error", next);
  upstream.on("connect", () => {
    upstream
      .setTimeout(0)
      .off("error", next)
      .on("error", () => undefined)
      .on("close", () => client.destroy());
    client
      .on("close", () => upstream.destroy())
      .pipe(upstream)
      .pipe(client);
  });
}
