import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { messageOf, UserError } from "../model/errors";

const ANSWER_DESCRIPTOR = 3;

type Answer = { result: unknown } | { failure: string };

/**
 * Calls an async function that a compiled module exports, in a process of its own, and blocks until it has answered.
 * It is for constructors, which cannot wait. Arguments and the result travel as JSON.
 */
export function callBlocking<Args extends unknown[], Result>(
  file: string,
  exported: (...args: Args) => Promise<Result>,
  ...args: Args
): Result {
  const { output, signal, status } = spawnSync(process.execPath, [__filename, file, exported.name], {
    input: JSON.stringify(args),
    stdio: ["pipe", "inherit", "inherit", "pipe"],
    encoding: "utf8",
  });
  if (status !== 0) throw new UserError(`${exported.name} ended with ${signal ?? status}.`);
  const answer = JSON.parse(output[ANSWER_DESCRIPTOR] ?? "") as Answer;
  if ("failure" in answer) throw new UserError(answer.failure);
  return answer.result as Result;
}

async function answerCall(file: string, name: string): Promise<Answer> {
  try {
    const loaded = (await import(file)) as Record<string, (...args: unknown[]) => Promise<unknown>>;
    return { result: await loaded[name]?.(...(JSON.parse(fs.readFileSync(0, "utf8")) as unknown[])) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

if (require.main === module) {
  const [file = "", name = ""] = process.argv.slice(2);
  void answerCall(file, name).then((answer) => {
    fs.writeFileSync(ANSWER_DESCRIPTOR, JSON.stringify(answer));
    process.exit(0);
  });
}
