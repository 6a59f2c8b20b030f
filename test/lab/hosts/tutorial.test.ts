// Runs the commands of the README and of the tutorial as they are written, each in an empty folder.
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { parse, stringify } from "yaml";
import { images } from "../../../lab/build/images";
import { defaultReleases } from "../../../lab/build/releases";
import { CHECKOUT } from "../../../lab/paths";
import { run } from "../../../lab/processes";
import { merge } from "../../../model/objects";
import { devSettings, lab } from "../support/stack";

const hosts = [lab.node({ name: "cp1", number: 11 }), lab.node({ name: "w1", number: 21 })];
const home = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-reader-"));
const blocksOf = (page: string) =>
  [...fs.readFileSync(path.join(CHECKOUT, page), "utf8").matchAll(/^```(sh|yaml)\n([^]*?)^```/gm)].map(
    ([, language, text]) => ({ language, text }),
  );

/** A reader puts in their own hosts. The lab's also need its sources, and the settings for containers. */
function writeStackFile(cwd: string, text: string) {
  const {
    kubernetes,
    sources,
    hosts: { mtu, ssh },
  } = devSettings();
  const written = parse(text).config["kubestead:cluster"];
  const nodes = hosts.map(({ name, address }, index) => ({ name, address, role: index === 0 ? "both" : "worker" }));
  delete kubernetes.endpoint;
  const cluster = merge(merge({ kubernetes, sources }, written), { hosts: { mtu, ssh, nodes } });
  fs.writeFileSync(path.join(cwd, "Pulumi.prod.yaml"), stringify({ config: { "kubestead:cluster": cluster } }));
}

/** Only npm gets out of the lab's network. */
async function runLine(line: string, cwd: string, env: object) {
  // `--local` means `file://~`, and Pulumi takes that folder from the user's account, whatever HOME says.
  const command = line.replace(/^pulumi login --local$/, `pulumi login file://${home}`);
  const shell = ["bash", "-euo", "pipefail", "-c", command] as const;
  if (line.startsWith("npm ")) return run(shell, { cwd, env });
  const reader = { HOME: home, PULUMI_HOME: path.join(home, ".pulumi"), PULUMI_BACKEND_URL: "" };
  return run(lab.network.inside(shell), { cwd, env: { ...(await lab.environment()), ...reader, ...env } });
}

const linesOf = (text: string) => text.trim().split("\n");

beforeAll(async () => {
  lab.upstream.publish(await defaultReleases("1.36.8"));
  await lab.upstream.restart(await images({ olderVersions: ["1.36.8"] }));
  await Promise.all(hosts.map((host) => host.powerOn()));
});

afterAll(async () => {
  await Promise.all(hosts.map((host) => host.remove()));
  fs.rmSync(home, { recursive: true });
});

test("the tutorial, from the packed tarball", async () => {
  const tarball = (await run(["npm", "pack", "--silent", "--pack-destination", home], { cwd: CHECKOUT })).trim();
  const cwd = fs.mkdtempSync(path.join(home, "tutorial-"));
  let output = "";
  for (const { language, text } of blocksOf("docs/tutorial.md")) {
    if (language === "yaml") writeStackFile(cwd, text);
    else for (const line of linesOf(text)) output += await runLine(line, cwd, { KUBESTEAD: path.join(home, tarball) });
  }
  expect(output).toMatch(/w1 +Ready .* v1\.36\.8/);
  expect(output).toMatch(/Restarted in turn \(2\): `cp1`, `w1`[^]*The API will be away/);
  expect(output).toContain("The upgrade to 1.37.3: 2 of 2 nodes done");
  expect(output).toMatch(/^precious +1 /m);
  expect(fs.readdirSync(path.join(home, ".pulumi/stacks/kubestead"))).toContain("prod.json");
  expect(await hosts[1].shell("pgrep -x kubelet; true")).toBe("");
});

test("the README, from a git URL", async () => {
  const [stackFile, commands] = blocksOf("README.md");
  const cwd = fs.mkdtempSync(path.join(home, "readme-"));
  const env = { KUBESTEAD: `git+file://${CHECKOUT}`, PULUMI_BACKEND_URL: `file://${cwd}` };
  for (const line of linesOf(commands.text)) {
    await runLine(line, cwd, env);
    if (line.includes("kubestead init")) writeStackFile(cwd, stackFile.text);
  }
  const nodes = await hosts[0].shell("kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes --no-headers");
  expect(nodes.match(/ Ready /g)).toHaveLength(2);
});
