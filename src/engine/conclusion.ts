import { NodeError } from "../errors/node-error.js";
import { checkFields } from "../graph/fields.js";
import { ERROR_PORT, OUTPUT_PORT, TIMEOUT_PORT } from "../graph/plan.js";
import { exceededLimit } from "../values/extent.js";
import { isObject, type Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { skipReasonOf, takesPort } from "./join.js";
import type { BackedOff, Failure, Finished, Result } from "./records.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";
import { NO_SECRETS, TaskView } from "./task-view.js";

/** A back-off never grows past this, and a service that asks for longer is tried again after it. */
const MAX_DELAY_MS = 24 * 60 * 60 * 1000;

/** The record of a task that ends with no result: skipped or stopped. The others start from it. */
export function finishedRecord(task: Task, status: Finished["status"], at: number, logs = task.logs): Finished {
  return {
    kind: "finished",
    at,
    node: task.node.index,
    iteration: task.scope.iteration,
    run: task.run,
    status,
    skipReason: status === "SKIPPED" ? skipReasonOf(task.cause) : undefined,
    attempts: task.attempts,
    durationMs: task.run === 0 ? 0 : Math.round((at - task.startedAt) * 1000) / 1000,
    input: task.input,
    output: null,
    error: undefined,
    details: undefined,
    ports: undefined,
    closed: undefined,
    origin: undefined,
    assigned: undefined,
    breaks: undefined,
    logs,
  };
}

/** Turns the outcome of a task's attempt into its next record, by the node's `outputs`, `retry` and `onError`. */
export class Conclusion {
  constructor(
    private readonly state: ExecutionState,
    private readonly task: Task,
    private readonly limits: Limits,
    private readonly at: number,
    private readonly logs: string[] | undefined,
    /** Set where the outcome is not the node's own, so that there is no attempt to repeat. */
    private readonly origin?: Finished["origin"],
  ) {}

  /** A result can still fail here: by its size, by the declared outputs, or in the condition of an edge. */
  ofResult(result: Result): Finished | BackedOff {
    const record = this.recordOf("SUCCEEDED");
    try {
      const output = this.withinLimits(result.output);
      record.output = this.isOwnOutput(result) ? this.withDeclaredOutputs(output) : output;
      record.ports = result.ports;
      record.breaks = result.breaks;
      record.assigned = result.assigned && this.withinLimits(result.assigned);
      record.closed = this.closedEdges(record);
      return record;
    } catch (error) {
      if (error instanceof NodeError) return this.ofFailure(error);
      throw error;
    }
  }

  /** `inner` is the node inside a container that the failure comes from. */
  ofFailure(error: NodeError, inner?: Pick<Failure, "nodeId" | "iteration">): Finished | BackedOff {
    const { code, message } = error;
    const failure: Failure = inner
      ? { code, message, nodeId: inner.nodeId, iteration: inner.iteration }
      : { code, message };
    const details = error.details as Json | undefined;
    const carried = { code, message, details: details ?? null };
    const record = this.recordOf("FAILED");
    try {
      return this.backOff(error, failure, carried) ?? this.handle({ ...record, error: failure, details }, carried);
    } catch (second) {
      if (!(second instanceof NodeError)) throw second;
      // The handling itself is wrong, so nothing handles this.
      const both = `${second.message} (While handling ${code}: ${message})`;
      return { ...record, error: { code: second.code, message: both }, details };
    }
  }

  private recordOf(status: "SUCCEEDED" | "FAILED"): Finished {
    const record = finishedRecord(this.task, status, this.at, this.logs);
    record.origin = this.origin;
    return record;
  }

  private backOff(error: NodeError, failure: Failure, carried: Json): BackedOff | undefined {
    const { node, scope, failures, run } = this.task;
    // A container's is for one of its parts.
    const retry = node.body ? undefined : node.written.retry;
    if (retry === undefined || failures + 1 >= retry.attempts || scope.halted || this.origin) return undefined;
    if (!(node.retryWhen ? node.retryWhen.evaluate(this.view(carried)) : error.retryable)) return undefined;

    const growth = Math.min(retry.backoff ** failures, MAX_DELAY_MS);
    const delay = Math.min(Math.max(retry.delayMs * growth, error.retryAfterMs ?? 0), MAX_DELAY_MS);
    const { at, logs } = this;
    const until = Math.ceil(at + delay);
    return { kind: "backedOff", at, node: node.index, iteration: scope.iteration, run, until, error: failure, logs };
  }

  private handle(record: Finished, carried: Json): Finished {
    const { written, fallback } = this.task.node;
    if (written.onError === "fail") return record;
    if (written.onError === "port") {
      record.ports = [ERROR_PORT];
      record.output = carried;
    } else {
      record.ports = [OUTPUT_PORT];
      record.output = fallback ? this.withinLimits(fallback(this.view(carried))) : null;
    }
    record.closed = this.closedEdges(record);
    return record;
  }

  private view(error: Json = null, variables = this.state.variables): TaskView {
    const view = new TaskView(this.state, this.task, NO_SECRETS, this.at, variables);
    view.error = error;
    view.occasion = "ended";
    return view;
  }

  private withinLimits(value: Json): Json {
    const excess = exceededLimit(value, this.limits);
    if (excess !== undefined) throw new NodeError("limit.exceeded", `The node's output ${excess}.`);
    return value;
  }

  /** What goes out by the ports `timeout` and `error` is not the output that the node declares. */
  private isOwnOutput({ ports }: Result): boolean {
    const { expires, written } = this.task.node;
    return !(ports?.[0] === TIMEOUT_PORT && expires) && !(ports?.[0] === ERROR_PORT && written.onError === "port");
  }

  private withDeclaredOutputs(output: Json): Json {
    const { outputs } = this.task.node.written;
    if (outputs === undefined) return output;
    const { values, problems } = checkFields(outputs, output);
    if (problems.length > 0)
      throw new NodeError("node.output", `The output is not as declared: ${problems.join("; ")}.`);
    return this.withinLimits(isObject(output) ? { ...output, ...values } : values);
  }

  private closedEdges(record: Finished): number[] | undefined {
    let closed: number[] | undefined;
    let view: TaskView | undefined;
    for (const edge of this.task.node.outgoing) {
      if (edge.condition === undefined || !takesPort(edge, record)) continue;
      if (this.state.route?.leavesOut(edge.target, this.task.scope)) continue;
      // A condition sees the variables as the node leaves them.
      view ??= this.view(null, { ...this.state.variables, ...(isObject(record.assigned) && record.assigned) });
      view.output = record.output;
      view.edge = edge;
      if (edge.condition(view)) continue;
      closed ??= [];
      closed.push(edge.index);
    }
    return closed;
  }
}
