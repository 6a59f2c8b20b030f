// A stack file's own VMs, but with a control plane that is a container, which is many times faster than an emulated one.
const pulumi = require("@pulumi/pulumi");
const { load } = require("../../../../entry/compile");

const { ControlPlaneNode, KubeadmCluster, WorkerNode } = load("components");
const { Fleet } = load("components/libvirt/fleet");
const { planCluster } = load("model/cluster-plan");
const { planLayout } = load("model/layout/layout");

const { vms, kubeadm, controlPlane } = new pulumi.Config().requireObject("settings");
const plan = planLayout(vms);
const cluster = planCluster(kubeadm, [{ ...controlPlane, role: "both", path: [] }]);

class MixedFleet extends Fleet {
  duties(vm) {
    const { guard, node } = super.duties(vm);
    return { guard, node: { ...node, controlPlanes: { [controlPlane.name]: controlPlane } } };
  }
}

const fleet = new MixedFleet("vms", { clusterName: vms.name, plan, cluster, secretSettings: false });
const nodes = [
  new ControlPlaneNode(controlPlane.name, { machine: controlPlane, runsWorkloads: true }),
  ...fleet.machines.map(({ vm, machine }) => new WorkerNode(vm.name, { machine })),
];

exports.kubeconfig = new KubeadmCluster("mixed", { ...kubeadm, nodes }).kubeconfig;
