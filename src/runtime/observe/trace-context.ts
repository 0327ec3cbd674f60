import { createHash } from "node:crypto";
import type { Iteration } from "../../engine/records.js";
import { isObject } from "../../values/json.js";

// Every id here is derived, so that any instance finds the same ones, at any time, with nothing handed over.

/** W3C Trace Context: ids of zeros and the version ff are invalid, and only a later version may have more fields. */
const TRACEPARENT = /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(-|$)/;

const MAX_TRACED_ROUNDS = 100;

export interface TraceParent {
  traceId: string;
  spanId: string;
  isSampled: boolean;
}

export function formatTraceparent({ traceId, spanId, isSampled }: TraceParent): string {
  return `00-${traceId}-${spanId}-${isSampled ? "01" : "00"}`;
}

export function parseTraceparent(valid: string): TraceParent {
  const isSampled = (Number.parseInt(valid.slice(53, 55), 16) & 1) === 1;
  return { traceId: valid.slice(3, 35), spanId: valid.slice(36, 52), isSampled };
}

/** What a caller sent, as it is stored. An invalid one is ignored, as the standard asks. */
export function acceptTraceparent(given: unknown): string | undefined {
  return typeof given === "string" && TRACEPARENT.test(given) ? formatTraceparent(parseTraceparent(given)) : undefined;
}

/** That of a GraphQL request's `extensions`, or of an MCP call's `_meta`. */
export function traceparentIn(carrier: unknown): string | undefined {
  return isObject(carrier) ? acceptTraceparent(carrier.traceparent) : undefined;
}

/** For an execution whose caller has no trace. */
export function traceIdOf(executionId: string): string {
  return executionId.replaceAll("-", "");
}

/** `run` is the `seq` of a node run's beginning, or 0 for the execution itself. */
export function spanIdOf(executionId: string, run: number): string {
  return createHash("sha256").update(`${executionId}/${run}`).digest("hex").slice(0, 16);
}

/** Only a loop's first rounds have spans. The rounds' numbers are multiplied, which bounds nested loops too. */
export function isTraced(iteration: Iteration): boolean {
  return iteration.reduce((product, index) => product * (index + 1), 1) <= MAX_TRACED_ROUNDS;
}

/** A child is in its parent's trace, unless the node run that starts it has no span. */
export function traceparentOfChild(
  parentId: string,
  inherited: string | undefined,
  iteration: Iteration,
): string | undefined {
  if (isTraced(iteration)) return inherited;
  return formatTraceparent({ traceId: traceIdOf(parentId), spanId: spanIdOf(parentId, 0), isSampled: false });
}
