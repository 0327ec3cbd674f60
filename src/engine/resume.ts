import { NodeError } from "../errors/node-error.js";
import { TIMEOUT_PORT } from "../graph/plan.js";
import { ANSWERED_BY, type Wait } from "../graph/wait.js";
import { isObject, type Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { Conclusion } from "./conclusion.js";
import type { JournalRecord, Result } from "./records.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

const AWAITED: Record<Wait["kind"], string> = { question: "answer", event: "event", child: "result" };

function resultOf(output: Json, port: string | undefined): Result {
  return { output, ports: port === undefined ? undefined : [port], assigned: undefined, breaks: undefined };
}

/** What a waiting node makes of what came. Throws the node's `NodeError` if it won't have it. `by` is who answered. */
export function interpret({ node, wait }: Task, payload: Json, by: string | null = null): Result {
  const { output, port } = node.type.resume?.(wait as Wait, payload) ?? { output: payload };
  const showsAnswerer = wait?.kind === "question" && wait.showsAnswerer && isObject(output);
  return resultOf(showsAnswerer ? { ...output, [ANSWERED_BY]: by } : output, port);
}

/** The record that ends a wait with what came, be it a result or a failure. */
export function resumedRecord(
  state: ExecutionState,
  task: Task,
  payload: Json,
  limits: Limits,
  at: number,
): JournalRecord {
  const conclusion = new Conclusion(state, task, limits, at, task.logs);
  try {
    return conclusion.ofResult(interpret(task, payload));
  } catch (error) {
    if (error instanceof NodeError) return conclusion.ofFailure(error);
    throw error;
  }
}

/** The record that ends a wait whose time is up. */
export function wokenRecord(state: ExecutionState, task: Task, limits: Limits, at: number): JournalRecord {
  const { node, scope, run, result, wait } = task;
  const conclusion = new Conclusion(state, task, limits, at, task.logs);
  if (result) return conclusion.ofResult(result);
  if (wait === undefined) return { kind: "woke", at, node: node.index, iteration: scope.iteration, run };
  if (node.expires && node.outgoing.some((edge) => edge.port === TIMEOUT_PORT)) {
    return conclusion.ofResult(resultOf(null, TIMEOUT_PORT));
  }
  return conclusion.ofFailure(
    new NodeError("node.timeout", `No ${AWAITED[wait.kind]} came in time.`, { retryable: true }),
  );
}
