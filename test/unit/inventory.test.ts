import fc from "fast-check";
import { parse } from "yaml";
import { UserError } from "../../model/errors";
import { fromInventory } from "../../model/import/ansible/draft";
import { readInventory } from "../../model/import/ansible/formats";
import { expandRange } from "../../model/import/ansible/inventory";
import { stackText } from "../../model/import/stack-text";
import { planLayout } from "../../model/layout/layout";
import { expectGolden } from "../support/golden";
import { SEEDED } from "../support/settings";

const resolve = (text: string, groups = {}, hosts = {}) =>
  readInventory(text).resolve({ groups: new Map(Object.entries(groups)), hosts: new Map(Object.entries(hosts)) });
const imported = (text: string, options = {}) => stackText(fromInventory(resolve(text), options));
const layoutOf = (text: string) => planLayout(parse(text).config["kubestead:cluster"]);

const INI = `
bastion ansible_host=203.0.113.9 ansible_user=jump
[kube-master]
CP1.example.com ansible_ssh_host=95.54.0.12 ip=10.3.0.1  # the first
[kube-node]
10.3.0.[8:9]:2222
db ansible_host=10.3.0.20 ansible_become_pass="hunter 2"
[gpu]
10.3.0.30
[k8s-cluster:children]
kube-master
kube-node
[all:vars]
ansible_ssh_user='deploy'
ansible_ssh_private_key_file=~/.ssh/cluster
kube_version=v1.33.4
`;

test("an INI inventory becomes a stack file that is accepted, without its password", () => {
  expectGolden("imported.yaml", imported(INI));
  expect(planLayout(fromInventory(resolve(INI)).settings).backend).toBe("hosts");
  expect(imported(INI)).not.toContain("hunter");
  expect(layoutOf(imported(INI)).nodes.map(({ role }) => role)).toEqual([
    "control-plane",
    "worker",
    "worker",
    "worker",
    "none",
  ]);
  expect(layoutOf(imported(INI, { roles: { GPU: "worker" } })).nodes[4].role).toBe("worker");
});

test("ranges keep their zeros, and take letters and steps", () => {
  expect(["w[08:10]", "[a:b]-[1:3:2]"].map(expandRange)).toEqual([
    ["w08", "w09", "w10"],
    ["a-1", "a-3", "b-1", "b-3"],
  ]);
});

test("variables follow Ansible's precedence", () => {
  const text =
    "all:\n  vars: {a: all, b: all, c: all, d: all}\n  children:\n    workers:\n      vars: {a: group, b: group}\n      hosts:\n        w: {c: host, d: host}";
  const [{ variables }] = resolve(text, { all: { b: "file", c: "file" } }, { w: { d: "own file" } });
  expect(variables).toEqual({ a: "group", b: "file", c: "host", d: "own file" });
});

test.each([`-J jump@gate:2200`, `-o ProxyJump=jump@gate:2200`, `-o ProxyCommand="ssh -W %h:%p -q -p 2200 jump@gate"`])(
  "%s is a bastion",
  (option) => {
    const { nodes } = layoutOf(imported(`[workers]\n10.0.0.1\n[all:vars]\nansible_ssh_common_args='${option}'`));
    expect(nodes[0].ssh.bastion).toMatchObject({ host: "gate", user: "jump", port: 2200 });
  },
);

test.each([
  ["[a]\nh pass='secret", "line 2: a quote is not closed."],
  ["[a:children]\nb\n[b:children]\na", "is among its own children"],
  ["[workers]\nh[1:99999999]", "more than the limit of 5000 hosts"],
  ["[web]\nh", "no group says what its hosts are: web."],
  ["all:\n  host: {}", 'line 2: "host" is not hosts, vars or children.'],
])("%j is refused", (text, cause) => expect(() => imported(text)).toThrow(cause));

test("any text is refused plainly, or gives a file in which it stays text", () => {
  const piece = fc.constantFrom(
    "\n",
    " ",
    "[",
    "]",
    ":",
    "=",
    "'",
    '"',
    "#",
    "h",
    "1",
    "$(x)",
    "\u2028",
    "é",
    "[all:vars]",
    "ansible_host=",
    "__proto__",
    "{{ a }}",
  );
  const property = fc.property(fc.string({ unit: piece }), (text) => {
    let written;
    try {
      written = imported(`[workers]\nw\n${text}`);
    } catch (error) {
      return void expect(error).toBeInstanceOf(UserError);
    }
    expect(Object.keys(parse(written).config["kubestead:cluster"])).toEqual(["name", "existing", "hosts"]);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});
