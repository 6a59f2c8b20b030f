import { utils } from "ssh2";

export function newKeyPair(): { privateKey: string; publicKey: string } {
  for (;;) {
    const pair = utils.generateKeyPairSync("ed25519", { comment: "kubestead" });
    // ssh2 drops a leading zero byte, which spoils one key in 256.
    if (!(utils.parseKey(pair.private) instanceof Error)) return { privateKey: pair.private, publicKey: pair.public };
  }
}
