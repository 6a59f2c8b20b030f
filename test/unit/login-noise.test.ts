// A host whose login shell prints text of its own, and whose sshd forwards nothing. Its bash is real.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { Server } from "ssh2";
import { Host } from "../../clients/ssh/host";
import { newKeyPair } from "../../clients/ssh/key-pair";
import { disconnect } from "../../clients/ssh/pool";
import { sh } from "../../model/scripts/shell";

let startUp = "";

const sshd = new Server({ hostKeys: [newKeyPair().privateKey] }, (client) => {
  client.on("error", () => undefined).on("authentication", (context) => context.accept());
  client.on("session", (accept) =>
    accept().on("exec", (start, _reject, { command }) => {
      const channel = start();
      const shell = spawn("bash", ["-c", `${startUp}\n${command}`]);
      channel.pipe(shell.stdin).on("error", () => undefined);
      shell.stdout.pipe(channel, { end: false });
      shell.stderr.pipe(channel.stderr, { end: false });
      shell.on("close", (code) => (channel.exit(code ?? 1), channel.end()));
    }),
  );
});

const portOf = (server) => (server.address() as AddressInfo).port;
const login = () => ({ host: "127.0.0.1", port: portOf(sshd), configFile: "/dev/null" });
const host = () => new Host("cp1", login());

beforeAll(() => once(sshd.listen(0, "127.0.0.1"), "listening"));
afterAll(async () => {
  await disconnect(login());
  sshd.close();
});

describe.each(["echo Welcome", String.raw`printf '\033]0;title\007'`])("after %s", (noise) => {
  beforeEach(() => (startUp = noise));

  test("a script's output is its own", async () => {
    expect(await host().run("reading", sh`echo membership v1`)).toBe("membership v1\n");
    expect(await host().run("reading", sh`true`)).toBe("");
  });

  test("a relay carries only its target's bytes, and says when that refuses", async () => {
    const target = createServer((socket) => {
      socket.write("hello ");
      socket.once("data", (data) => socket.end(data));
    });
    await once(target.listen(0, "127.0.0.1"), "listening");
    const port = portOf(target);
    const tunnel = await host().tunnel(port);
    tunnel.write("again");
    expect(await text(tunnel)).toBe("hello again");
    await once(target.close(), "close");
    await expect(host().tunnel(port)).rejects.toThrow(/cp1: cannot reach .* refused/);
  });
});

test("a login that ends well without running the script is an error", async () => {
  startUp = "echo Please log in as ubuntu; exit 0";
  await expect(host().run("reading", sh`true`)).rejects.toThrow(/did not run the script.*log in as ubuntu/);
});
