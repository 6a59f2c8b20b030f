import fc from "fast-check";
import { expandNames } from "../../model/host-ranges";
import { planLayout } from "../../model/layout/layout";

const CONTROL_PLANE = { name: "cp1", address: "10.0.0.1", role: "control-plane" };
const workersOf = (entry: object) =>
  planLayout({
    name: "large",
    kubernetes: { version: "1.37.3", podCidr: "10.128.0.0/9" },
    hosts: { nodes: [CONTROL_PLANE, { role: "worker", ...entry }] },
  }).nodes.slice(1);

test("a range gives each host its name, address and login, and all of them its labels", () => {
  const entry = {
    name: "w[001:500].dc1",
    address: "10.0.1.1-10.0.2.244",
    ssh: { host: "m[1:500]" },
    labels: { a: "b" },
  };
  const workers = workersOf(entry);
  expect(workers).toHaveLength(500);
  expect(workers[0]).toMatchObject({ name: "w001.dc1", address: "10.0.1.1", ssh: { host: "m1" } });
  expect(workers[499]).toMatchObject({ name: "w500.dc1", address: "10.0.2.244", labels: { a: "b" } });
});

test("addresses take brackets too, and are what is logged in to", () => {
  expect(workersOf({ name: "w[9:10]", address: " 10.0.1.[99:100] " })).toMatchObject([
    { name: "w9", address: "10.0.1.99", ssh: { host: "10.0.1.99" } },
    { name: "w10", address: "10.0.1.100" },
  ]);
});

test.each([
  ["w[1:3]", "10.0.1.[1:2]", 'hosts.nodes[1].address: has 2 values, but "w[1:3]" stands for 3'],
  ["w[1:3]", "10.0.1.1", "has 1 value, but"],
  ["w1", "10.0.1.[1:2]", "stands for 1"],
  ["w[3:1]", "10.0.1.[1:3]", 'hosts.nodes[1].name: "w[3:1]" ends before it starts'],
  ["w[1-3]", "10.0.1.[1:3]", "as in w[001:500]"],
  ["r[1:2]w[1:2]", "10.0.1.[1:4]", "one pair of numbers"],
  ["w[01:100]", "10.0.1.[1:100]", "both numbers need as many digits"],
  ["W[1:2]", "10.0.1.[1:2]", '"W1" is not a valid node name'],
  ["w[1:7]", "10.0.1.[250:256]", '"10.0.1.256" is not an IP address'],
  ["w[1:2]", "10.0.1.9-10.0.1.1", "is not a run of addresses"],
  ["w[1:2]", "10.0.0.[1:2]", "10.0.0.1"],
  ["w[1:999999999]", "10.0.1.1", "more than the limit of 5000"],
  ["w[1:2]", "10.0.0.2-11.0.0.0", "more hosts than the limit"],
])("%s at %s is refused", (name, address, message) => expect(() => workersOf({ name, address })).toThrow(message));

test("the names of a range are distinct, and sort as their numbers do when padded", () => {
  const property = fc.property(fc.nat(900), fc.nat(99), (first, more) => {
    const names = expandNames(`w[${`${first}`.padStart(4, "0")}:${`${first + more}`.padStart(4, "0")}]`);
    expect([...new Set(names)].sort()).toEqual(names);
    expect(names).toHaveLength(more + 1);
  });
  fc.assert(property, { seed: 1 });
});
