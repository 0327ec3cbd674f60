import { keyOf } from "../../engine/reuse/recordings.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { describeIssue, type Issue, pathOf } from "../../graph/schema-problems.js";
import { exceededLimit } from "../../values/extent.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { formatPath } from "../../values/path.js";
import { FORMAT, FORMAT_NAME, type RecordedTest, recordingSchema } from "./format.js";
import { resolveShared } from "./shared-values.js";

/** The levels of the file itself, around a value. */
const FRAME_DEPTH = 8;

function damaged(problem: string): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", `The recording is damaged: ${problem}. Mend it, or export it again.`);
}

function checkFormat(content: Json): asserts content is JsonObject {
  const format = isObject(content) ? content.format : undefined;
  if (format === FORMAT) return;
  const message =
    typeof format === "string" && format.startsWith(`${FORMAT_NAME}/`)
      ? `Its format is ${quote(format)}, and this release reads ${quote(FORMAT)}. Upgrade Stepgraph.`
      : `This is not a recording: it lacks "format": "${FORMAT}". Make one with \`stepgraph export\`.`;
  throw new StepgraphError("BAD_USER_INPUT", message);
}

/** Shared values can make a small file stand for a vast one. */
function checkSizes(values: Json[], limits: Limits): void {
  // What a node reads is wrapped, and may be both its input and the variables.
  const wide = { ...limits, maxDepth: limits.maxDepth + 2, maxValueBytes: limits.maxValueBytes * 2 };
  for (const value of values) {
    if (exceededLimit(value, wide, true) === undefined) continue;
    throw new StepgraphError("LIMIT_EXCEEDED", `A value in the recording ${exceededLimit(value, limits)}.`);
  }
}

function checkPlaces({ runs }: RecordedTest): void {
  const places = new Set<string>();
  for (const [index, { node, iteration = [] }] of runs.entries()) {
    const place = keyOf(node, iteration);
    if (places.has(place)) throw damaged(`runs[${index}] is a second run of ${quote(node)} in the same round`);
    places.add(place);
  }
}

/** Checks the parsed content of a recording's file, and resolves its shared values. */
export function readRecording(content: Json, limits: Limits): RecordedTest {
  checkFormat(content);
  if (exceededLimit(content, { ...limits, maxDepth: limits.maxDepth + FRAME_DEPTH, maxValueBytes: Infinity })) {
    throw new StepgraphError("LIMIT_EXCEEDED", `The recording ${exceededLimit(content, limits)}.`);
  }
  if (!Array.isArray(content.values)) throw damaged("values must be a list");
  const resolved = resolveShared(content, content.values);
  checkSizes(resolved.values as Json[], limits);

  const { data: test, error } = recordingSchema.safeParse(resolved);
  if (test === undefined) {
    const issue = error.issues[0] as Issue;
    throw damaged(`${formatPath(pathOf(issue)) || "it"} ${describeIssue(issue, resolved)}`);
  }
  checkPlaces(test);
  const { input, trigger, variables = null, runs } = test;
  const ofRuns = runs.flatMap((run) => [run.input, run.reads, run.output, run.assigned, run.error?.details]);
  checkSizes([input, trigger, variables, ...ofRuns.map((value) => value ?? null)], limits);
  return test;
}
