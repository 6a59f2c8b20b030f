import { bench } from "../bench/main";
import * as dev from "./dev";
import { runSuites, testLab } from "./suites";

const USAGE = "Usage: npm run lab -- up | down | exec COMMAND...";

async function main([action, ...args]: string[]): Promise<number> {
  // Nodes' files get the modes that they would have on a machine.
  process.umask(0o022);
  const [program, ...programArgs] = args;
  if (action === "start") return dev.start();
  if (action === "test") return runSuites(args);
  if (action === "bench") return bench(args);
  if (action === "exec" && program !== undefined) return dev.exec([program, ...programArgs]);
  if (action === "up") await dev.up();
  else if (action === "down") await Promise.all([dev.devLab.down(), testLab.down()]);
  else throw new Error(USAGE);
  return 0;
}

main(process.argv.slice(2)).then(
  (code) => process.exit(code),
  (error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    process.exit(1);
  },
);
