import { mkdir, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { playBack } from "../runtime/recorded/playback.js";
import { describeVerdict } from "../runtime/recorded/report.js";
import type { Limits } from "../values/limits.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { junitReport, type TestCase } from "./junit.js";
import { loadRegistry } from "./load-registry.js";
import { printLines, sendConsoleToStderr } from "./terminal.js";
import { CurrentWorkflows, findRecordings, readRecordingFile } from "./test-files.js";

export interface TestFlags {
  workflow?: string;
  nodes?: string[];
  junit?: string;
}

const LABELS: Record<TestCase["result"], string> = { passed: "pass ", failure: "FAIL ", error: "ERROR" };

function refused(name: string, error: unknown, workflow?: string): TestCase {
  if (!(error instanceof StepgraphError)) throw error;
  return { name, workflow, seconds: 0, result: "error", lines: [error.message] };
}

async function runCase(name: string, workflows: CurrentWorkflows, limits: Limits): Promise<TestCase> {
  const began = performance.now();
  let workflow: string | undefined;
  try {
    const recording = await readRecordingFile(name, limits);
    workflow = recording.workflow.name;
    const verdict = await playBack(recording, await workflows.planFor(name, recording), limits);
    const result = verdict.difference ? "failure" : "passed";
    return { name, workflow, seconds: (performance.now() - began) / 1000, result, lines: describeVerdict(verdict) };
  } catch (error) {
    return refused(name, error, workflow);
  }
}

async function writeReport(path: string, cases: TestCase[]): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, junitReport(cases));
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `${path}: The report cannot be written (${messageOf(error)}).`);
  }
}

/** Runs every recording, whatever is wrong with those before it. */
export async function test(paths: string[], flags: TestFlags): Promise<number> {
  const { limits } = readSettings();
  sendConsoleToStderr();
  const workflows = new CurrentWorkflows(flags.workflow, await loadRegistry(flags.nodes ?? []), limits);
  const cases: TestCase[] = [];
  const report = (each: TestCase): undefined => {
    cases.push(each);
    printLines(process.stdout, [`${LABELS[each.result]} ${each.name}`, ...each.lines.map((line) => `      ${line}`)]);
  };

  const seen = new Set<string>();
  for (const given of paths) {
    for (const path of (await findRecordings(given).catch((error) => report(refused(given, error)))) ?? []) {
      if (!seen.has(resolve(path))) report(await runCase(path, workflows, limits));
      seen.add(resolve(path));
    }
  }

  const count = (wanted: TestCase["result"]): number => cases.filter(({ result }) => result === wanted).length;
  const [failures, errors] = [count("failure"), count("error")];
  const unrun = errors > 0 ? `, ${errors} could not run` : "";
  printLines(process.stdout, [`${count("passed")} passed, ${failures} failed${unrun}`]);
  if (flags.junit !== undefined) await writeReport(flags.junit, cases);
  if (errors > 0) return EXIT.invalid;
  return failures > 0 ? EXIT.failed : EXIT.ok;
}
