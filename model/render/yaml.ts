import { stringify } from "yaml";

/** kubeadm and cloud-init read YAML 1.1, in which a node named "no" needs quotes. */
export const toYaml = (value: unknown): string =>
  stringify(value, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false });
