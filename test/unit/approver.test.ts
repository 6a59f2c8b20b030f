// The approver runs in a real bash, on requests that the real openssl makes.
import { execFileSync } from "node:child_process";
import { approveScript } from "../../model/scripts/approver";
import { FolderHosts } from "../support/folder-hosts";

function request(commonName: string, names: string) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "/dev/null"];
  const subject = ["-subj", `/O=system:nodes/CN=system:node:${commonName}`, "-addext", `subjectAltName=${names}`];
  return execFileSync("openssl", ["req", "-new", ...key, ...subject], { stdio: "pipe" }).toString("base64");
}

test("only a listed node gets a certificate, and only for its own name and address", async () => {
  const pending = [
    `own system:node:w1 ${request("w1", "DNS:w1,IP:10.0.0.1")}`,
    `other-address system:node:w1 ${request("w1", "DNS:w1,IP:10.0.0.10")}`,
    `other-name system:node:w1 ${request("w1", "DNS:w1,DNS:kubernetes")}`,
    `other-subject system:node:w1 ${request("w2", "DNS:w1")}`,
    `no-node someone ${request("w1", "DNS:w1")}`,
    `not-listed system:node:w3 ${request("w3", "DNS:w3")}`,
    `no-request system:node:w1 AAAA`,
    `own-too system:node:w2 ${request("w2", "IP:10.0.0.2")}`,
  ];
  const hosts = new FolderHosts();
  hosts.write("cp1", {
    "/bin/kubectl": `#!/bin/sh\nif [ "$1" = get ]; then echo '${pending.join("\n")}'; else echo "$3"; fi`,
  });
  const nodes = [1, 2].map((number) => ({ name: `w${number}`, address: `10.0.0.${number}` }));
  expect(await hosts.run("cp1", "approving", approveScript(nodes)).finally(() => hosts.remove())).toBe(
    "own\nown-too\n",
  );
});
