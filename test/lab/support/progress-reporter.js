/** Jest gives its verdicts when a file ends, which can take an hour here. A run that is cut short would lose them. */
module.exports = class ProgressReporter {
  onTestCaseResult(_file, { status, fullName, duration, failureMessages }) {
    const verdict = `${status}: ${fullName} (${Math.round(duration / 1000)} s)`;
    process.stderr.write(`${[verdict, ...failureMessages].join("\n")}\n`);
  }
};
