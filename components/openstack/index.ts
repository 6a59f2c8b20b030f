export type { IngressRule } from "../../model/openstack/firewall";
export { Cloud, type CloudArgs, type CloudFacts } from "./cloud";
export { CloudController, type CloudControllerArgs } from "./cloud-controller";
export { LoadBalancer, type LoadBalancerArgs } from "./load-balancer";
export { Network, type NetworkArgs } from "./network";
export { SecurityGroup, type SecurityGroupArgs } from "./security-group";
export { Server, type ServerArgs } from "./server";
export { ServerGroup, type ServerGroupArgs } from "./server-group";
