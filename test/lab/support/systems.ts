// A cluster of an apt host with ufw and a dnf host with firewalld.
import { attempt } from "../../../lab/processes";
import { PASSWORD_SUDOER } from "../../../lab/node/identity";
import type { LabNode } from "../../../lab/node/node";
import { BUSYBOX_IMAGE } from "../../../lab/build/images";
import { EditedStack } from "./edited-stack";
import { devSettings, lab } from "./stack";

export const ubuntu = lab.node({ name: "cp1", number: 11, release: "resolute" });
export const rocky = lab.node({ name: "w1", number: 21, release: "rocky" });

/** Each lets in SSH alone, and one rule of its owner's that kubestead would make too. */
export async function powerOnWithFirewalls() {
  await Promise.all([ubuntu.powerOn(), rocky.powerOn()]);
  await Promise.all([
    ubuntu.shell(
      `ufw logging off; ufw allow 22/tcp && ufw allow from ${rocky.address} to any port 10250 proto tcp && ufw --force enable`,
    ),
    rocky.shell("systemctl start firewalld && firewall-cmd --state"),
  ]);
}

/** Sorted, since firewalld lists them in no fixed order. */
export const rulesOf = (host: LabNode) =>
  host.shell(
    "if command -v ufw >/dev/null; then ufw status | head -1; ufw show added; else firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones; fi | sort",
  );

export async function reaches(from: LabNode, to: LabNode, port: number) {
  const connect = `timeout 2 bash -c ': </dev/tcp/${to.address}/${port}'`;
  return (await attempt(lab.ssh(`root@${from.address}`, connect))).code === 0;
}

export class MixedCluster extends EditedStack {
  async declare(controlPlane: LabNode, worker: LabNode, more: object = {}) {
    const settings = { ...devSettings(), ...more };
    const sudoer = { user: PASSWORD_SUDOER.user, password: await this.stack.encrypt(PASSWORD_SUDOER.password) };
    settings.hosts.nodes = [controlPlane, worker].map((host) => ({
      name: host.name,
      address: host.address,
      role: host === controlPlane ? "both" : "worker",
      ssh: host === ubuntu ? sudoer : undefined,
    }));
    settings.kubernetes.allowApiDowntime = true;
    this.write(settings);
  }

  /** CoreDNS may be on either node, so one of the two pods asks across the network. */
  async expectWorking() {
    const kubectl = await this.kubectl();
    expect(await kubectl.readyNodes()).toEqual(["cp1", "w1"]);
    for (const { name } of [ubuntu, rocky]) {
      const command = ["sh", "-c", "until nslookup kubernetes.default.svc.cluster.local; do sleep 1; done"];
      const spec = { nodeName: name, restartPolicy: "Never", containers: [{ name, image: BUSYBOX_IMAGE, command }] };
      await kubectl.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
      await kubectl.run("wait", "--for=jsonpath={.status.phase}=Succeeded", `pod/${name}`, "--timeout=90s");
      expect(await kubectl.run("logs", name)).toContain("10.96.0.1");
      await kubectl.run("delete", "pod", name);
    }
    await this.stack.expectNoChanges();
  }
}
