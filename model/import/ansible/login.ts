// How Ansible logs in to a host, as kubestead's `ssh` settings.
import { mapValues, type Tree } from "../../objects";
import { words } from "./formats";

export interface Login {
  ssh: { port?: number; user?: string; privateKeyFile?: string; configFile?: string; bastion?: Tree };
  /** The settings that need a secret, which is never copied. */
  secrets: string[];
  /** What the user must decide. */
  doubts: string[];
}

/** Reads the first of some variables that is set. `{{ name }}` is filled in; any other template is a doubt. */
export function reader(variables: Tree, doubts: string[]): (...names: string[]) => string | undefined {
  const textOf = (name: string): string | undefined =>
    ["string", "number", "boolean"].includes(typeof variables[name])
      ? `${variables[name] as string}`.trim() || undefined
      : undefined;
  return (...names) => {
    const name = names.find((each) => textOf(each) !== undefined);
    const fill = (whole: string, other: string): string =>
      /pass|secret|token|vault/i.test(other) ? whole : (textOf(other) ?? whole);
    const text = name && textOf(name)?.replace(/\{\{\s*(\w+)\s*\}\}/g, fill);
    if (!/\{[{%]|^\$ANSIBLE_VAULT/.test(text ?? "")) return text;
    doubts.push(`${name ?? ""} is a template or is encrypted, and was left out.`);
    return undefined;
  };
}

/** From `-J`, `ProxyJump` or an ssh `ProxyCommand`. */
function bastionIn(options: string): Tree | undefined {
  const [, jump] = /(?:-J\s*|ProxyJump[=\s]+)["']?([^\s"',]+)(?=["'\s]|$)/i.exec(options) ?? [];
  const proxy = /ProxyCommand=["']?ssh\s([^"']+)/i.exec(options)?.[1] ?? "";
  const parts = words(proxy);
  const option = (flag: string): string | undefined =>
    parts.includes(flag) ? parts[parts.indexOf(flag) + 1] : undefined;
  const target =
    jump ?? parts.find((part, index) => !part.startsWith("-") && !/^-[WpilFo]$/.test(parts[index - 1] ?? ""));
  const [, user = option("-l"), host, port = option("-p")] =
    /^(?:([^@]+)@)?([\w.-]+)(?::(\d+))?$/.exec(target ?? "") ?? [];
  return host === undefined ? undefined : { host, user, port: port && Number(port), privateKeyFile: option("-i") };
}

export const hostOf = ({ name, variables }: { name: string; variables: Tree }, doubts: string[] = []): string =>
  reader(variables, doubts)("ansible_ssh_host", "ansible_host") ?? name;

const PASSWORDS = {
  password: ["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"],
  sudoPassword: ["ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"],
};

/** Those that are written out. They are for logging in now, and never for a stack file. */
export const passwordsOf = (variables: Tree): { password?: string; sudoPassword?: string } =>
  mapValues(PASSWORDS, (names) => reader(variables, [])(...names));

export function loginOf(variables: Tree): Login {
  const doubts: string[] = [];
  const read = reader(variables, doubts);
  const has = (...names: string[]): boolean => names.some((name) => (variables[name] ?? "") !== "");
  const port = read("ansible_ssh_port", "ansible_port");
  const user = read("ansible_ssh_user", "ansible_user");
  const options = [read("ansible_ssh_common_args"), read("ansible_ssh_extra_args"), read("ansible_ssh_args")].join(" ");
  const bastion = bastionIn(options);
  const connection = read("ansible_connection") ?? "ssh";
  const method = read("ansible_become_method") ?? "sudo";

  if (bastion === undefined && /Proxy|-J/i.test(options))
    doubts.push("its jump host was not understood. Set ssh.bastion, or put it in your SSH configuration.");
  if (!/ssh|smart/i.test(connection)) doubts.push(`Ansible's connection is ${connection}, but kubestead uses SSH.`);
  if (user !== "root" && (!/sudo$/i.test(method) || /^(false|no)$/i.test(read("ansible_become", "ansible_sudo") ?? "")))
    doubts.push("Ansible does not use sudo here, which kubestead needs for any user but root.");
  const privateKeyFile = read("ansible_ssh_private_key_file", "ansible_private_key_file");
  const configFile = /(?:^|\s)-F\s*["']?([^\s"']+)/.exec(options.replace(/ProxyCommand=("[^"]*"|'[^']*')/i, ""))?.[1];
  const secrets = Object.entries(PASSWORDS).flatMap(([key, names]) => (has(...names) ? [key] : []));
  return {
    ssh: {
      user,
      port: port === undefined || port === "22" ? undefined : Number(port),
      privateKeyFile,
      configFile,
      bastion,
    },
    secrets,
    doubts,
  };
}
