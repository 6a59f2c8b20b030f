// Scripts for services that the lab's containers cannot run, in a real bash with stand-ins for their programs.
import * as fs from "node:fs";
import { parse } from "smol-toml";
import { containerdSettings } from "../../model/distributions/microk8s";
import { extraPackagesScript, MULTIPATH_FILE } from "../../model/scripts/extra-packages";
import { PUT, sh } from "../../model/scripts/shell";
import { DISABLE_SWAP, RESTORE_SWAP } from "../../model/scripts/swap";
import { FolderHosts } from "../support/folder-hosts";
import { planOf } from "../support/settings";

let hosts: FolderHosts;
beforeEach(() => (hosts = new FolderHosts()));
afterEach(() => hosts.remove());

const read = (file: string) =>
  fs.existsSync(hosts.path("h", file)) ? fs.readFileSync(hosts.path("h", file), "utf8") : "";
const run = (script) => hosts.run("h", "testing", script);
/** Each notes its call in /calls. */
function standIn(programs: Record<string, string>) {
  for (const [name, code] of Object.entries(programs))
    hosts.write("h", {
      [`/bin/${name}`]: `#!/bin/bash\nprintf '%s\\n' "${name} $*" >>${hosts.path("h", "calls")}\n${code}\n`,
    });
}

test("swap units and the services that turn swap on are masked, and unmasked by their exact names", async () => {
  const unit = String.raw`dev-disk-by\x2duuid-1.swap`;
  standIn({
    systemctl: `case $1 in list-units) printf '%s loaded\\n' '${unit}' ;; list-unit-files) echo dphys-swapfile.service enabled ;; esac`,
    swapoff: "",
  });
  hosts.write("h", { "/var/lib/kubestead/present": "" });
  await run(sh`${[PUT, DISABLE_SWAP, RESTORE_SWAP]}`);
  expect(read("/calls").match(/(un)?mask .*/g)).toEqual([
    `mask ${unit}`,
    "mask dphys-swapfile.service",
    `unmask -- ${unit} dphys-swapfile.service`,
  ]);
});

test.each([
  ["mpatha dm-0 NETAPP,LUN", "", true],
  ["mpatha dm-0 IET,VIRTUAL-DISK", "multipath in-use\n", false],
])("with the multipath disk %s", async (disk, printed, isKeptOff) => {
  hosts.write("h", { "/etc/os-release": "ID=debian" });
  standIn({
    "apt-get": "",
    dpkg: "",
    systemctl: "",
    multipath: `echo ${disk}`,
    multipathd: "",
    "dpkg-query": "echo installed",
  });
  expect(await run(extraPackagesScript(["open-iscsi"], planOf().hostSettings.sources))).toBe(printed);
  expect([read(MULTIPATH_FILE).includes('vendor "IET"'), read("/calls").includes("reconfigure")]).toEqual([
    isKeptOff,
    isKeptOff,
  ]);
});

test("MicroK8s gets a mirror's login in its containerd's settings, and loses it again", async () => {
  const file = "/var/snap/microk8s/current/args/containerd-template.toml";
  const own = '[plugins."io.containerd.grpc.v1.cri".registry]\nconfig_path = "certs.d"\n';
  const apply = (registries) => run(sh`${[PUT, containerdSettings({ sources: { registries } } as never)]}`);
  hosts.write("h", { [file]: own, "/var/lib/kubestead/present": "" });
  standIn({ snap: "" });

  for (let round = 0; round < 2; round++) await apply({ "quay.io": "https://me:p%40ss@quay.example" });
  expect(parse(read(file)).plugins["io.containerd.grpc.v1.cri"].registry.configs).toEqual({
    "quay.example": { auth: { username: "me", password: "p@ss" } },
  });
  await apply({});
  expect([read(file), read("/calls").match(/restart/g).length]).toEqual([own, 2]);
});
