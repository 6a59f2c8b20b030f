// The real providers' check, diff and first contact, with hosts that are files in the project's folder.
const fs = require("node:fs");
const load = (name) => require(`${process.env.CHECKOUT}/dist/${name}`);

const KUBECONFIG = load("model/kubeconfig").kubeconfigFor("c", { server: "https://a:6443" }, "admin", { token: "t" });
const markOf = (name) => (fs.existsSync(`hosts/${name}`) ? fs.readFileSync(`hosts/${name}`, "utf8") : "");
const record = (deed) => fs.appendFileSync("deeds", `${deed}\n`);

const { Host } = load("clients/ssh/host");
Host.prototype.connect = async function () {
  return { hostKey: `ssh-ed25519 ${this.name}` };
};
Host.prototype.run = async function () {
  const system =
    "os debian 13\narch amd64\nsystemd yes\ncgroup2 yes\nmemory-cgroup yes\ncpus 4\nmemory-kib 4000000\nfree-kib 9000000";
  const ids = `id ${this.name}\nmachine-id ${this.name}\naddress ${this.access.host}`;
  return `${system}\n${ids}\nmembership ${markOf(this.name)}\ntime ${Date.now() / 1000}\n`;
};

const { members } = load("providers/nodes/members");
const { ledger } = load("providers/nodes/ledger");
const { withoutDeclared } = load("providers/renames");

function reset({ machine }) {
  record(`reset ${machine.name}`);
  fs.rmSync(`hosts/${machine.name}`, { force: true });
}

members.create = async ({ machines, cluster }) => {
  for (const name of Object.keys(machines)) {
    record(`create ${name}`);
    fs.writeFileSync(`hosts/${name}`, `v1 joined ${name} ${cluster.id}`);
  }
  return {};
};
members.update = async () => ({});
members.delete = async ({ machines, cluster }) =>
  withoutDeclared(
    cluster.id,
    Object.values(machines).map((machine) => ({ machine })),
  ).forEach(reset);
members.read = async ({ machines }) => {
  const off = process.env.SWITCHED_OFF;
  if (off) load("clients/progress").reportUnchecked(off, "it is off.");
  const gone = Object.keys(machines).filter((name) => markOf(name) === "");
  return { drifted: Object.fromEntries(gone.map((name) => [name, load("model/members").GONE])), drift: gone[0] };
};
ledger.delete = undefined;
load("operations/cluster/departure").depart = async (_cluster, host) => reset(host);
load("operations/cluster/departed").recordDeparted = async () => undefined;

const REAL = ["Preflight", "HostSurvey", "Ledger", "Members", "Departures", "Settings", "Intent"];
const added = async () => ({ kubeconfig: KUBECONFIG, authority: "a", leaving: [], guarded: [], behind: [] });

exports.providerFor = (kind) => {
  const provider = load("providers/kinds").PROVIDERS[kind];
  const stubbed = { ...provider, create: added, update: added, read: undefined, delete: undefined };
  return load("providers/dispatch").adapt(REAL.includes(kind) ? provider : stubbed);
};
