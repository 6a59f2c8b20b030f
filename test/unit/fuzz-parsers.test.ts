// Whatever a parser is given, it answers or refuses in words. Anything else would reach the user as a stack trace.
import * as fs from "node:fs";
import * as path from "node:path";
import fc from "fast-check";
import { parse, stringify } from "yaml";
import { parseBundleManifest } from "../../model/bundle/manifest";
import { imagesInManifests } from "../../model/bundle/manifest-images";
import { readStackFile } from "../../model/config/stack-file";
import { readYaml } from "../../model/config/yaml-file";
import { parseInstallation } from "../../model/distributions/spec";
import { UserError } from "../../model/errors";
import { parseFacts } from "../../model/host-facts";
import { fromInventory } from "../../model/import/ansible/draft";
import { readInventory } from "../../model/import/ansible/formats";
import { fromInstallConfig } from "../../model/import/install-config";
import { stackText } from "../../model/import/stack-text";
import { currentContext, kubeconfigFor } from "../../model/kubeconfig";
import { planLayout } from "../../model/layout/layout";
import { isTree } from "../../model/objects";
import { digestOf, parseManifest } from "../../model/oci/manifest";
import { parseImageList, parseRegistryUrl } from "../../model/oci/reference";
import { BLOCK, fileHeader, overridesIn, parseHeader } from "../../model/oci/tar";
import { parseUpdates } from "../../model/patching/updates";
import { reportMarkdown } from "../../model/report/markdown";
import { readPreview } from "../../model/report/preview";
import { damagedData, damagedText } from "../support/hostile";
import { SEEDED } from "../support/settings";

const ROOT = path.join(__dirname, "../..");
const RUNS = { ...SEEDED, numRuns: Number(process.env.FUZZ_RUNS ?? 150) };

const read = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
const stackFiles = fs
  .readdirSync(path.join(ROOT, "examples"), { recursive: true })
  .filter((file) => /Pulumi\.\w+\.yaml$/.test(`${file}`));

const imported = (text: string) =>
  stackText(fromInventory(readInventory(text).resolve({ groups: new Map(), hosts: new Map() }), {}));
const blob = { mediaType: "a", digest: digestOf(""), size: 0 };
const urn = (kind: string) => `urn:pulumi:prod::kubestead::pulumi-nodejs:dynamic/kubestead:${kind}::cluster`;
const state = (inputs: object) => ({ inputs, outputs: { nodes: [{ name: "a", role: "worker" }] } });
const change = (kind: string, before: object, after: object) => ({
  op: "update",
  urn: urn(kind),
  oldState: state(before),
  newState: state(after),
});

/** By name: a good input, and what reads it. An object is given as YAML or JSON, and is damaged as data too. */
const PARSERS: Record<string, [sample: string | object, parser: (text: string) => unknown]> = {
  ...Object.fromEntries(
    stackFiles.map((file) => [
      `the stack file ${file}`,
      [
        parse(read(`examples/${file}`), { merge: true }),
        (text) => planLayout(readStackFile(Buffer.from(text)).cluster),
      ],
    ]),
  ),
  "an INI inventory": [read("test/golden/inventory.ini"), imported],
  "a YAML inventory": [
    {
      all: {
        vars: { ansible_user: "me", ansible_ssh_common_args: "-J me@jump:22", k3s_version: "v1.34.3+k3s1" },
        children: { server: { hosts: { "10.0.0.[1:3]": { ansible_port: 22 } } }, agent: { hosts: { a: null } } },
      },
    },
    imported,
  ],
  "an install-config": [
    parse(read("test/golden/install-config.yaml")),
    (text) => {
      const { root } = readYaml(text);
      return stackText(fromInstallConfig(isTree(root) ? root : {}));
    },
  ],
  "a kubeconfig": [parse(kubeconfigFor("c", { server: "https://api" }, "u", { token: "t" })), currentContext],
  "Kubernetes manifests": [
    "a: &a {image: nginx}\nb: [*a]\n---\nimage: a/b:1\n",
    (text) => imagesInManifests(text, "f"),
  ],
  "a list of images": ["nginx:1 # web\nhttp://host:5000/a/b\n", parseImageList],
  "a registry's URL": ["https://me:pass%20word@host:5000/v2/prefix", parseRegistryUrl],
  "a pax header": ["12 path=a/b\n11 size=12\n", (text) => overridesIn("x", text)],
  "a host's facts": [
    "os debian 13\nlink eth0 0001A8C0 00FFFFFF 1500\nport 1F90\ntime 1\n",
    (text) => parseFacts(text, 0),
  ],
  "apt's simulation": ["Inst a [1] (2 lab)\nrunning 6.1-amd64\nkernel 6.2-amd64\n", parseUpdates],
  "an installation": ["version v1\nnodes 2\nmembership v1 joined a b\n", parseInstallation],
};

const JSON_PARSERS: typeof PARSERS = {
  "a bundle's manifest": [
    JSON.parse(read("test/golden/bundle-v1.json")),
    (text) => parseBundleManifest(Buffer.from(text)),
  ],
  "an image's manifest": [
    { schemaVersion: 2, config: blob, layers: [blob] },
    (text) => parseManifest(Buffer.from(text), "m"),
  ],
  "an image index": [{ schemaVersion: 2, manifests: [blob] }, (text) => parseManifest(Buffer.from(text), "m")],
  "a preview": [
    {
      steps: [
        { ...change("", {}, {}), urn: "urn:pulumi:prod::kubestead::pulumi:pulumi:Stack::prod" },
        change("ClusterInit", { spec: { version: "1" } }, { spec: { version: "2" } }),
        change("LibvirtDomain", { name: "a" }, { name: "a", hardware: { disks: [{ volume: "v" }] } }),
        change("MagnumNodeGroup", { name: "g" }, { wanted: { count: 1, remove: ["a"] } }),
      ],
      diagnostics: [{ severity: "error", message: "no" }],
      changeSummary: { update: 3 },
    },
    (text) => reportMarkdown(readPreview(text)),
  ],
};

function expectOnlyRefusals<Input>(inputs: fc.Arbitrary<Input>, parser: (input: Input) => unknown) {
  const answersOrRefuses = (input: Input) => {
    try {
      parser(input);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  };
  fc.assert(fc.property(inputs, answersOrRefuses), { ...RUNS, endOnFailure: true });
}

describe.each([
  [PARSERS, (data: unknown) => stringify(data, { aliasDuplicateObjects: false })],
  [JSON_PARSERS, (data: unknown) => JSON.stringify(data)],
])("damaged input", (parsers, write) => {
  test.each(Object.entries(parsers))("%s", (_name, [sample, parser]) => {
    const good = typeof sample === "string" ? sample : write(sample);
    expect(parser(good)).toBeDefined();
    expectOnlyRefusals(damagedText(good), parser);
    if (typeof sample !== "string") expectOnlyRefusals(damagedData(sample).map(write), parser);
  });
});

test("a tar header with any byte changed is refused, or still the same", () => {
  const good = fileHeader("a/b", 1234);
  fc.assert(
    fc.property(fc.noBias(fc.nat(BLOCK - 1)), fc.integer({ min: 1, max: 255 }), (at, flipped) => {
      const block = Buffer.from(good);
      block[at] ^= flipped;
      let header;
      try {
        header = parseHeader(block);
      } catch (error) {
        return void expect(error).toBeInstanceOf(UserError);
      }
      expect(header).toEqual(parseHeader(good));
    }),
    RUNS,
  );
});
