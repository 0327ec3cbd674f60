import { createHttpClient } from "../adapters/http/guarded-client.js";
import type { SecretValues } from "../engine/task-view.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { checkInput } from "../graph/check-input.js";
import type { Plan } from "../graph/plan.js";
import type { Settings } from "../library/settings.js";
import { LocalRuns } from "../runtime/local/local-runs.js";
import { memoryFiles } from "../runtime/local/memory-stores.js";
import { filesOf } from "../runtime/services/files.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { readSettings } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { loadRegistry } from "./load-registry.js";
import { Progress } from "./progress.js";
import { readJsonFile, readJsonText } from "./read-json.js";
import { watchSignals } from "./signals.js";
import { printableLines, printLines, sendConsoleToStderr } from "./terminal.js";
import { describeProblems, readWorkflowFile } from "./workflow-file.js";

export interface RunFlags {
  input?: string;
  inputFile?: string;
  nodes?: string[];
  data?: string;
}

/** Checks it too, so that a wrong one is refused before the database is opened for secrets. */
async function readInput(plan: Plan, { input: text, inputFile }: RunFlags, limits: Limits): Promise<Json> {
  const input =
    inputFile === undefined ? await readJsonText(text ?? "null", "--input") : await readJsonFile(inputFile, limits);
  try {
    checkInput(plan, input, limits);
  } catch (error) {
    if (!(error instanceof StepgraphError) || (text ?? inputFile) !== undefined) throw error;
    throw new StepgraphError(error.code, `${error.message} Give it with --input JSON or --input-file FILE.`);
  }
  return input;
}

async function readSecrets(plan: Plan, settings: Settings): Promise<SecretValues> {
  if (plan.secrets.length === 0) return new Map();
  const { readStoredSecrets } = await import("./stored-secrets.js");
  return readStoredSecrets(plan, settings);
}

/** Runs a file once, in memory. */
export async function run(path: string, flags: RunFlags): Promise<number> {
  const settings = readSettings(flags.data);
  const { limits, allowHosts } = settings;
  sendConsoleToStderr();
  const file = await readWorkflowFile(path, await loadRegistry(flags.nodes ?? []), limits);
  printLines(process.stderr, describeProblems(file));
  const { plan } = file;
  if (!plan?.runnable) return EXIT.invalid;
  const input = await readInput(plan, flags, limits);
  const secrets = await readSecrets(plan, settings);

  const http = createHttpClient({ allowHosts, limits });
  const progress = new Progress(plan);
  const onEvent = progress.see.bind(progress);
  const refuse = (): Promise<never> =>
    Promise.reject(new StepgraphError("BAD_USER_INPUT", "Run this workflow on a server."));
  const runs = new LocalRuns({
    limits,
    http,
    files: filesOf(memoryFiles(), "", limits),
    findWorkflow: refuse,
    obtain: refuse,
    onEvent,
  });
  const ended = await runs.run({ plan, secrets }, input, watchSignals());
  progress.end(ended);
  if (ended.status !== "SUCCEEDED") return EXIT.failed;
  const json = JSON.stringify(ended.output, null, process.stdout.isTTY ? 2 : 0);
  process.stdout.write(`${printableLines(json)}\n`);
  return EXIT.ok;
}
