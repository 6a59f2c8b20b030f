import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import * as path from "node:path";
import { bracketed, isIpv6 } from "../../model/addresses";
import { GATEWAY, GATEWAY_V6 } from "../network";
import { labSource } from "../paths";
import { run } from "../processes";

/** Besides root, every node has these two users. All three accept the lab's key. */
const PASSWORDLESS_SUDOER = "deploy";
export const PASSWORD_SUDOER = { user: "ops", password: `lab pa$$word 'with" quotes` };

export const AUTHORIZED_KEYS = "/etc/ssh/lab_authorized_keys";

export interface Identity {
  name: string;
  address: string;
  release: string;
  authorizedKey: string;
}

/** Writes what makes one node differ from the shared root file system into its overlay's upper folder. */
export async function writeIdentity(upper: string, rootfs: string, node: Identity): Promise<void> {
  const write = (file: string, text: string, mode = 0o644): void => {
    fs.mkdirSync(path.dirname(path.join(upper, file)), { recursive: true });
    fs.writeFileSync(path.join(upper, file), text, { mode });
  };
  const append = (file: string, lines: string[], mode?: number): void =>
    write(file, `${fs.readFileSync(path.join(rootfs, file), "utf8")}${lines.join("\n")}\n`, mode);

  const gateway = isIpv6(node.address) ? GATEWAY_V6 : GATEWAY;
  write("lab-init", fs.readFileSync(labSource("node", "init.sh"), "utf8"), 0o755);
  write("etc/hostname", `${node.name}\n`);
  write("etc/hosts", `127.0.0.1 localhost\n${node.address} ${node.name}\n`);
  write("etc/machine-id", `${randomBytes(16).toString("hex")}\n`);
  write("etc/resolv.conf", `nameserver ${gateway}\n`);
  write("etc/apt/sources.list", `deb http://${bracketed(gateway)}/debian/${node.release} ./\n`);
  write("etc/apt/trusted.gpg.d/lab.asc", fs.readFileSync(path.join(rootfs, "../repository/key.asc"), "utf8"));
  if (node.release === "rocky") {
    const repository = [
      `baseurl=http://${bracketed(gateway)}/rocky/$releasever`,
      "gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-lab",
    ];
    write("etc/yum.repos.d/lab.repo", ["[baseos]", "name=lab", ...repository, ""].join("\n"));
  }
  // /dev/kmsg is the console here; journald would read its own output and spin.
  write("etc/systemd/journald.conf", "[Journal]\nReadKMsg=no\n");
  fs.mkdirSync(path.join(upper, "etc/systemd/system"));
  for (const unit of ["console-getty.service", "apt-daily.timer", "apt-daily-upgrade.timer"]) {
    fs.symlinkSync("/dev/null", path.join(upper, "etc/systemd/system", unit));
  }

  const { user, password } = PASSWORD_SUDOER;
  const hash = (await run(["openssl", "passwd", "-6", "-stdin"], { input: password })).trim();
  append("etc/passwd", [`${PASSWORDLESS_SUDOER}:x:1000:100::/tmp:/bin/sh`, `${user}:x:1001:100::/tmp:/bin/bash`]);
  append("etc/shadow", [`${PASSWORDLESS_SUDOER}:*:20000::::::`, `${user}:${hash}:20000::::::`], 0o600);
  write("etc/sudoers.d/lab", `${PASSWORDLESS_SUDOER} ALL=(ALL) NOPASSWD: ALL\n${user} ALL=(ALL) ALL\n`, 0o440);

  write(AUTHORIZED_KEYS, node.authorizedKey);
  write(
    "etc/ssh/sshd_config.d/lab.conf",
    `Port 22\nPort 2222\nHostKey /etc/ssh/lab_host_key\nAuthorizedKeysFile ${AUTHORIZED_KEYS}\n`,
  );
  await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path.join(upper, "etc/ssh/lab_host_key")]);
}
