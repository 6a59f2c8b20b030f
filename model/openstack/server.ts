/** What kubestead records on a server, so that a killed run and the other nodes can read it. */
export const SERVER_METADATA = { rebuild: "kubestead-rebuild", hostKey: "kubestead-host-key" };

/** Nova's limit, after base64. */
export const MAX_USER_DATA_BYTES = Math.floor(65535 / 4) * 3;
