import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Plan } from "../graph/plan.js";
import { fitsMasked } from "../runtime/recorded/compare.js";
import { MAX_RECORDING_BYTES, type RecordedTest, SIZE_LIMIT } from "../runtime/recorded/format.js";
import { readRecording } from "../runtime/recorded/read.js";
import { isObject, type Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { readBytes, unreadable } from "./read-json.js";
import {
  describeProblems,
  isRecordingFile,
  JSON_FILE,
  readWorkflowFile,
  type WorkflowFile,
  workflowsIn,
} from "./workflow-file.js";

function invalid(message: string): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", message);
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch((error) => Promise.reject(unreadable(path, error)))).isDirectory();
}

async function recordingsUnder(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error) =>
    Promise.reject(unreadable(folder, error)),
  );
  const found: string[][] = [];
  for (const entry of entries) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) found.push(await recordingsUnder(path));
    else if (JSON_FILE.test(entry.name) && (await isRecordingFile(path))) found.push([path]);
  }
  return found.flat().sort();
}

/** The path itself, or the recordings in a folder and below it. */
export async function findRecordings(path: string): Promise<string[]> {
  if (!(await isFolder(path))) return [path];
  const found = await recordingsUnder(path);
  if (found.length > 0) return found;
  throw invalid(`${path}: This folder has no recording. Make one with \`stepgraph export\`.`);
}

export async function readRecordingFile(path: string, limits: Limits): Promise<RecordedTest> {
  const bytes = await readBytes(path, MAX_RECORDING_BYTES);
  if (bytes === undefined) throw new StepgraphError("LIMIT_EXCEEDED", `${path}: It is larger than ${SIZE_LIMIT}.`);
  let text: string | undefined;
  let content: Json;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    // Not `parseJson`: an input of 1e18 is written in digits, and must stay a number.
    content = JSON.parse(text) as Json;
  } catch (error) {
    if (text === undefined) throw invalid(`${path}: Its encoding is not UTF-8. Save it again as UTF-8.`);
    throw invalid((await import("./json-syntax.js")).describeSyntaxError(text, path, error));
  }
  try {
    return readRecording(content, limits);
  } catch (error) {
    throw error instanceof StepgraphError ? new StepgraphError(error.code, `${path}: ${error.message}`) : error;
  }
}

/** Finds the current workflow of each recording. Each file is read once. */
export class CurrentWorkflows {
  private readonly files = new Map<string, Promise<WorkflowFile>>();
  private readonly folders = new Map<string, Promise<string[]>>();

  constructor(
    /** The file or folder of `--workflow`. */
    private readonly given: string | undefined,
    private readonly registry: NodeRegistry,
    private readonly limits: Limits,
  ) {}

  async planFor(path: string, test: RecordedTest): Promise<Plan> {
    const file = await this.find(path, test);
    if (file.plan?.runnable) return file.plan;
    const diagnostics = file.diagnostics.filter(({ severity }) => severity === "ERROR");
    throw invalid(describeProblems({ ...file, diagnostics }).join(" "));
  }

  private async find(path: string, { workflow: { name, key } }: RecordedTest): Promise<WorkflowFile> {
    const { given } = this;
    if (given !== undefined && !(await isFolder(given))) return this.read(given);
    const folders = given === undefined ? [dirname(path), join(dirname(path), "..")] : [given];
    const unread: string[] = [];
    for (const folder of folders) {
      const paths = await remembered(this.folders, folder, workflowsIn);
      const byKey = paths.find((each) => basename(each) === key);
      if (byKey !== undefined) return this.read(byKey);
      const named: WorkflowFile[] = [];
      for (const each of paths) {
        const file = await this.read(each).catch((error: Error) => void unread.push(error.message));
        const written = isObject(file?.document) && "nodes" in file.document ? file.document.name : undefined;
        if (file && fitsMasked(name, written)) named.push(file);
      }
      const [first, second] = named;
      if (first && second) {
        throw invalid(`Both ${first.path} and ${second.path} are named ${quote(name)}. Choose one with --workflow.`);
      }
      if (first) return first;
    }
    const wanted = `${key === null ? "" : `is the file ${quote(key)} or `}has the name ${quote(name)}`;
    const problem = `No workflow in ${folders.join(" or ")} ${wanted}. Give it with --workflow.`;
    throw invalid([problem, ...unread].join(" "));
  }

  private read(path: string): Promise<WorkflowFile> {
    return remembered(this.files, path, () => readWorkflowFile(path, this.registry, this.limits));
  }
}

function remembered<Value>(known: Map<string, Value>, key: string, make: (key: string) => Value): Value {
  const value = known.get(key) ?? make(key);
  known.set(key, value);
  return value;
}
