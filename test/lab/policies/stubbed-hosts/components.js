// A user's own program, whose names and aliases come from the environment.
const { ControlPlaneNode, K3sCluster, KubeadmCluster, WorkerNode } = require(`${process.env.CHECKOUT}/entry/library`);

const { distribution, cluster = "edge", clusterName, worker = "w1", aliases = {} } = JSON.parse(process.env.PROGRAM);
const machine = (address) => ({ address });
const optionsOf = (name) => ({ aliases: aliases[name] });

const nodes = [new ControlPlaneNode("cp1", { machine: machine("192.0.2.11") })];
if (worker) nodes.push(new WorkerNode(worker, { nodeName: "w1", machine: machine("192.0.2.21") }, optionsOf(worker)));

if (process.env.FORGOTTEN) new WorkerNode(process.env.FORGOTTEN, { machine: machine("192.0.2.29") });

if (distribution === "k3s") {
  new K3sCluster(cluster, { clusterName, nodes, k3s: { version: "v1.36.2+k3s1" } }, optionsOf(cluster));
} else {
  const kubernetes = { version: "1.37.3", endpoint: { host: "192.0.2.11" } };
  new KubeadmCluster(cluster, { clusterName, nodes, kubernetes }, optionsOf(cluster));
}
