import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

test("an edited source is compiled before it runs, and a deleted one goes", () => {
  const root = path.join(__dirname, "../..");
  const project = fs.mkdtempSync(path.join(os.tmpdir(), "kubestead-"));
  const write = (name: string, text: string) => fs.writeFileSync(path.join(project, name), text);
  const load = () =>
    execFileSync(process.execPath, ["-p", 'require("./entry/compile").load("a").word'], {
      cwd: project,
      encoding: "utf8",
    });
  try {
    fs.cpSync(path.join(root, "entry"), path.join(project, "entry"), { recursive: true });
    fs.symlinkSync(path.join(root, "node_modules"), path.join(project, "node_modules"));
    fs.mkdirSync(path.join(project, "source"));
    write("tsconfig.json", JSON.stringify({ compilerOptions: { types: [] }, include: ["source"] }));
    write("source/a.ts", 'export const word = "old";');
    write("source/b.ts", "export {};");
    expect(load()).toBe("old\n");

    write("source/a.ts", 'export const word = "new";');
    fs.rmSync(path.join(project, "source/b.ts"));
    expect(load()).toBe("new\n");
    expect(fs.existsSync(path.join(project, "dist/b.js"))).toBe(false);
  } finally {
    fs.rmSync(project, { recursive: true });
  }
});
