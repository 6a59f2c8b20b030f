// The control planes' way to the etcd hosts: a certificate, and a proxy that knows the members.
import { X509Certificate } from "node:crypto";
import { Host } from "../../clients/ssh/host";
import { credentialsIn } from "../../model/config/sources";
import { UserError } from "../../model/errors";
import type { EtcdMember } from "../../model/etcd";
import { ETCD_PATHS } from "../../model/host-paths";
import type { HostSettings } from "../../model/host-settings";
import type { KnownMachine } from "../../model/machine";
import { canonical } from "../../model/objects";
import { etcdProxyConfig } from "../../model/render/etcd-hosts";
import { issueClientScript } from "../../model/scripts/etcd-host";
import { type EtcdAccess, etcdProxyScript } from "../../model/scripts/etcd-proxy";
import { isNear } from "../distributions/kubeadm/certificates";
import { readFiles } from "./member";

async function accessOn(machine: KnownMachine): Promise<EtcdAccess> {
  const paths = [ETCD_PATHS.ca, ETCD_PATHS.identity, ETCD_PATHS.proxyConfig];
  const [ca = "", identity = "", proxyConfig = ""] = await readFiles(machine, paths);
  return { ca, identity, proxyConfig };
}

async function install(machine: KnownMachine, access: EtcdAccess, settings: HostSettings): Promise<void> {
  const options = { seconds: 1800, secrets: [access.identity, ...credentialsIn(settings.sources)] };
  await Host.of(machine).run("giving it its way to etcd", etcdProxyScript(access, settings), options);
}

const expiryIn = (identity: string): Date => new Date(new X509Certificate(identity).validTo);

export interface AccessGrant {
  /** An etcd host. */
  issuer: KnownMachine;
  ca: string;
  members: EtcdMember[];
  renewBeforeDays: number;
  settings: HostSettings;
}

/** Returns when the control plane's certificate expires. Its API server reads that again for each connection. */
export async function grantAccess(controlPlane: KnownMachine, grant: AccessGrant): Promise<Date> {
  const { issuer, ca, members, renewBeforeDays, settings } = grant;
  const held = await accessOn(controlPlane);
  const isValid = held.ca === ca && held.identity !== "" && !isNear(expiryIn(held.identity), renewBeforeDays);
  const identity = isValid
    ? held.identity
    : await Host.of(issuer).run("signing a certificate", issueClientScript(controlPlane.name));
  const wanted = { ca, identity, proxyConfig: etcdProxyConfig(members) };
  if (canonical(wanted) !== canonical(held)) await install(controlPlane, wanted, settings);
  return expiryIn(identity);
}

/** For a VM that has been rebuilt, which joins before the etcd hosts' resource hears of it. */
export async function copyAccessFromPeer(
  controlPlane: KnownMachine,
  peer: KnownMachine,
  settings: HostSettings,
): Promise<void> {
  if ((await accessOn(controlPlane)).proxyConfig !== "") return;
  const access = await accessOn(peer);
  if (access.proxyConfig === "")
    throw new UserError(`${peer.name}: it has no way to etcd that ${controlPlane.name} could share.`);
  await install(controlPlane, access, settings);
}
