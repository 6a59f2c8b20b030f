// A VM makes its own host key and prints the public half on its serial console, which only the hypervisor can read.
// So the key is verified from the first connection on, and no private key is ever in user-data.
import { lastLines } from "./errors";

export const HOST_KEY_SCRIPT = `#!/bin/sh
line="kubestead-host-key $(cut -d ' ' -f 1,2 /etc/ssh/ssh_host_ed25519_key.pub)"
echo "<2>$line" >/dev/kmsg
for port in /dev/ttyS0 /dev/ttyAMA0; do [ ! -c "$port" ] || echo "$line" >"$port"; done 2>/dev/null
exit 0
`;

/** The first one: it was printed before anyone could log in and type another. */
export const hostKeyIn = (log: string): string | undefined =>
  /kubestead-host-key (ssh-ed25519 [A-Za-z0-9+/]{68})\s/.exec(log)?.[1];

// eslint-disable-next-line no-control-regex
const CONTROL_CODES = /\x1b(\[[\d;?=!]*[a-zA-Z]|[\]P][^\x07\x1b]*|.)|[\x00-\x09\x0b-\x1f\x7f-\x9f]/g;

export function consoleTail(log: string): string {
  // A guest's escape codes must not reach the user's terminal.
  const plain = log.replace(CONTROL_CODES, "").replace(/\n\s*\n/g, "\n");
  if (plain.trim() === "")
    return "Its console is empty: the disk may not be bootable with this firmware and architecture.";
  return `The end of its console:\n${lastLines(plain).replace(/^/gm, "    ")}`;
}
