import { z } from "zod";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { checkDocumentLimits, compile } from "../graph/compile.js";
import type { NodeType } from "../graph/node-type.js";
import { registryWith } from "../nodes/custom.js";
import { MAX_RECORDING_BYTES, SIZE_LIMIT } from "../runtime/recorded/format.js";
import type { Verdict } from "../runtime/recorded/judge.js";
import { playBack } from "../runtime/recorded/playback.js";
import { readRecording } from "../runtime/recorded/read.js";
import { describeVerdict } from "../runtime/recorded/report.js";
import type { Json } from "../values/json.js";
import { DEFAULT_LIMITS, type Limits } from "../values/limits.js";
import { parseJson } from "../values/parse-json.js";
import type { Access } from "./access.js";
import { checked, copied, refOf } from "./arguments.js";
import { InvalidDocumentError } from "./documents.js";

export interface RecordingCalls {
  /** The text of a recorded test, with every secret masked. */
  export(executionId: string): Promise<string>;
}

export interface TestOptions {
  /** Node types of your own, made with `defineNode`. */
  nodes?: readonly NodeType[];
  limits?: Partial<Limits>;
}

export interface TestResult extends Verdict {
  passed: boolean;
  /** The differences as `stepgraph test` prints them; empty if it passed. */
  message: string;
}

export function recordingCalls(access: Access): RecordingCalls {
  return { export: (executionId) => access.call(({ exporter }) => exporter.export(refOf(executionId))) };
}

const testOptions = z.strictObject({
  nodes: z.array(z.custom<NodeType>()).optional(),
  limits: z.partialRecord(z.enum(Object.keys(DEFAULT_LIMITS)), z.int().min(1)).optional(),
});

function contentOf(given: string | object, name: string, parse: (text: string) => Json): Json {
  if (typeof given !== "string") return copied(given, name);
  try {
    return parse(given);
  } catch (error) {
    const mend = "Give the file's text or its parsed content, not its path.";
    throw new StepgraphError("BAD_USER_INPUT", `The ${name} is not JSON (${messageOf(error)}). ${mend}`);
  }
}

export async function runRecordedTest(
  recording: string | object,
  workflow: string | object,
  options: TestOptions,
): Promise<TestResult> {
  const given = checked(testOptions, options);
  const limits = { ...DEFAULT_LIMITS, ...given.limits };
  if (typeof recording === "string" && recording.length > MAX_RECORDING_BYTES) {
    throw new StepgraphError("LIMIT_EXCEEDED", `The recording is larger than ${SIZE_LIMIT}.`);
  }
  const test = readRecording(contentOf(recording, "recording", JSON.parse), limits);
  const document = contentOf(workflow, "workflow", parseJson);
  checkDocumentLimits(document, limits);
  const { plan, diagnostics } = compile(document, registryWith(given.nodes));
  if (!plan?.runnable) throw new InvalidDocumentError(diagnostics);
  const verdict = await playBack(test, plan, limits);
  return { passed: verdict.difference === null, message: describeVerdict(verdict).join("\n"), ...verdict };
}
