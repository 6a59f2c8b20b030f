import type { LabNode } from "../../../lab/node/node";
import { filterAll } from "../../../operations/concurrency";
import type { Stack } from "./stack";

export const holdersOf = (virtualIp: string, hosts: LabNode[]) =>
  filterAll(hosts, async (host) => (await host.shell(`ip -o address show to ${virtualIp}`)) !== "");

async function connectionsTo(virtualIp: string, hosts: LabNode[]) {
  const lists = await Promise.all(
    hosts.map((host) => host.shell(`ss -Htn dst '[${virtualIp}]:6443' | awk '{print $4}'`)),
  );
  return lists.flatMap((list) => list.split("\n").filter(Boolean));
}

/** Drains the holder, and puts it back in service. */
export async function expectHandoverResetsConnections(stack: Stack, virtualIp: string, hosts: LabNode[]) {
  const look = () => Promise.all([holdersOf(virtualIp, hosts), connectionsTo(virtualIp, hosts)]);
  const [[holder], before] = await look();
  expect(before.length).toBeGreaterThanOrEqual(hosts.length);

  expect(await stack.kubestead("node", "drain", holder.name)).toMatchObject({ code: 0 });
  const [next, after] = await look();
  expect(await stack.kubestead("node", "resume", holder.name)).toMatchObject({ code: 0 });
  expect(next.map(({ name }) => name === holder.name)).toEqual([false]);
  expect(after.filter((each) => before.includes(each))).toEqual([]);
}
