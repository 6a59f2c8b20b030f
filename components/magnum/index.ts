export { Cluster, type ClusterArgs } from "./cluster";
export { NodeGroup, type NodeGroupArgs, type NodeGroupSummary } from "./node-group";
