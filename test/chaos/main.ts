import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Rule } from "./findings.js";
import { readOptions } from "./options.js";
import { Trial } from "./trial.js";

/** What a second writer causes. A run that is merely stuck proves nothing about the checks. */
const FENCE_RULES: Rule[] = [
  "one result per node run",
  "no committed node runs again",
  "no call builds on an uncommitted result",
  "events as stored",
];

const options = readOptions();
const folder = mkdtempSync(join(tmpdir(), "stepgraph-chaos-"));
const trial = new Trial(options, folder);

async function finish(hasPassed: boolean, verdict: string): Promise<never> {
  await trial.close();
  for (const line of [...trial.findings.describe(), verdict]) console.log(line);
  if (hasPassed && !options.keepLog) rmSync(folder, { recursive: true });
  else console.log(`The seed was ${options.seed}. The faults and the instances' logs are in ${trial.logFile}`);
  process.exit(hasPassed ? 0 : 1);
}

// A frozen instance would outlive this process.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => finish(false, "Interrupted."));
process.on("uncaughtException", (error) => finish(false, `The test itself failed: ${error.stack}`));

console.log(`Seed ${options.seed}: ${options.runs} runs and ${options.faults} faults on three instances.`);
for (const [name, figure] of Object.entries(await trial.run())) console.log(`  ${name.padEnd(26)} ${figure}`);

if (options.withoutFence) {
  const isNoticed = FENCE_RULES.some((rule) => trial.findings.has(rule));
  await finish(
    isNoticed,
    isNoticed ? "Passed: the missing fence was noticed." : "FAILED: the missing fence went unnoticed.",
  );
}
await finish(trial.findings.isEmpty, trial.findings.isEmpty ? "Passed: no violation." : "FAILED.");
