export type { DnsRecord } from "../../model/openshift/install-config";
export { Site, type SiteArgs } from "./site";
