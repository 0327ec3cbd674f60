import { NodeError } from "../errors/node-error.js";
import { isLoop } from "../graph/compile-bodies.js";
import type { Container, Rounds } from "../graph/container.js";
import { exceededLimit, sizeOf } from "../values/extent.js";
import { type Json, type JsonObject, setOwn } from "../values/json.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { Conclusion, finishedRecord } from "./conclusion.js";
import type { Occasion } from "./past.js";
import type { Entered, ExecutionFailure, JournalRecord, RoundEnded } from "./records.js";
import { Loop, type Round, type Scope, type Task } from "./scope.js";
import type { ExecutionState } from "./state.js";
import { NO_SECRETS, TaskView } from "./task-view.js";

/** What a scope's last nodes gave: one value as it is, several keyed by id, none as null. */
export function resultOf(scope: Scope, alwaysKeyed = false): Json {
  const given: Task[] = [];
  for (const node of scope.body.lasts) {
    const task = scope.tasks[node.slot];
    if (task?.gaveOutput) given.push(task);
  }
  if (given.length === 0 && !alwaysKeyed) {
    return scope.body.standIns.map(({ slot }) => scope.tasks[slot]).find((task) => task?.gaveOutput)?.output ?? null;
  }
  if (given.length < 2 && !alwaysKeyed) return given[0]?.output ?? null;
  const keyed: JsonObject = {};
  for (const task of given) setOwn(keyed, task.node.id, task.output);
  return keyed;
}

function outputsOfParts({ tasks }: Scope): Map<string, Json> {
  return new Map(tasks.flatMap((task) => (task?.gaveOutput ? [[task.node.part?.name ?? "", task.output]] : [])));
}

/** Makes the records of a container: its entry, the end of each round, and its own end. */
export class RoundKeeper {
  private readonly container: Container;
  private occasion: Occasion = "entered";

  constructor(
    private readonly state: ExecutionState,
    private readonly task: Task,
    private readonly limits: Limits,
    private readonly at: number,
  ) {
    this.container = task.node.type.container as Container;
  }

  /** Throws a `NodeError` if there are too many items, or the condition can't be evaluated. */
  enter({
    items,
    state = null,
    concurrency = 1,
    maxRounds = Infinity,
    onRoundError = "fail",
    keepsResults = false,
  }: Rounds): Entered {
    const { task, limits } = this;
    if (items && items.length > limits.maxRounds) {
      throw new NodeError(
        "limit.exceeded",
        `The loop has ${items.length} rounds, more than ${describeLimit(limits, "maxRounds")}.`,
      );
    }
    const record: Entered = {
      kind: "entered",
      at: this.at,
      node: task.node.index,
      iteration: task.scope.iteration,
      run: task.run,
      items,
      state,
      concurrency,
      maxRounds: Math.min(maxRounds, limits.maxRounds),
      onRoundError,
      keepsResults,
      more: true,
    };
    record.more = this.goesOn({ loop: new Loop(task, record), index: 0, item: null, state });
    return record;
  }

  endRound(scope: Scope): RoundEnded {
    const { loop, index } = scope.round as Round;
    const { node, scope: outer } = this.task;
    this.occasion = index;
    const record: RoundEnded = {
      kind: "roundEnded",
      at: this.at,
      node: node.index,
      iteration: outer.iteration,
      index,
      output: null,
      more: true,
      error: scope.failure,
      fatal: undefined,
    };
    try {
      if (!scope.halted) record.output = this.evaluateResult(scope);
    } catch (error) {
      record.error = this.failureOf(error, scope);
    }
    if (outer.halted || (record.error && loop.entered.onRoundError === "fail")) return record;
    try {
      this.checkSize(loop, record);
      if (this.state.route?.endsAfterOneRound(node)) record.more = false;
      else if (loop.more) record.more = this.goesOn({ loop, index: index + 1, item: null, state: record.output });
    } catch (error) {
      return { ...record, output: null, error: this.failureOf(error, outer), fatal: true };
    }
    return record;
  }

  close(): JournalRecord {
    const { state, task, limits, at } = this;
    const loop = task.loop as Loop;
    const { failure } = loop;
    const conclusion = new Conclusion(state, task, limits, at, task.logs);
    if (failure && !state.aborted) return conclusion.ofFailure(new NodeError(failure.code, failure.message), failure);
    if (task.scope.halted) return finishedRecord(task, "STOPPED", at);

    const errors = loop.errors.toSorted((a, b) => a.index - b.index);
    const dropped = new Set(loop.entered.onRoundError === "drop" ? errors.map(({ index }) => index) : []);
    const results = dropped.size === 0 ? loop.results : loop.results.filter((_, index) => !dropped.has(index));
    const output = this.container.output({ results, errors, state: loop.state, rounds: loop.opened });
    return conclusion.ofResult({ output, ports: undefined, assigned: undefined, breaks: undefined });
  }

  private view(scope: Scope, round: Round | undefined): TaskView {
    const view = new TaskView(this.state, this.task, NO_SECRETS, this.at, this.state.variables);
    view.scope = scope;
    view.round = round;
    view.occasion = this.occasion;
    return view;
  }

  private evaluateResult(scope: Scope): Json {
    const { node } = this.task;
    const furthest = this.state.route?.furthestIn(node);
    if (furthest) return scope.tasks[furthest.slot]?.output ?? null;
    const result = this.ownResultOf(scope);
    const excess = exceededLimit(result, this.limits);
    if (excess !== undefined) throw new NodeError("limit.exceeded", `The round's result ${excess}.`);
    return result;
  }

  private ownResultOf(scope: Scope): Json {
    const { node } = this.task;
    const { ofParts, result } = this.container;
    if (ofParts) return ofParts.result(scope.round as Round, outputsOfParts(scope));
    const fill = result === undefined ? undefined : node.config.deferred.get(result);
    return fill ? fill(this.view(scope, scope.round)) : resultOf(scope, !isLoop(node));
  }

  private checkSize({ entered, size }: Loop, { output, index, error }: RoundEnded): void {
    const added = error ? error.message.length : entered.keepsResults ? sizeOf(output) : 0;
    if (size + added <= this.limits.maxValueBytes) return;
    const limit = describeLimit(this.limits, "maxValueBytes");
    const mend = error
      ? `It failed with: ${error.message}`
      : "Keep less of each round in config.output, or nothing with null.";
    throw new NodeError("limit.exceeded", `With round ${index} the results and errors outgrow ${limit}. ${mend}`);
  }

  /** Whether the container's condition, if it has one, lets that round begin. */
  private goesOn(round: Round): boolean {
    const { condition, ofParts } = this.container;
    const test = condition === undefined ? undefined : this.task.node.config.deferred.get(condition);
    if (condition === undefined && ofParts?.goesOn === undefined) return true;
    if (!(ofParts?.goesOn?.(round.state) ?? test?.(this.view(this.task.scope, round)))) return false;
    const { maxRounds } = round.loop.entered;
    if (round.index < maxRounds) return true;
    const bound =
      maxRounds === this.limits.maxRounds
        ? describeLimit(this.limits, "maxRounds")
        : `its limit of ${maxRounds} rounds`;
    throw new NodeError("loop.limit", `The loop's condition still holds at ${bound}.`);
  }

  private failureOf(error: unknown, { iteration }: Scope): ExecutionFailure {
    if (!(error instanceof NodeError)) throw error;
    return { code: error.code, message: error.message, nodeId: this.task.node.id, iteration };
  }
}
