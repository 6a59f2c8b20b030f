// Values that are made once and then live in the state alone. Making one has no other effect, so a kill loses nothing.
import { randomUUID } from "node:crypto";
import { newKeyPair } from "../clients/ssh/key-pair";
import type { Provider } from "./provider";

/** Its id marks objects as this stack's, even against another stack of the same name. */
export const owner: Provider<object> = {
  compared: () => undefined,
  id: () => randomUUID(),
  create: () => Promise.resolve({}),
  update: () => Promise.resolve({}),
};

export const sshKey: Provider<object, { privateKey: string; publicKey: string }> = {
  compared: () => undefined,
  id: () => "ed25519",
  create: () => Promise.resolve(newKeyPair()),
  update: ({ privateKey, publicKey }) => Promise.resolve({ privateKey, publicKey }),
};
