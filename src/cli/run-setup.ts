import { dirname } from "node:path";
import { createHttpClient } from "../adapters/http/guarded-client.js";
import type { Ended } from "../engine/records.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { checkInput } from "../graph/check-input.js";
import type { Files } from "../graph/files.js";
import type { Plan } from "../graph/plan.js";
import type { Settings } from "../library/settings.js";
import type { LocalOptions, LocalWorkflow } from "../runtime/local/local-runs.js";
import { memoryFiles } from "../runtime/local/memory-stores.js";
import { filesOf } from "../runtime/services/files.js";
import type { Json } from "../values/json.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { type FileFlag, withFiles } from "./input-files.js";
import { Interviewer } from "./interviewer.js";
import type { LineReader } from "./line-reader.js";
import { loadRegistry } from "./load-registry.js";
import { localKnowledge } from "./local-knowledge.js";
import { localModels } from "./local-models.js";
import { LocalWorkflows, readSecrets } from "./local-workflows.js";
import { DEFAULT_OUT_FOLDER, OutputFolder, prepareFolder } from "./output-files.js";
import { Progress } from "./progress.js";
import { readJsonFile, readJsonText } from "./read-json.js";
import { printableLines, printLines, sendConsoleToStderr } from "./terminal.js";
import { describeProblems, readWorkflowFile } from "./workflow-file.js";

// What `run` and `debug` have in common, from the flags to the printed output.

export interface RunFlags {
  input?: string;
  inputFile?: string;
  file?: FileFlag[];
  out?: string;
  nodes?: string[];
  data?: string;
}

/** A workflow file that can run. */
export interface OpenedFile {
  path: string;
  plan: Plan;
  flags: RunFlags;
  settings: Settings;
  files: Files;
  neighbours: LocalWorkflows;
}

/** Prints the file's problems. Undefined if they keep it from running. */
export async function openFile(path: string, flags: RunFlags): Promise<OpenedFile | undefined> {
  const settings = readSettings(flags.data);
  const { limits } = settings;
  sendConsoleToStderr();
  const registry = await loadRegistry(flags.nodes ?? []);
  const file = await readWorkflowFile(path, registry, limits);
  printLines(process.stderr, describeProblems(file));
  const { plan } = file;
  if (!plan?.runnable) return undefined;
  const files = filesOf(memoryFiles(), "", limits);
  return { path, plan, flags, settings, files, neighbours: new LocalWorkflows(path, registry, settings) };
}

/** Checks it too, so that a wrong one is refused before the database is opened for secrets. */
async function readInput({ plan, flags, files, settings }: OpenedFile, runsStart: boolean): Promise<Json> {
  const { limits } = settings;
  const { input: text, inputFile, file = [] } = flags;
  const given =
    inputFile === undefined ? await readJsonText(text ?? "null", "--input") : await readJsonFile(inputFile, limits);
  const input = await withFiles(given, file, { plan, files, limits });
  try {
    checkInput(plan, input, limits, runsStart);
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

/** Gathers what the run begins with. Whatever is wrong with it is refused before anything runs. */
export async function prepareRun(
  file: OpenedFile,
  runsStart = true,
): Promise<{ workflow: LocalWorkflow; input: Json }> {
  const { plan, flags, settings } = file;
  const input = await readInput(file, runsStart);
  const secrets = await readSecrets(plan, settings);
  if (flags.out !== undefined) await prepareFolder(flags.out);
  return { workflow: { plan, secrets }, input };
}

export interface TerminalParts {
  progress: Progress;
  interviewer: Interviewer;
  /** For runs that tell of their progress and put their questions there. */
  options: LocalOptions;
}

export function connectTerminal(
  { path, plan: main, settings, files, neighbours }: OpenedFile,
  input: { reader(): LineReader; onEndOfInput(message: string): void },
): TerminalParts {
  const { limits, allowHosts } = settings;
  const progress = new Progress(main, (plan) => neighbours.nameOf(plan));
  const interviewer = new Interviewer({ progress, files, limits, ...input });
  const models = localModels(settings, files);
  const options: LocalOptions = {
    limits,
    http: createHttpClient({ allowHosts, limits }),
    files,
    models,
    knowledge: localKnowledge(settings, models, dirname(path)),
    findWorkflow: (name) => neighbours.find(name),
    obtain: (wait, signal) => interviewer.obtain(wait, signal),
    onEvent: (event, plan) =>
      event.type === "InteractionRequested" ? void interviewer.see(event, plan) : progress.see(event, plan),
  };
  return { progress, interviewer, options };
}

/** Prints a successful run's output and writes its files. Gives the exit code. */
export async function deliver({ flags, files }: OpenedFile, ended: Ended): Promise<number> {
  if (ended.status !== "SUCCEEDED") return EXIT.failed;
  const folder = new OutputFolder(flags.out ?? DEFAULT_OUT_FOLDER, files);
  const json = JSON.stringify(await folder.save(ended.output), null, process.stdout.isTTY ? 2 : 0);
  process.stdout.write(`${printableLines(json)}\n`);
  return folder.isIncomplete ? EXIT.failed : EXIT.ok;
}
