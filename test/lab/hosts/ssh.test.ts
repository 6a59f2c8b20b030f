// SSH as people have it, against real sshds: their own configuration, certificates, agents, known_hosts and sudo.
import * as fs from "node:fs";
import * as path from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { LoginError, UnreachableError } from "../../../clients/ssh/errors";
import { Host } from "../../../clients/ssh/host";
import { newKeyPair } from "../../../clients/ssh/key-pair";
import { disconnect } from "../../../clients/ssh/pool";
import { AUTHORIZED_KEYS, PASSWORD_SUDOER } from "../../../lab/node/identity";
import { Daemon, findOnPath, run, until } from "../../../lab/processes";
import { sshConfig } from "../../../model/render/ssh-config";
import { sh } from "../../../model/scripts/shell";
import { lab } from "../support/stack";

const gate = lab.node({ name: "gate", number: 5, management: true });
const inner = lab.node({ name: "inner", number: 6, management: true });
const target = lab.node({ name: "target", number: 7, management: true });
const folder = path.join(lab.folder, "ssh");
const at = (name: string) => path.join(folder, name);
const keygen = (...args: string[]) => run(["ssh-keygen", "-q", ...args], { cwd: folder });
const agent = new Daemon(folder, "agent");
const { user: ops, password } = PASSWORD_SUDOER;
let logins = 0;

/** A new login with a configuration of its own, whose only known_hosts is `knownHosts`. */
function login(settings = {}, config = "", knownHosts = "") {
  const configFile = at(`config-${++logins}`);
  fs.writeFileSync(`${configFile}.known`, knownHosts);
  fs.writeFileSync(configFile, `${config}\nHost *\nUserKnownHostsFile ${configFile}.known\nIdentityAgent none\n`);
  return { host: target.address, configFile, ...settings };
}
const withKey = (settings = {}, config = "", known = "") =>
  login({ privateKeyFile: lab.keyFile, ...settings }, config, known);

async function whoIs(access) {
  try {
    return (await new Host("n", access).run("asking", sh`echo "$(hostname) \${SUDO_USER:-root}"`)).trim();
  } finally {
    await disconnect(access);
  }
}

/** The lab's own login, on port 22, stays as it is. */
async function sshdWith(...lines: string[]) {
  const config = [
    "Port 2200",
    "UsePAM yes",
    `AuthorizedKeysFile ${AUTHORIZED_KEYS}`,
    "HostKey /etc/ssh/lab_host_key",
    "PerSourcePenalties no",
    ...lines,
  ];
  await target.shell(`systemctl stop other-sshd 2>/dev/null; echo '${config.join("\n")}' >/etc/ssh/other
    systemd-run --quiet --collect --unit other-sshd --service-type notify /usr/sbin/sshd -D -f /etc/ssh/other`);
  return { port: 2200 };
}

beforeAll(async () => {
  await Promise.all([gate, inner, target].map((host) => host.powerOn()));
  fs.mkdirSync(at("bin"), { recursive: true });
  fs.writeFileSync(at("bin/ssh"), `#!/bin/sh\nexec ${lab.network.inside([findOnPath("ssh")]).join(" ")} "$@"`, {
    mode: 0o755,
  });
  process.env.PATH = `${at("bin")}:${process.env.PATH}`;
  await target.shell("echo 'PerSourcePenalties no' >/etc/ssh/sshd_config.d/calm.conf; systemctl reload ssh");
  agent.start(["ssh-agent", "-D", "-a", at("agent.sock")]);
  await until("the agent", 10, () => fs.existsSync(at("agent.sock")));
  for (let number = 0; number < 8; number++) await keygen("-t", "ed25519", "-N", "", "-f", `other${number}`);
  const keys = [...Array(8).keys()].map((number) => at(`other${number}`));
  await run(["ssh-add", "-q", ...keys, lab.keyFile], { env: { SSH_AUTH_SOCK: at("agent.sock") } });
});

afterAll(() => Promise.all([agent.stop(), lab.removeNodes()]));

test("an alias from an included file leads through two jump hosts, and the sshConfig output does too", async () => {
  const jumps = `Host gate\nHostName ${gate.address}\nHost inner\nHostName ${inner.managementAddress}\nHost gate inner\nUser deploy\nStrictHostKeyChecking accept-new`;
  fs.writeFileSync(
    at("site"),
    `${jumps}\nHost db\nHostName ${target.managementAddress}\nUser deploy\nPort 2222\nProxyJump gate,inner\nRequestTTY force\nRemoteCommand top\n`,
  );
  const access = login({ host: "db" }, `Include ${at("site")}\nHost *\nIdentityFile ${lab.keyFile}`);
  const { hostKey, route } = await new Host("db", access).connect();
  expect([hostKey, await whoIs(access)]).toEqual([target.hostKey, "target deploy"]);

  fs.writeFileSync(at("output"), sshConfig([{ name: "node", address: "", ssh: { ...access, hostKey }, route }]));
  expect(await run(["ssh", "-F", at("output"), "node", "hostname"], { env: { PATH: process.env.PATH } })).toBe(
    "target\n",
  );
});

test("a ProxyCommand is used, and a jump host's failure is not taken for the host's", async () => {
  const through = (user: string) =>
    withKey(
      { host: target.managementAddress },
      `ProxyCommand ${lab.ssh(`${user}@${gate.address}`, "").slice(0, -1).join(" ")} -W %h:%p`,
    );
  expect(await whoIs(through("deploy"))).toBe("target root");
  const failure = await whoIs(through("nobody")).catch((error) => error);
  expect([failure instanceof UnreachableError, failure.message]).toEqual([true, expect.stringContaining("nobody@")]);
});

test("a user certificate logs in, beside its key and from an agent", async () => {
  for (const name of ["user-ca", "signed"]) await keygen("-t", "ed25519", "-N", "", "-f", name);
  await keygen("-s", "user-ca", "-I", "me", "-n", "deploy", "signed.pub");
  await target.shell(`echo '${fs.readFileSync(at("user-ca.pub"), "utf8")}' >/etc/ssh/user-ca`);
  const signed = { ...(await sshdWith("TrustedUserCAKeys /etc/ssh/user-ca")), user: "deploy" };
  expect(await whoIs(login({ ...signed, privateKeyFile: at("signed") }))).toBe("target deploy");
  await run(["ssh-add", "-q", at("signed")], { env: { SSH_AUTH_SOCK: at("agent.sock") } });
  fs.rmSync(at("signed"));
  expect(
    await whoIs(
      login({ ...signed, agentSocket: at("agent.sock") }, `IdentitiesOnly yes\nIdentityFile ${at("signed")}`),
    ),
  ).toBe("target deploy");
});

test("of an agent's many keys, a public or a locked key file chooses one", async () => {
  const agentSocket = at("agent.sock");
  const failure = await whoIs(login({ agentSocket })).catch((error) => error);
  expect([failure instanceof LoginError, failure.message]).toEqual([true, expect.stringContaining("too many keys")]);
  fs.copyFileSync(lab.keyFile, at("locked"));
  await keygen("-p", "-N", "open sesame", "-Z", "chacha20-poly1305@openssh.com", "-f", "locked");
  for (const privateKeyFile of [`${lab.keyFile}.pub`, at("locked")])
    expect(await whoIs(login({ agentSocket, privateKeyFile }))).toBe("target root");
  expect(await whoIs(login({ agentSocket, user: ops, password }))).toBe(`target ${ops}`);
  await expect(whoIs(login({ agentSocket: at("none") }))).rejects.toThrow("there is no agent at");
});

test("keys work as people keep them, and one that does not says why", async () => {
  const generated = newKeyPair();
  await keygen("-t", "ecdsa", "-m", "PKCS8", "-N", "", "-f", "pkcs8");
  await target.shell(`echo '${generated.publicKey}\n${fs.readFileSync(at("pkcs8.pub"), "utf8")}' >>${AUTHORIZED_KEYS}`);
  fs.writeFileSync(at("windows"), fs.readFileSync(lab.keyFile, "utf8").trim().replaceAll("\n", "\r\n"), {
    mode: 0o644,
  });
  const locked = { privateKey: fs.readFileSync(at("locked"), "utf8") };
  const keys = [
    { privateKey: generated.privateKey },
    { privateKeyFile: at("pkcs8") },
    { privateKeyFile: at("windows") },
  ];
  for (const key of [...keys, { ...locked, passphrase: "open sesame" }])
    expect(await whoIs(login(key))).toBe("target root");
  await expect(whoIs(login(locked))).rejects.toThrow("it is encrypted. Set ssh.passphrase");
  await expect(whoIs(login({ ...locked, passphrase: "wrong" }))).rejects.toThrow("does not open it");
  await expect(whoIs(login({ privateKey: "no key" }))).rejects.toThrow("no private key that OpenSSH reads");
});

test("known_hosts is honoured: hashed, revoked and by an authority", async () => {
  fs.writeFileSync(at("hashed"), `${target.address} ${gate.hostKey}\n`);
  await keygen("-H", "-f", "hashed");
  const stale = fs.readFileSync(at("hashed"), "utf8");
  await expect(whoIs(withKey({}, "", stale))).rejects.toThrow(/is not the one in \S+\.known:1/);
  expect(await whoIs(withKey({ hostKey: target.hostKey }, "", stale))).toBe("target root");
  expect(await whoIs(withKey({ isNewMachine: true }, "", stale))).toBe("target root");
  await expect(whoIs(withKey({ hostKey: target.hostKey }, "", `@revoked * ${target.hostKey}\n`))).rejects.toThrow(
    "is revoked",
  );
  await expect(whoIs(withKey({ hostKey: gate.hostKey }, "", `${target.address} ${target.hostKey}\n`))).rejects.toThrow(
    "has changed",
  );

  await keygen("-t", "ed25519", "-N", "", "-f", "host-ca");
  fs.writeFileSync(at("host.pub"), target.hostKey);
  await keygen("-s", "host-ca", "-h", "-I", "target", "-n", target.address, "host.pub");
  await target.shell(`echo '${fs.readFileSync(at("host-cert.pub"), "utf8")}' >/etc/ssh/host-cert.pub`);
  const authority = `@cert-authority * ${fs.readFileSync(at("host-ca.pub"), "utf8")}`;
  await expect(whoIs(withKey({}, "", authority))).rejects.toThrow("has no certificate from");
  const certified = withKey(await sshdWith("HostCertificate /etc/ssh/host-cert.pub"), "", authority);
  expect((await new Host("n", certified).connect()).hostKey).toBe(target.hostKey);
  expect(await whoIs(certified)).toBe("target root");
  await expect(whoIs(withKey({ port: 2200 }, "", `@cert-authority * ${gate.hostKey}`))).rejects.toThrow(
    "has no certificate from",
  );
});

test.each(["ecdsa", "rsa"])("the fingerprint of a host's %s key pins it", async (type) => {
  const listed = await target.shell(
    `ssh-keygen -q -t ${type} -N '' -f /etc/ssh/${type} && ssh-keygen -lf /etc/ssh/${type}`,
  );
  expect(await whoIs(withKey({ ...(await sshdWith(`HostKey /etc/ssh/${type}`)), hostKey: listed.split(" ")[1] }))).toBe(
    "target root",
  );
});

test("a hardened sshd takes many commands and tunnels at once", async () => {
  const hardened = [
    "MaxSessions 1",
    "AllowTcpForwarding no",
    "AuthenticationMethods password,publickey",
    "KexAlgorithms sntrup761x25519-sha512@openssh.com",
  ];
  const access = withKey({ ...(await sshdWith(...hardened)), user: ops, password });
  const host = new Host("n", access);
  const tunnels = await Promise.all([1, 2, 3].map(() => host.tunnel(22)));
  const answers = await Promise.all([1, 2, 3, 4, 5].map((number) => host.run("asking", sh`sleep 1; echo ${number}`)));
  expect(answers.join("")).toBe("1\n2\n3\n4\n5\n");
  for (const tunnel of tunnels)
    expect(await text(tunnel.setEncoding("latin1").on("data", () => tunnel.writable && tunnel.end("x\n")))).toMatch(
      /^SSH-2/,
    );
  await expect(host.run("failing", sh`exit 255`)).rejects.toThrow("failing failed (exit code 254)");
  await disconnect(access);
});

test.each([
  ["MaxSessions 0", "Check MaxSessions"],
  ["KexAlgorithms diffie-hellman-group1-sha1", "no matching key exchange"],
])("an sshd with %s is not taken for switched off", async (line, cause) => {
  const failure = await whoIs(withKey(await sshdWith(line))).catch((error) => error);
  expect([failure instanceof UnreachableError, failure.message]).toEqual([false, expect.stringContaining(cause)]);
});

test("the password for sudo never reaches a script or its data", async () => {
  for (const sudoers of ["", `${ops} ALL=(ALL) NOPASSWD: /usr/bin/bash`]) {
    await target.shell(`echo '${sudoers}' >/etc/sudoers.d/more`);
    const access = withKey({ user: ops, sudoPassword: `${password}\n` });
    await new Host("n", access).feed("storing", sh`cat >/root/fed`, Readable.from([Buffer.from("data")]));
    expect([await target.shell("base64 /root/fed"), await whoIs(access)]).toEqual([btoa("data"), `target ${ops}`]);
  }
});

test.each([
  ["echo 'Defaults requiretty' >/etc/sudoers.d/more", "!requiretty"],
  [`echo '${ops} ALL=(ALL) !ALL' >/etc/sudoers.d/more`, "may not run bash with sudo"],
  [`chage -d 0 ${ops}`, "has expired"],
  [`chage -d 20000 ${ops}; echo 'exec sh' >/tmp/.bashrc`, "did not run the script"],
])("after `%s`, the advice follows the cause", async (change, advice) => {
  await target.shell(`rm -f /etc/sudoers.d/more; ${change}`);
  await expect(whoIs(withKey({ user: ops, sudoPassword: password }))).rejects.toThrow(advice);
});
