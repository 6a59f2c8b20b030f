import { inspect } from "node:util";
import { UserError } from "../model/errors";
import { withHelp } from "../model/help";
import { redact } from "../model/redact";
import { program } from "./commands";
import { EXIT_CODES } from "./exit-codes";
import { showActivity } from "./terminal";

// A reader such as `head` may stop early.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? EXIT_CODES.done.code : EXIT_CODES.failed.code),
);
// By way of `exit`, which removes scratch files.
for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const)
  process.once(signal, () => process.exit(EXIT_CODES[signal].code));

// `ssh` hands the terminal over.
program.hook("preAction", (_program, command) => {
  if (command.name() !== "ssh") showActivity(process.stderr);
});

const exit = (code: number): void => void process.stdout.write("", () => process.exit(code));

// Idle connections would keep it waiting otherwise.
program.parseAsync().then(
  () => exit(Number(process.exitCode ?? EXIT_CODES.done.code)),
  (error: unknown) => {
    // A system error, such as a full disk, is no bug of ours either.
    const isExplained = error instanceof UserError || (error instanceof Error && "syscall" in error);
    console.error(redact(isExplained ? withHelp(error.message) : inspect(error)));
    exit(EXIT_CODES.failed.code);
  },
);
