import { createHttpClient } from "../adapters/http/guarded-client.js";
import type { Ended } from "../engine/records.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { checkInput } from "../graph/check-input.js";
import type { Files } from "../graph/files.js";
import type { Plan } from "../graph/plan.js";
import type { Settings } from "../library/settings.js";
import { LocalRuns, type LocalWorkflow } from "../runtime/local/local-runs.js";
import { memoryFiles } from "../runtime/local/memory-stores.js";
import { filesOf } from "../runtime/services/files.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { type FileFlag, withFiles } from "./input-files.js";
import { Interviewer } from "./interviewer.js";
import { loadRegistry } from "./load-registry.js";
import { LocalWorkflows, readSecrets } from "./local-workflows.js";
import { DEFAULT_OUT_FOLDER, OutputFolder, prepareFolder } from "./output-files.js";
import { Progress } from "./progress.js";
import { readJsonFile, readJsonText } from "./read-json.js";
import { watchSignals } from "./signals.js";
import { printableLines, printLines, sendConsoleToStderr } from "./terminal.js";
import { describeProblems, readWorkflowFile } from "./workflow-file.js";

export interface RunFlags {
  input?: string;
  inputFile?: string;
  file?: FileFlag[];
  out?: string;
  nodes?: string[];
  data?: string;
}

/** Checks it too, so that a wrong one is refused before the database is opened for secrets. */
async function readInput(plan: Plan, flags: RunFlags, files: Files, limits: Limits): Promise<Json> {
  const { input: text, inputFile, file = [] } = flags;
  const given =
    inputFile === undefined ? await readJsonText(text ?? "null", "--input") : await readJsonFile(inputFile, limits);
  const input = await withFiles(given, file, { plan, files, limits });
  try {
    checkInput(plan, input, limits);
  } catch (error) {
    if (!(error instanceof StepgraphError)) throw error;
    const lacksFile = file.length === 0 && plan.inputs.some(({ type }) => type === "file");
    const hints = [
      (text ?? inputFile) === undefined && "Give it with --input JSON or --input-file FILE.",
      lacksFile && "Give a file with --file NAME=PATH.",
    ];
    throw new StepgraphError(error.code, [error.message, ...hints].filter(Boolean).join(" "));
  }
  return input;
}

/** Runs it with the terminal for its progress and its questions. */
async function runOnTerminal(
  workflow: LocalWorkflow,
  input: Json,
  { settings, files, neighbours }: { settings: Settings; files: Files; neighbours: LocalWorkflows },
): Promise<Ended> {
  const { limits, allowHosts } = settings;
  const progress = new Progress(workflow.plan, (plan) => neighbours.nameOf(plan));
  const stopping = new AbortController();
  const interviewer = new Interviewer({ progress, files, limits, onEndOfInput: (why) => stopping.abort(why) });
  const runs = new LocalRuns({
    limits,
    http: createHttpClient({ allowHosts, limits }),
    files,
    findWorkflow: (name) => neighbours.find(name),
    obtain: (wait, signal) => interviewer.obtain(wait, signal),
    onEvent: (event, plan) =>
      event.type === "InteractionRequested" ? void interviewer.see(event, plan) : progress.see(event, plan),
  });
  watchSignals().addEventListener("abort", () => stopping.abort(null));
  const ended = await runs.run(workflow, input, { signal: stopping.signal });
  await interviewer.settled();
  const { reason } = stopping.signal;
  progress.end(ended, reason ? `error: ${reason}` : undefined);
  return ended;
}

/** Runs a file once, in memory. */
export async function run(path: string, flags: RunFlags): Promise<number> {
  const settings = readSettings(flags.data);
  const { limits } = settings;
  sendConsoleToStderr();
  const registry = await loadRegistry(flags.nodes ?? []);
  const file = await readWorkflowFile(path, registry, limits);
  printLines(process.stderr, describeProblems(file));
  const { plan } = file;
  if (!plan?.runnable) return EXIT.invalid;
  const files = filesOf(memoryFiles(), "", limits);
  const input = await readInput(plan, flags, files, limits);
  const secrets = await readSecrets(plan, settings);
  if (flags.out !== undefined) await prepareFolder(flags.out);

  const neighbours = new LocalWorkflows(path, registry, settings);
  const ended = await runOnTerminal({ plan, secrets }, input, { settings, files, neighbours });
  if (ended.status !== "SUCCEEDED") return EXIT.failed;
  const folder = new OutputFolder(flags.out ?? DEFAULT_OUT_FOLDER, files);
  const json = JSON.stringify(await folder.save(ended.output), null, process.stdout.isTTY ? 2 : 0);
  process.stdout.write(`${printableLines(json)}\n`);
  return folder.isIncomplete ? EXIT.failed : EXIT.ok;
}
