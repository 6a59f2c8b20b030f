// Stands in for what the lab's cloud lacks: hypervisors, routers and amphorae. It runs inside the lab's network.
import { setTimeout as sleep } from "node:timers/promises";
import { Lab } from "../lab";
import { Guests } from "./guests";
import { Relays } from "./relays";

async function forEver(pauseMs: number, step: () => Promise<void> | void): Promise<never> {
  for (;;) {
    await Promise.resolve().then(step).catch(console.error);
    await sleep(pauseMs);
  }
}

process.umask(0o022);
const guests = new Guests(new Lab(process.argv[2] ?? ""));
const relays = new Relays();
void forEver(300, () => guests.reconcile());
void forEver(3000, () => relays.reconcile());
