import { MACHINE_RULES } from "./machines";
import { NETWORK_RULES } from "./networks";
import { SECURITY_RULES } from "./security";

export const RULES = [...MACHINE_RULES, ...NETWORK_RULES, ...SECURITY_RULES];
