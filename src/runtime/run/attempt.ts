import { Conclusion } from "../../engine/conclusion.js";
import type { JournalRecord, Result } from "../../engine/records.js";
import { RoundKeeper } from "../../engine/rounds.js";
import type { Task } from "../../engine/scope.js";
import { TaskView } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import { parseConfig } from "../../graph/parse-config.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json, JsonObject } from "../../values/json.js";
import { now } from "../clock.js";
import { AttemptContext } from "./context.js";
import type { Masker } from "./masker.js";
import type { Outlets } from "./outlets.js";
import type { Surroundings } from "./surroundings.js";
import { awaitTurn } from "./turn.js";

const MAX_MESSAGE_LENGTH = 4000;

type OnLater = (conclude: () => JournalRecord) => void;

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

  constructor(
    private readonly surroundings: Surroundings,
    private readonly task: Task,
    at: number,
    /** Without them, as in a forecast or a test, what the node streams is dropped. */
    private readonly outlets?: Outlets,
  ) {
    const { state, secrets } = surroundings;
    const { node, run, scope } = task;
    this.view = new TaskView(state, task, secrets, run === 0 ? at : task.startedAt, task.variables ?? state.variables);
    const input = this.prepare();
    this.opening =
      run === 0
        ? { kind: "began", at, node: node.index, iteration: scope.iteration, input, key: state.past?.keyOf(task) }
        : { kind: "attempted", at, node: node.index, iteration: scope.iteration, run };
  }

  /** Only a node that calls out or reads a secret can have one in its output. */
  private get masker(): Masker | undefined {
    if (this.context) return this.context.masker;
    const { sideEffects, config } = this.task.node;
    return sideEffects || config.readsSecrets ? this.surroundings.masker : undefined;
  }

  /** Whether its opening must be committed before it runs. */
  get hasSideEffects(): boolean {
    return this.task.node.sideEffects && this.refusal === undefined;
  }

  /** Gives the closing record at once if the node needs no time, and else calls `onLater` with it, unless cancelled. */
  run(onLater: OnLater): JournalRecord | undefined {
    if (this.refusal !== undefined) return this.fail(this.refusal);
    const context = new AttemptContext(this.config, this.surroundings, this.task, this.view, this.masker);
    context.outlets = this.outlets;
    this.context = context;
    const { rateLimit } = this.task.node.written;
    if (rateLimit === undefined || this.task.node.body) return this.invoke(context, onLater);

    awaitTurn(this.surroundings, this.task, rateLimit, context.cancellation).then(
      (throttled) => {
        const closing = this.isOver ? undefined : (throttled ?? this.invoke(context, onLater));
        if (closing && this.end()) onLater(() => closing);
      },
      (error: unknown) => this.end() && onLater(() => this.fail(error)),
    );
    return undefined;
  }

  private invoke(context: AttemptContext, onLater: OnLater): JournalRecord | undefined {
    const { task } = this;

    let output: Json | Promise<Json>;
    try {
      output = task.node.type.run(context);
    } catch (error) {
      context.outlets = undefined;
      return this.fail(error);
    }
    if (!(output instanceof Promise)) {
      context.outlets = undefined;
      return this.succeed(context, output);
    }

    const settle = (conclude: () => JournalRecord): void => {
      if (this.end()) onLater(conclude);
    };
    output.then(
      (value) => settle(() => this.succeed(context, value)),
      (error: unknown) => settle(() => this.fail(error)),
    );
    const timeoutMs = task.node.written.timeoutMs ?? task.node.type.timeoutMs;
    if (timeoutMs !== undefined) {
      this.startClock(context, timeoutMs, () => {
        const error = new NodeError("node.timeout", `The node took longer than ${timeoutMs} ms.`, { retryable: true });
        context.cancellation.abort(error);
        settle(() => this.fail(error));
      });
    }
    return undefined;
  }

  /** Calls `onTimeout` once that much time has passed outside the node's untimed waits. */
  private startClock(context: AttemptContext, timeoutMs: number, onTimeout: () => void): void {
    let leftMs = timeoutMs;
    let runningSince: number | undefined;
    context.onUntimed = (): void => {
      clearTimeout(this.timer);
      if (runningSince !== undefined) leftMs -= now() - runningSince;
      runningSince = context.untimedWaits > 0 || this.isOver ? undefined : now();
      if (runningSince !== undefined) this.timer = setTimeout(onTimeout, Math.max(0, Math.ceil(leftMs)));
    };
    context.onUntimed();
  }

  /** Aborts the node. Whatever it gives afterwards is dropped. */
  cancel(): void {
    if (this.end()) this.context?.cancellation.abort(new Error("The execution was stopped."));
  }

  /** Whether this is the first ending. */
  private end(): boolean {
    if (this.isOver) return false;
    this.isOver = true;
    if (this.context) this.context.outlets = undefined;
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
    const { limits } = this.surroundings.services;
    const excess = exceededLimit(value, limits, name === "config");
    if (excess !== undefined) throw new NodeError("limit.exceeded", `The node's ${name} ${excess}.`);
    return this.masker ? this.masker.value(value) : value;
  }

  private succeed(context: AttemptContext, output: Json): JournalRecord {
    try {
      return this.recordOf(context, output, now());
    } catch (error) {
      if (error instanceof NodeError) return this.fail(error);
      throw error;
    }
  }

  private recordOf(context: AttemptContext, output: Json, at: number): JournalRecord {
    const { task } = this;
    context.applyUpdates();
    const { ports, breaks, logs, wakeAt, rounds, wait, masker } = context;
    if (rounds) return new RoundKeeper(this.surroundings.state, task, context.limits, at).enter(rounds);
    let result: Result = { output, ports, assigned: context.assigned, breaks };
    if (!masker && !wait && wakeAt <= at) return this.conclusion(at).ofResult(result);

    const address = { at, node: task.node.index, iteration: task.scope.iteration, run: task.run };
    if (wait) {
      const expiresMs = wait.expiresMs ?? task.node.written.timeoutMs;
      const until = expiresMs === undefined ? undefined : Math.ceil(at + expiresMs);
      const kind = wait.wait.kind === "question" ? "asked" : "awaited";
      // A child's id is ours, and masking a short secret in it would lose the child.
      const shown =
        wait.wait.kind === "child"
          ? wait.wait
          : { ...(this.screen(wait.wait, "config") as JsonObject), kind: wait.wait.kind };
      return { kind, ...address, wait: shown, until, logs };
    }
    const assigned = context.assigned && this.screen(context.assigned, "output");
    result = { ...result, output: this.screen(output, "output"), assigned };
    return wakeAt <= at
      ? this.conclusion(at).ofResult(result)
      : { kind: "slept", ...address, until: wakeAt, logs, ...result };
  }

  private fail(thrown: unknown): JournalRecord {
    const error =
      thrown instanceof NodeError ? thrown : new NodeError("node.error", messageOf(thrown), { retryable: true });
    const given = error.details as Json | undefined;
    const details = given === undefined || exceededLimit(given, this.surroundings.services.limits) ? undefined : given;
    const { masker } = this;
    const message = (masker?.text(error.message) ?? error.message).slice(0, MAX_MESSAGE_LENGTH);
    const { retryable, retryAfterMs } = error;
    const shown = masker && details !== undefined ? masker.value(details) : details;
    return this.conclusion(now()).ofFailure(
      new NodeError(error.code, message, { details: shown, retryable, retryAfterMs }),
    );
  }

  private conclusion(at: number): Conclusion {
    const { state, services } = this.surroundings;
    return new Conclusion(state, this.task, services.limits, at, this.context ? this.context.logs : this.task.logs);
  }
}
