import { UserError } from "../model/errors";
import { redact } from "../model/redact";
import { fatesOf } from "../model/report/fates";
import { reportMarkdown } from "../model/report/markdown";
import { failureOf, isDestructive, readPreview } from "../model/report/preview";
import { inFile, readLargeUserFile } from "./user-file";

const MAX_MIB = 400;

export async function report(
  file: string,
  { failOnDestructive = false, json = false }: { failOnDestructive?: boolean; json?: boolean },
): Promise<void> {
  const found = await inFile(file === "-" ? "the input" : file, async () =>
    readPreview(await readLargeUserFile(file, MAX_MIB)),
  );
  const facts = { ...found, nodes: fatesOf(found), isDestructive: isDestructive(found) };
  console.log(json ? redact(JSON.stringify(facts, null, 2)) : reportMarkdown(found));
  const failure = failureOf(found);
  if (failure !== undefined) throw new UserError(failure);
  if (failOnDestructive && isDestructive(found))
    throw new UserError("The change is destructive: it removes nodes or loses data.");
}
