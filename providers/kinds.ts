import { backupSchedule } from "./backup-schedule";
import { bundleCheck } from "./bundle-check";
import { certificateApprover } from "./certificate-approver";
import { clusterInit } from "./cluster-init";
import { consolePassword } from "./console-password";
import { distributionCluster } from "./distributions/cluster";
import { existingCluster, hostSurvey } from "./distributions/survey";
import { etcd } from "./etcd";
import { firewall } from "./firewall";
import { owner, sshKey } from "./generated";
import { guard } from "./guard";
import { hostPackages } from "./host-packages";
import { intent } from "./intent";
import { libvirtDomain } from "./libvirt/domain";
import { libvirtNetwork } from "./libvirt/network";
import { libvirtPool } from "./libvirt/pool";
import { libvirtDisk, libvirtImage, libvirtCloudInitDisk } from "./libvirt/volumes";
import { mirror, mirrorCredentials } from "./mirror";
import { mirrorClients } from "./mirror-clients";
import { departures } from "./nodes/departures";
import { formerMarker, formerMember, formerPreparation } from "./nodes/former";
import { ledger } from "./nodes/ledger";
import { members } from "./nodes/members";
import { preparations } from "./nodes/preparations";
import { objects } from "./objects";
import { cloudFacts } from "./openstack/cloud-facts";
import { cloudServices } from "./openstack/cloud-services";
import { magnumAccess, magnumLifetime, magnumNodeGroup, magnumRoster } from "./openstack/magnum";
import { magnumTemplate, magnumUpgrade } from "./openstack/magnum-template";
import { openShiftCheck } from "./openstack/openshift";
import { novaServer } from "./openstack/server";
import { otherMachines } from "./other-machines";
import { patching } from "./patching";
import { podNetwork } from "./pod-network";
import { preflightCheck } from "./preflight";
import { inService, readiness } from "./readiness";
import { registrySeed } from "./registry-seed";
import { releases } from "./releases";
import { rollout } from "./rollout";
import { vmInventory } from "./vm-inventory";
import { settingsRecord } from "./settings";

/** The names are part of each resource's type and of its stored stub. Never rename one. */
export const PROVIDERS = {
  Preflight: preflightCheck,
  Ledger: ledger,
  Preparations: preparations,
  ClusterInit: clusterInit,
  Members: members,
  Departures: departures,
  PodNetwork: podNetwork,
  Readiness: readiness,
  Owner: owner,
  SshKey: sshKey,
  LibvirtPool: libvirtPool,
  LibvirtImage: libvirtImage,
  LibvirtDisk: libvirtDisk,
  LibvirtSeed: libvirtCloudInitDisk,
  LibvirtNetwork: libvirtNetwork,
  LibvirtDomain: libvirtDomain,
  VmInventory: vmInventory,
  BundleCheck: bundleCheck,
  MirrorCredentials: mirrorCredentials,
  Mirror: mirror,
  RegistrySeed: registrySeed,
  Guard: guard,
  Objects: objects,
  CloudFacts: cloudFacts,
  CloudServices: cloudServices,
  NovaServer: novaServer,
  MagnumAccess: magnumAccess,
  MagnumNodeGroup: magnumNodeGroup,
  MagnumLifetime: magnumLifetime,
  MagnumRoster: magnumRoster,
  MagnumTemplate: magnumTemplate,
  MagnumUpgrade: magnumUpgrade,
  OpenShiftCheck: openShiftCheck,
  Patching: patching,
  HostSurvey: hostSurvey,
  ExistingCluster: existingCluster,
  DistributionCluster: distributionCluster,
  InService: inService,
  HostPackages: hostPackages,
  BackupSchedule: backupSchedule,
  CertificateApprover: certificateApprover,
  ConsolePassword: consolePassword,
  Intent: intent,
  Releases: releases,
  Rollout: rollout,
  Settings: settingsRecord,
  MirrorClients: mirrorClients,
  OtherMachines: otherMachines,
  Firewall: firewall,
  Etcd: etcd,
  HostPreparation: formerPreparation,
  HostClaim: formerPreparation,
  Member: formerMember,
  DistributionMember: formerMember,
  ServiceMarker: formerMarker,
};
