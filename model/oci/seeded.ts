import type { SshAccess } from "../machine";

/** A registry, and the way to it. */
export interface SeedTarget {
  to: string;
  username?: string;
  password?: string;
  caCertificate?: string;
  ssh?: SshAccess;
}

export interface SeededImage {
  /** Its upstream name. */
  name: string;
  repository: string;
  tag?: string;
  digest: string;
}
