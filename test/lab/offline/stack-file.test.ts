// Whatever Pulumi writes into a stack file, kubestead must read alike.
import * as fs from "node:fs";
import { readStackFile } from "../../../model/config/stack-file";
import { Stack } from "../support/stack";

const VALUES = [
  "'-----BEGIN PUBLIC KEY-----\n\n      AAAA\n\n      -----END PUBLIC KEY-----\n\n      '",
  "'one line\n\n\n      '",
  "'it''s\n\n      two' # a remark",
  '"escaped\\n\n      and folded\\n"',
  "|+\n      kept\n\n",
  ">-\n      folded\n      text\n\n      and more",
  "\n      - 'in a list\n\n        '\n      - - deep: 'and deeper\n\n            '",
  "{inner: 'in braces\n\n      ', next: [1, 'x\n\n      ']}",
  "plain\n      and long\n\n      text",
  "&anchor 'anchored\n\n      '",
];

let stack: Stack, salt: string;

beforeAll(async () => {
  stack = await Stack.open("rewritten");
  salt = fs.readFileSync(stack.file, "utf8");
});

test.each(VALUES)("%j means the same before and after `pulumi config set`", async (value) => {
  fs.writeFileSync(stack.file, `${salt}\nconfig:\n  kubestead:cluster:\n    value: ${value}\n    after: text\n`);
  const before = readStackFile(fs.readFileSync(stack.file)).cluster;
  await stack.pulumi("config", "set", "scratch:value", "1");

  const ofPulumi = JSON.parse(await stack.read("config", "get", "kubestead:cluster"));
  expect([readStackFile(fs.readFileSync(stack.file)).cluster, before]).toEqual([ofPulumi, ofPulumi]);
});
