import { connect } from "node:net";

/**
 * Ends this provider process when the Pulumi engine that started it has died. Pulumi cannot stop its plugins after
 * SIGKILL, and one left running would go on changing hosts beside the next `pulumi up`.
 */
export function exitWithEngine(engineAddress: string): void {
  const port = /^127\.0\.0\.1:(\d+)$/.exec(engineAddress)?.[1];
  if (port === undefined) return;
  connect(Number(port), "127.0.0.1")
    .on("error", (error: NodeJS.ErrnoException) => error.code === "ECONNREFUSED" && process.exit(1))
    .on("close", () => setTimeout(() => exitWithEngine(engineAddress), 100).unref())
    .resume()
    .unref();
}
