import { type ConfigPath, type Problem, show, UserError } from "../errors";
import { isTree } from "../objects";
import { clusterSchema, CONFIG_KEY } from "./cluster";
import { asPulumiReads, misreadValues } from "./pulumi-values";
import { suggestion } from "./tidy";
import { readYaml, textOf, type YamlFile } from "./yaml-file";

export interface StackFile {
  /** The value of `kubestead:cluster`, not yet validated. Only a file with an environment may have none. */
  cluster: unknown;
  /** It takes settings from Pulumi ESC, which only Pulumi can merge with its own. */
  hasEnvironment: boolean;
  /** What Pulumi would drop with no word. Each starts with its line. */
  losses: string[];
  /** Values that Pulumi does not hand over as they are written. */
  warnings: Problem[];
  /** The line of a setting, or of the nearest one around it that is written out. */
  lineOf(path: ConfigPath): number;
}

/** Sections that are indented too little. `pulumi config set` puts the project's name before such a key. */
function* misplacedSections(file: YamlFile, at: ConfigPath, holder: unknown): Generator<string> {
  for (const [key, value] of Object.entries(isTree(holder) ? holder : {})) {
    const section = key.replace(/^kubestead:/, "");
    if (isTree(value) && Object.hasOwn(clusterSchema.shape, section))
      yield `line ${file.lineOf([...at, key])}: ${section} belongs under ${CONFIG_KEY}, and does nothing here. Indent it.`;
  }
}

export function readStackFile(bytes: Uint8Array): StackFile {
  const file = readYaml(textOf(bytes), asPulumiReads);
  const { root } = file;
  const config = isTree(root) && isTree(root.config) ? root.config : {};
  // Pulumi lets a stack file leave out its own project's name.
  const key = [CONFIG_KEY, "cluster"].find((each) => each in config);
  const hasEnvironment = isTree(root) && (root.environment ?? null) !== null;
  const losses = [...misplacedSections(file, [], root), ...misplacedSections(file, ["config"], config)];
  if (key === undefined && hasEnvironment)
    return { cluster: undefined, hasEnvironment, losses, warnings: [], lineOf: () => file.lineOf(["environment"]) };
  if (key === undefined) {
    const near = suggestion(CONFIG_KEY, Object.keys(config));
    throw new UserError(
      `it has no "${CONFIG_KEY}" under "config".${near === undefined ? "" : ` Is ${show(near)} misspelt?`}`,
    );
  }
  const lineOf = (path: ConfigPath): number => file.lineOf(["config", key, ...path]);
  const { tagged, retyped } = misreadValues(file.document.getIn(["config", key], true), clusterSchema);
  for (const path of tagged)
    losses.push(
      `line ${lineOf(path)}: a word that starts with ! is a tag to YAML, and is dropped. Put the value in quotes.`,
    );
  return { cluster: config[key], hasEnvironment, losses, warnings: retyped, lineOf };
}
