// The manual's links, and those that errors have into it.
import * as fs from "node:fs";
import * as path from "node:path";
import { HELP, withHelp } from "../../model/help";

const ROOT = path.join(__dirname, "../..");
const read = (file: string) => fs.readFileSync(path.join(ROOT, file), "utf8");
const below = (folder: string) =>
  fs.readdirSync(path.join(ROOT, folder), { recursive: true }).map((name) => `${folder}/${name}`);
const prose = (file: string) => read(file).replace(/^```[^]*?^```/gm, "");
const PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", ...below("docs")];

function exists(link: string) {
  const [file, anchor] = link.split("#");
  if (!fs.existsSync(path.join(ROOT, file))) return false;
  const slug = (title: string) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  return anchor === undefined || [...prose(file).matchAll(/^#+ (.*)/gm)].some(([, title]) => slug(title) === anchor);
}

const linksIn = (page: string) =>
  [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) =>
    link.startsWith("#") ? page + link : path.join(path.dirname(page), link),
  );

test.each(PAGES)("each link in %s leads somewhere", (page) => {
  expect(linksIn(page).filter((link) => !exists(link))).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksIn("README.md").map((link) => link.split("#")[0]);
  expect(below("docs").filter((page) => !linked.includes(page))).toEqual([]);
});

test("each common error is still worded so, and its section is still there", () => {
  const files = ["model", "clients", "operations", "providers", "cli"].flatMap(below);
  const source = files
    .filter((file) => file.endsWith(".ts") && file !== "model/help.ts")
    .map(read)
    .join();
  expect(
    Object.values(HELP)
      .flat()
      .filter((phrase) => !source.includes(phrase)),
  ).toEqual([]);
  expect(Object.keys(HELP).filter((section) => !exists(`docs/${section}`))).toEqual([]);
  expect(withHelp("w1: cannot be drained")).toMatch(/\nSee .*docs\/changes.md#how-nodes-take-turns$/);
});
