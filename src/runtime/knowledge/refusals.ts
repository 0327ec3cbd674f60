import type { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { type ErrorCode, StepgraphError } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { describeIssue, pathOf } from "../../graph/schema-problems.js";
import type { Json } from "../../values/json.js";
import { formatPath } from "../../values/path.js";

const CODES: Record<string, ErrorCode> = {
  "knowledge.missing": "NOT_FOUND",
  "file.missing": "NOT_FOUND",
  "knowledge.model_changed": "CONFLICT",
  "limit.exceeded": "LIMIT_EXCEEDED",
};

export function missingBase(name: string): NodeError {
  return new NodeError("knowledge.missing", `There is no knowledge base named ${quote(name)}.`);
}

/** `subject` and `unit` are as in "A query may have" 10 "characters". */
export function tooMany(subject: string, limit: number, unit: string): NodeError {
  return new NodeError("limit.exceeded", `${subject} may have ${limit.toLocaleString("en-US")} ${unit} at most.`);
}

/** What fails a node, as a caller of the API is refused. */
export function toRefusal(error: unknown): unknown {
  if (!(error instanceof NodeError)) return error;
  const code = CODES[error.code] ?? (error.retryable ? "UNAVAILABLE" : "BAD_USER_INPUT");
  return new StepgraphError(code, error.message, { cause: error });
}

export function refuse(error: unknown): never {
  throw toRefusal(error);
}

export function parseInput<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const problems = result.error.issues.map(
    (issue) => `${formatPath(["input", ...pathOf(issue)])} ${describeIssue(issue, given as Json)}.`,
  );
  throw new StepgraphError("BAD_USER_INPUT", problems.slice(0, 5).join(" "));
}
