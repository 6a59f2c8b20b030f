// Many hosts behind one real sshd with its default limits, reached as libvirt's VMs are: by an `ssh` for each.
import * as fs from "node:fs";
import * as path from "node:path";
import { Host } from "../../../clients/ssh/host";
import { disconnect, MAX_CONNECTIONS } from "../../../clients/ssh/pool";
import { SIMULATED_SSH_PORT, simulatedHost, SimulatedHosts } from "../../../lab/simulation/hosts";
import { quote } from "../../../model/scripts/shell";
import { lab } from "../support/stack";

const jumpHost = lab.node({ name: "jump", number: 40 });
const program = path.join(lab.folder, "ssh");
const jumpCommand = [program, `root@${jumpHost.address}`];

beforeAll(async () => {
  await jumpHost.powerOn();
  fs.writeFileSync(program, `#!/bin/sh\nexec ${lab.ssh("", "").slice(0, -2).map(quote).join(" ")} "$@"`, {
    mode: 0o755,
  });
});

afterAll(() => lab.removeNodes());

test("200 logins at once all get through, over a bounded number of connections", async () => {
  const logins = Array.from({ length: 200 }, (_, index) => ({
    host: simulatedHost(index).address,
    port: SIMULATED_SSH_PORT,
    password: "any",
    jumpCommand,
  }));
  const hosts = await SimulatedHosts.start(lab);
  try {
    await Promise.all(logins.map((login) => new Host(login.host, login).connect()));
    expect(hosts.peakConnections).toBeLessThanOrEqual(MAX_CONNECTIONS);
    expect(await jumpHost.shell("journalctl --unit ssh --no-pager")).not.toContain("MaxStartups");
  } finally {
    await Promise.all(logins.map(disconnect));
    await hosts.stop();
  }
});

test("60 tunnels at once all open, though sshd gives a connection only ten sessions", async () => {
  const login = { host: "127.0.0.1", user: "root", privateKey: fs.readFileSync(lab.keyFile, "utf8"), jumpCommand };
  const host = new Host("jump", login);
  await jumpHost.shell("systemd-run systemd-socket-activate --accept --inetd --listen 7000 cat");
  await jumpHost.shell("timeout 10 bash -c 'until : </dev/tcp/127.0.0.1/7000; do sleep 0.1; done'");
  const tunnels = await Promise.allSettled(Array.from({ length: 60 }, () => host.tunnel(7000)));
  for (const each of tunnels) if (each.status === "fulfilled") each.value.destroy();
  await disconnect(login);
  expect(tunnels.filter(({ status }) => status === "rejected")).toEqual([]);
});
