// Many hosts behind one real sshd with its default limits, reached as libvirt's VMs are: by an `ssh` for each.
import * as fs from "node:fs";
import * as path from "node:path";
import { Host } from "../../../clients/ssh/host";
import { disconnect, MAX_CONNECTIONS } from "../../../clients/ssh/pool";
import { SIMULATED_SSH_PORT, simulatedHost, SimulatedHosts } from "../../../lab/simulation/hosts";
import { quote } from "../../../model/scripts/shell";
import { lab } from "../support/stack";

afterAll(() => lab.removeNodes());

test("200 logins at once all get through, over a bounded number of connections", async () => {
  const jumpHost = lab.node({ name: "jump", number: 40 });
  await jumpHost.powerOn();
  const program = path.join(lab.folder, "ssh");
  fs.writeFileSync(program, `#!/bin/sh\nexec ${lab.ssh("", "").slice(0, -2).map(quote).join(" ")} "$@"`, {
    mode: 0o755,
  });
  const logins = Array.from({ length: 200 }, (_, index) => ({
    host: simulatedHost(index).address,
    port: SIMULATED_SSH_PORT,
    password: "any",
    jumpCommand: [program, `root@${jumpHost.address}`],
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
