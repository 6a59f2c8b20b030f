import type { Addressed } from "../addresses";
import type { NodeMarks } from "../config/fields";
import type { ConfigPath } from "../errors";
import type { Role, SshAccess } from "../machine";

export interface PlannedNode extends NodeMarks, Addressed {
  name: string;
  role: Role;
  pool?: string;
  /** Where the user described it. */
  path: ConfigPath;
}

export interface PlannedHost extends PlannedNode {
  ssh: SshAccess;
}
