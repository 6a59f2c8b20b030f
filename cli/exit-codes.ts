export const EXIT_CODES = {
  done: { code: 0, meaning: "The command did its work, and found nothing wrong." },
  failed: {
    code: 1,
    meaning:
      "It failed, its arguments were wrong, or it found a problem: an invalid file, a failed check, an unhealthy cluster or a report that must fail. The cause is on stderr.",
  },
  SIGHUP: { code: 129, meaning: "Its terminal was closed." },
  SIGINT: { code: 130, meaning: "It was stopped with Ctrl-C." },
  SIGTERM: { code: 143, meaning: "It was stopped with SIGTERM." },
} as const;
