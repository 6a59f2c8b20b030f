import * as fs from "node:fs";
import * as path from "node:path";
import { stringify } from "yaml";
import type { LabSite } from "../site";
import { GATEWAY } from "../network";
import { labSource } from "../paths";
import { type Command, Daemon, run, until } from "../processes";
import { installOpenStack, type Service, SERVICES } from "./install";
import { KEYSTONE_TLS, PASSWORD, serviceConfig } from "./settings";

/** Debian's, and not whichever is first on PATH. */
const PYTHON = "/usr/bin/python3";
const python = (file: string): string => labSource("openstack", "python", file);

/** The real OpenStack APIs, inside the lab's network. Its users are `demo`, a plain member, and `admin`. */
export class Cloud {
  readonly folder: string;
  readonly cloudsFile: string;
  readonly caFile: string;

  constructor(private readonly lab: LabSite) {
    this.folder = path.join(lab.folder, "cloud");
    this.cloudsFile = path.join(this.folder, "etc/clouds.yaml");
    this.caFile = path.join(this.folder, "etc/ca.pem");
  }

  /** How a user's shell finds this cloud. The password is in secure.yaml. */
  get environment(): NodeJS.ProcessEnv {
    return { OS_CLIENT_CONFIG_FILE: this.cloudsFile, HOME: path.join(this.folder, "home") };
  }

  async start(): Promise<void> {
    const ready = (name: string): string => path.join(this.folder, "run", `${name}.ready`);
    if (SERVICES.every((service) => fs.existsSync(ready(service)))) return;
    await this.configure(await installOpenStack());
    await this.startDatabase();
    const awaitService = (service: Service): Promise<void> =>
      until(`${service} (see ${this.daemon(service).logFile})`, 600, () => {
        if (this.daemon(service).pid === undefined)
          throw new Error(`${service} ended: ${this.daemon(service).logFile}`);
        return fs.existsSync(ready(service));
      });
    for (const service of SERVICES) this.daemon(service).start(this.inside([PYTHON, python("serve.py"), service]));
    await awaitService("keystone");
    await run(this.inside([PYTHON, python("seed.py"), "identity"]));
    await Promise.all(SERVICES.map(awaitService));
    await run(this.inside([PYTHON, python("seed.py"), "resources"]));
  }

  /** From now on each server gets a container, and floating IPs and load balancers carry connections. */
  startDataPlane(): void {
    const program = ["--require", require.resolve("tsx/cjs"), labSource("openstack", "data-plane.ts")];
    this.daemon("data-plane").start(this.lab.network.inside([process.execPath, ...program, this.lab.name]));
  }

  stopDataPlane(): Promise<void> {
    return this.daemon("data-plane").stop();
  }

  async stop(): Promise<void> {
    await Promise.all([...SERVICES, "data-plane", "db"].map((name) => this.daemon(name).stop("SIGKILL")));
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs the `openstack` client. */
  client(user: "demo" | "admin", args: string[]): Promise<string> {
    return run(this.inside(["env", `OS_CLOUD=${user}`, "/usr/bin/openstack", ...args]));
  }

  /** As `client` for each command, but the client is loaded only once. */
  async clientBatch(user: "demo" | "admin", commands: string[][]): Promise<string[]> {
    const program = this.inside(["env", `OS_CLOUD=${user}`, PYTHON, python("client_batch.py")]);
    return JSON.parse(await run(program, { input: JSON.stringify(commands) })) as string[];
  }

  /** Has the cloud carry out the OpenStack provider's requests that match, and keep their answers back. */
  withhold(requests: RegExp): { withheld(): string[]; release(): void } {
    const wanted = path.join(this.folder, "run/withhold");
    const seen = path.join(this.folder, "run/withheld");
    fs.writeFileSync(seen, "");
    fs.writeFileSync(wanted, requests.source);
    return {
      withheld: () => fs.readFileSync(seen, "utf8").split("\n").filter(Boolean),
      release: () => fs.rmSync(wanted),
    };
  }

  /** What a service has printed, with a line for each request. */
  log(service: Service): string {
    return fs.readFileSync(this.daemon(service).logFile, "utf8");
  }

  private daemon(name: string): Daemon {
    return new Daemon(path.join(this.folder, "run"), name);
  }

  /** With a clean environment, and names from /etc/hosts alone. */
  private inside(command: Command): Command {
    const variables = {
      ...this.environment,
      PATH: "/usr/sbin:/usr/bin:/sbin:/bin",
      LANG: "C.UTF-8",
      SHELL: "/bin/sh",
      STATE: this.folder,
      ADDRESS: GATEWAY,
      PASSWORD,
      PYTHONPATH: python("."),
      PYTHONDONTWRITEBYTECODE: "1",
      EVENTLET_NO_GREENDNS: "yes",
    };
    const isolate = 'hostname localhost && mount --bind "$0/etc/nsswitch.conf" /etc/nsswitch.conf && exec "$@"';
    const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
    const shell = ["unshare", "--uts", "--mount", "sh", "-c", isolate, this.folder] as const;
    return this.lab.network.inside([...shell, "env", "-i", ...assignments, ...command]);
  }

  private async configure(files: string): Promise<void> {
    const write = (file: string, text: string): void => {
      fs.mkdirSync(path.dirname(path.join(this.folder, file)), { recursive: true });
      fs.writeFileSync(path.join(this.folder, file), text);
    };
    for (const folder of ["run", "guests", "lib/nova/instances", ...SERVICES.map((service) => `lib/${service}`)])
      fs.mkdirSync(path.join(this.folder, folder), { recursive: true, mode: 0o700 });
    for (const service of SERVICES) write(`etc/${service}.conf`, serviceConfig(service, this.folder, files));
    const databases = ["passwd", "group", "hosts", "services", "protocols"];
    write("etc/nsswitch.conf", databases.map((name) => `${name}: files\n`).join(""));
    write("etc/no-policy.json", "[]");
    // Magnum's templates would wait for an agent in each guest.
    const noAgent = { resource_registry: { "OS::Heat::SoftwareDeployment": "OS::Heat::None" } };
    write("etc/heat-environment/no-agent.yaml", stringify(noAgent));

    const forUsers = (entry: (user: string) => object): string =>
      stringify({ clouds: { demo: entry("demo"), admin: entry("admin") } });
    const domains = { user_domain_name: "Default", project_domain_name: "Default" };
    const publicPart = (user: string): object => ({
      region_name: "RegionOne",
      cacert: this.caFile,
      auth: { auth_url: KEYSTONE_TLS, username: user, project_name: user, ...domains },
    });
    write("etc/clouds.yaml", forUsers(publicPart));
    write(
      "home/.config/openstack/secure.yaml",
      forUsers(() => ({ auth: { password: PASSWORD } })),
    );

    const cwd = path.join(this.folder, "etc");
    const issue = (...args: string[]): Promise<string> =>
      run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365", ...args], { cwd });
    await issue("-subj", "/CN=lab cloud CA", "-keyout", "ca.key", "-out", "ca.pem");
    await issue(
      ...["-subj", "/CN=keystone", "-keyout", "tls.key", "-out", "tls.pem", "-CA", "ca.pem", "-CAkey", "ca.key"],
      ...["-addext", "basicConstraints=CA:FALSE", "-addext", `subjectAltName=IP:${GATEWAY}`],
    );
  }

  private async startDatabase(): Promise<void> {
    const socket = path.join(this.folder, "run/db.sock");
    const options = [
      ...["--no-defaults", `--datadir=${this.folder}/db`, "--user=root", "--character-set-server=utf8mb3"],
      ...["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-file-per-table=0"],
      ...["--innodb-log-file-size=32M", "--debug-no-sync", "--max-connections=500", "--skip-name-resolve"],
    ];
    await run(this.inside(["mariadb-install-db", ...options, "--auth-root-authentication-method=normal"]));
    this.daemon("db").start(this.inside(["mariadbd", ...options, "--skip-networking", `--socket=${socket}`]));
    await until("the cloud's database", 60, () => fs.existsSync(socket));
    const input = [...SERVICES, "nova_api", "nova_cell0"].map((name) => `CREATE DATABASE ${name};`).join("\n");
    await run(this.inside(["mariadb", "--no-defaults", "-uroot", "-S", socket]), { input });
  }
}
