import { Conclusion } from "../../engine/conclusion.js";
import type { JournalRecord, Result } from "../../engine/records.js";
import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import { type SecretValues, TaskView } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import type { HttpClient } from "../../graph/http-client.js";
import { parseConfig } from "../../graph/parse-config.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import { AttemptContext } from "./context.js";
import type { Masker } from "./masker.js";

const MAX_MESSAGE_LENGTH = 4000;

/** What the attempts of one execution share. */
export interface Surroundings {
  state: ExecutionState;
  limits: Limits;
  http: HttpClient;
  secrets: SecretValues;
  /** Undefined where the workflow reads no secret. */
  masker: Masker | undefined;
}

function unmasked(text: string): string {
  return text;
}

/** One try at a node, from filling in its config to the record of how it came out. */
export class Attempt {
  /** The record of its start. */
  readonly opening: JournalRecord;
  /** Set if the config could not be filled in, which ends the attempt before the node runs. */
  private refusal: unknown;
  private config: Record<string, unknown> = {};
  private context: AttemptContext | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;
  private readonly view: TaskView;
  private readonly masker: Masker | undefined;

  constructor(
    private readonly surroundings: Surroundings,
    private readonly task: Task,
    at: number,
  ) {
    const { state, secrets } = surroundings;
    const { node, run, scope } = task;
    this.masker = node.sideEffects ? surroundings.masker : undefined;
    this.view = new TaskView(state, task, secrets, run === 0 ? at : task.startedAt, task.variables ?? state.variables);
    const input = this.prepare();
    this.opening =
      run === 0
        ? { kind: "began", at, node: node.index, iteration: scope.iteration, input }
        : { kind: "attempted", at, node: node.index, iteration: scope.iteration, run };
  }

  /** Whether its opening must be committed before it runs. */
  get hasSideEffects(): boolean {
    return this.task.node.sideEffects && this.refusal === undefined;
  }

  /** Gives the closing record at once if the node needs no time, and else calls `onLater` with it, unless cancelled. */
  run(onLater: (conclude: () => JournalRecord) => void): JournalRecord | undefined {
    if (this.refusal !== undefined) return this.fail(this.refusal);
    const { task, masker } = this;
    const { state, http } = this.surroundings;
    const mask = masker ? (text: string) => masker.text(text) : unmasked;
    const context = new AttemptContext(this.config, state, task, this.view, http, mask);
    this.context = context;

    let output: Json | Promise<Json>;
    try {
      output = task.node.type.run(context);
    } catch (error) {
      return this.fail(error);
    }
    if (!(output instanceof Promise)) return this.succeed(context, output);

    const settle = (conclude: () => JournalRecord): void => {
      if (this.end()) onLater(conclude);
    };
    output.then(
      (value) => settle(() => this.succeed(context, value)),
      (error: unknown) => settle(() => this.fail(error)),
    );
    const timeoutMs = task.node.written.timeoutMs ?? task.node.type.timeoutMs;
    if (timeoutMs !== undefined) {
      this.timer = setTimeout(() => {
        const error = new NodeError("node.timeout", `The node took longer than ${timeoutMs} ms.`, { retryable: true });
        context.cancellation.abort(error);
        settle(() => this.fail(error));
      }, timeoutMs);
    }
    return undefined;
  }

  /** Aborts the node. Whatever it gives afterwards is dropped. */
  cancel(): void {
    if (this.end()) this.context?.cancellation.abort(new Error("The execution was stopped."));
  }

  /** Whether this is the first ending. */
  private end(): boolean {
    if (this.isOver) return false;
    this.isOver = true;
    clearTimeout(this.timer);
    return true;
  }

  /** Fills in and checks the config, and gives what is stored as the node run's input. */
  private prepare(): Json {
    const { node } = this.task;
    let input: Json = null;
    try {
      const filled = this.view.fillConfig();
      input = this.screen(filled, "config");
      this.config = node.config.constant?.parsed ?? parseConfig(node, filled);
    } catch (error) {
      this.refusal = error;
    }
    return input;
  }

  /** The limits are checked first: masking walks the whole value. */
  private screen(value: Json, name: "config" | "output"): Json {
    const { limits } = this.surroundings;
    const excess = exceededLimit(value, limits, name === "config");
    if (excess !== undefined) throw new NodeError("limit.exceeded", `The node's ${name} ${excess}.`);
    return this.masker ? this.masker.value(value) : value;
  }

  private succeed(context: AttemptContext, output: Json): JournalRecord {
    const { node, scope, run } = this.task;
    const { ports, logs, wakeAt } = context;
    const at = now();
    let result: Result = { output, ports, assigned: context.assigned };
    if (this.masker || wakeAt > at) {
      try {
        const assigned = context.assigned && this.screen(context.assigned, "output");
        result = { output: this.screen(output, "output"), ports, assigned };
      } catch (error) {
        return this.fail(error);
      }
    }
    if (wakeAt <= at) return this.conclusion(at).ofResult(result);
    return { kind: "slept", at, node: node.index, iteration: scope.iteration, run, until: wakeAt, logs, ...result };
  }

  private fail(thrown: unknown): JournalRecord {
    const error =
      thrown instanceof NodeError ? thrown : new NodeError("node.error", messageOf(thrown), { retryable: true });
    const given = error.details as Json | undefined;
    const details = given === undefined || exceededLimit(given, this.surroundings.limits) ? undefined : given;
    const { masker } = this;
    const message = (masker?.text(error.message) ?? error.message).slice(0, MAX_MESSAGE_LENGTH);
    const { retryable, retryAfterMs } = error;
    const shown = masker && details !== undefined ? masker.value(details) : details;
    return this.conclusion(now()).ofFailure(
      new NodeError(error.code, message, { details: shown, retryable, retryAfterMs }),
    );
  }

  private conclusion(at: number): Conclusion {
    const { state, limits } = this.surroundings;
    return new Conclusion(state, this.task, limits, at, this.context ? this.context.logs : this.task.logs);
  }
}
