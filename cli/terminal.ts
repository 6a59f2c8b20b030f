import type { WriteStream } from "node:tty";

const QUIET_MS = 1000;
const FRAME_MS = 250;
const FRAMES = "|/-\\";

/** On a terminal, keeps a line with the time that has passed below a command's own output. Elsewhere it adds nothing. */
export function showActivity(terminal: WriteStream): void {
  if (!terminal.isTTY || process.env.TERM === "dumb") return;
  const start = Date.now();
  let isShown = false;
  function erase(): void {
    if (isShown) terminal.clearLine(0);
    isShown = false;
  }
  function draw(): void {
    const elapsed = Date.now() - start;
    if (elapsed < QUIET_MS) return;
    const frame = FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length);
    terminal.write(`${frame} working (${Math.floor(elapsed / 1000)} s)\r`);
    isShown = true;
  }
  for (const method of ["log", "error"] as const) {
    const print = console[method].bind(console);
    console[method] = (...values: unknown[]) => {
      erase();
      print(...values);
    };
  }
  process.once("exit", erase);
  setInterval(draw, FRAME_MS).unref();
}
