import * as path from "node:path";

export const CHECKOUT = path.resolve(__dirname, "..");

/** Outside the checkout, so that builds are shared between clones and `git status` stays clean. */
export const LAB_HOME = path.resolve(process.env.KUBESTEAD_LAB_DIR ?? "/var/cache/kubestead-lab");

export const labSource = (...parts: string[]): string => path.join(__dirname, ...parts);
