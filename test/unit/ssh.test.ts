// The SSH client against a server in this process. Each user name stands for a host.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { Server } from "ssh2";
import { Host } from "../../clients/ssh/host";
import { newKeyPair } from "../../clients/ssh/key-pair";
import { disconnect, MAX_CONNECTIONS } from "../../clients/ssh/pool";
import { OUTPUT_MARKER, sh } from "../../model/scripts/shell";

const clients = new Set<{ end(): void }>();
let peak = 0;
let logins = 0;
const scripts = { running: 0, peak: 0 };

function runScript(channel) {
  scripts.peak = Math.max(scripts.peak, ++scripts.running);
  setTimeout(() => {
    scripts.running--;
    channel.exit(0);
    channel.end();
  }, 300);
}

const server = new Server({ hostKeys: [newKeyPair().privateKey] }, (client) => {
  logins += 1;
  peak = Math.max(peak, clients.add(client).size);
  client.on("error", () => undefined).on("close", () => clients.delete(client));
  client.on("authentication", (context) => context.accept());
  client.on("session", (accept) =>
    accept().on("exec", (start, _reject, { command }) => {
      const channel = start().resume();
      channel.write(`${OUTPUT_MARKER}\n`);
      if (command.includes("/127.0.0.1/1 ")) channel.end();
      if (!command.includes("/dev/tcp/")) runScript(channel);
    }),
  );
});

const loginOf = (user: string) => ({
  host: "127.0.0.1",
  port: (server.address() as AddressInfo).port,
  user,
  configFile: "/dev/null",
});
const hostOf = (user: string) => new Host(user, loginOf(user));

beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => {
  for (const client of clients) client.end();
  server.close();
});

test("a tunnel closes once its far end has", async () => {
  const tunnel = (await hostOf("idle").tunnel(1)).resume();
  await once(tunnel, "end");
  await new Promise(setImmediate);
  expect(tunnel.writable).toBe(false);
  await disconnect(loginOf("idle"));
});

test("many scripts for one host leave sessions free for the API's tunnels, of the ten that sshd allows", async () => {
  await Promise.all(Array.from({ length: 12 }, () => hostOf("root").run("nothing", sh`true`)));
  expect(scripts.peak).toBeGreaterThan(1);
  expect(scripts.peak).toBeLessThanOrEqual(5);
  await disconnect(loginOf("root"));
}, 60_000);

test("connections stay bounded, and one that carries a tunnel is kept", async () => {
  await hostOf("api").tunnel(2);
  const hosts = Array.from({ length: 2 * MAX_CONNECTIONS }, (_, index) => hostOf(`host${index}`));
  await Promise.all(hosts.map((host) => host.connect()));
  expect(peak).toBeLessThan(hosts.length * 0.75);

  const before = logins;
  await hostOf("api").connect();
  expect(logins).toBe(before);
  await hosts[0].connect();
  expect(logins).toBe(before + 1);
}, 120_000);
