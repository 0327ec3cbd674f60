import { Conclusion } from "../../src/engine/conclusion.js";
import { isEvent, type JournalRecord, mapValues } from "../../src/engine/records.js";
import { resumedRecord } from "../../src/engine/resume.js";
import { RoundKeeper } from "../../src/engine/rounds.js";
import { nextDueTime, nextWork } from "../../src/engine/scheduler.js";
import { addressOf, Task } from "../../src/engine/scope.js";
import { restoreSnapshot, takeSnapshot } from "../../src/engine/snapshot.js";
import { ExecutionState } from "../../src/engine/state.js";
import { TaskView } from "../../src/engine/task-view.js";
import { NodeError } from "../../src/errors/node-error.js";
import type { Plan } from "../../src/graph/plan.js";
import { decodeChunk, encodeChunk } from "../../src/store/journal/codec.js";
import { type Inline, inline } from "../../src/store/journal/packed.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { type Fate, keyOf } from "./model.js";
import { actsIn, allOf, messageOf, type NodeSketch, outputFor, type Sketch } from "./random-graph.js";

export type Pace = "run" | "step all" | "step one";

const MAX_RECORDS = 20_000;

/** Plays a sketch on the engine. The seed decides what ends when, and how time passes. */
export class Simulation {
  state: ExecutionState;
  readonly records: JournalRecord[] = [];
  /** How often its state was replaced by a restored snapshot. */
  restorations = 0;
  private restoresAtRest = false;
  private readonly sketches: Map<string, NodeSketch>;
  private inFlight: Task[] = [];
  private clock = 1_800_000_000_000;

  constructor(
    readonly sketch: Sketch,
    readonly plan: Plan,
    private readonly pace: Pace,
    private seed: number,
  ) {
    this.sketches = new Map(allOf(sketch).nodes.map((node) => [node.id, node]));
    const mode = pace === "run" ? "PRODUCTION" : "DEBUG";
    this.state = new ExecutionState(plan, { id: "execution", workflowId: "workflow", version: 1, mode });
  }

  /** Goes on to the end, stopping the execution once the journal has `stopAt` records. */
  finish(stopAt = Infinity): this {
    if (this.records.length === 0) this.write({ kind: "started", at: this.clock, input: null, trigger: null });
    while (!this.state.ended) {
      if (this.records.length > MAX_RECORDS) throw new Error("The execution does not end.");
      if (this.records.length < stopAt || this.state.aborted) this.advance();
      else {
        this.inFlight = [];
        this.write({ kind: "aborted", at: this.clock, error: undefined });
      }
    }
    return this;
  }

  /** The same play, but at every point of rest it goes on from a snapshot that has been through JSON. */
  withSnapshots(seed: number): Simulation {
    const twin = new Simulation(this.sketch, this.plan, this.pace, seed);
    twin.restoresAtRest = true;
    return twin;
  }

  /** What a new process makes of the first `length` records, stored in chunks of any size. */
  recoveredAfter(length: number): Simulation {
    const next = new Simulation(this.sketch, this.plan, this.pace, this.seed + length);
    for (let position = 0; position < length; position = next.records.length) {
      const records = this.records.slice(position, Math.min(position + 1 + next.pick(8), length));
      const seq = next.records.filter(isEvent).length;
      for (const { record } of decodeChunk(encodeChunk({ position, seq }, records, inline))) {
        next.write(mapValues(record, (packed) => (packed as Inline)[0]));
      }
    }
    next.clock = this.records[length - 1].at + next.pick(30);
    if (next.state.status === "RUNNING") next.write({ kind: "recovered", at: next.clock });
    return next;
  }

  get fates(): Record<string, Fate> {
    const finished = this.records.filter((record) => record.kind === "finished");
    return Object.fromEntries(
      finished.map(({ node, iteration, skipReason, status, output }) => [
        keyOf(this.plan.nodes[node].id, iteration),
        { fate: skipReason ?? status, output },
      ]),
    );
  }

  sketchOf(node: number): NodeSketch {
    return this.sketches.get(this.plan.nodes[node].id) as NodeSketch;
  }

  private advance(): void {
    if (this.restoresAtRest && /WAITING|PAUSED/.test(this.state.status)) {
      const saved = JSON.parse(JSON.stringify(takeSnapshot(this.state)));
      this.state = restoreSnapshot(this.plan, this.state.identity, saved);
      this.restorations++;
    }
    const { state, inFlight } = this;
    const asking = [...state.agenda.outside.values()].sort((a, b) => a.run - b.run);
    this.clock = Math.round(this.clock * 1000 + this.pick(1500)) / 1000;
    const work = nextWork(state, DEFAULT_LIMITS, this.clock);
    const held = state.agenda.held.all();
    const dueAt = nextDueTime(state);

    if (inFlight.length > 0 && (work === undefined || this.pick(4) === 0)) {
      this.write(this.outcomeOf(inFlight.splice(this.pick(inFlight.length), 1)[0]));
    } else if (asking.length > 0 && this.pick(work ? 12 : 2) === 0) this.answer(asking[this.pick(asking.length)]);
    else if (work instanceof Task) this.attempt(work);
    else if (work) this.write(work);
    else if (held.length > 0 && (dueAt === Infinity || this.pick(2) === 0)) {
      const only = this.pace === "step one" ? addressOf(held[this.pick(held.length)]) : undefined;
      this.write({ kind: "stepped", at: this.clock, only });
    } else if (dueAt < Infinity) this.clock = dueAt;
    else if (asking.length === 0) throw new Error("The execution is stuck.");
  }

  private attempt(task: Task): void {
    const place = { at: this.clock, ...addressOf(task) };
    this.write(
      task.run === 0 ? { kind: "began", ...place, input: {} } : { kind: "attempted", ...place, run: task.run },
    );
    // As in the runner, a container is entered at once.
    if (task.node.body) this.enter(task);
    else this.inFlight.push(task);
  }

  private enter(task: Task): void {
    const { kind, rounds, concurrency, onItemError: onRoundError } = this.sketchOf(task.node.index);
    const state = this.outputOf(task);
    const items = Array.from({ length: rounds }, (_, index) => `${state}/${index}`);
    const wanted =
      kind === "for_each"
        ? { items, concurrency, onRoundError, keepsResults: true }
        : kind === "while_loop"
          ? { state }
          : {};
    this.write(new RoundKeeper(this.state, task, DEFAULT_LIMITS, this.clock).enter(wanted));
  }

  private answer(task: Task): void {
    this.write(resumedRecord(this.state, task, this.outputOf(task), DEFAULT_LIMITS, this.clock));
  }

  private outputOf(task: Task) {
    return outputFor(task.node.id, new TaskView(this.state, task, new Map(), this.clock, {}).inputs());
  }

  private outcomeOf(task: Task): JournalRecord {
    const { state, clock: at } = this;
    const sketch = this.sketchOf(task.node.index);
    const { kind, failures, takes, delayMs } = sketch;
    const acts = actsIn(sketch, task.scope.iteration);
    const conclusion = new Conclusion(state, task, DEFAULT_LIMITS, at, undefined);
    const failed = this.records.filter((record) => record.kind === "backedOff" && record.run === task.run).length;
    if (acts && failed < failures)
      return conclusion.ofFailure(new NodeError("test.failed", messageOf(sketch), { retryable: true }));

    const place = { at, ...addressOf(task), run: task.run, logs: undefined };
    if (kind === "question") return { kind: "asked", ...place, wait: { kind: "question" }, until: undefined };
    const breaks = (kind === "break" && acts) || undefined;
    const result = {
      output: this.outputOf(task),
      ports: kind === "branch" ? takes : undefined,
      assigned: undefined,
      breaks,
    };
    if (kind !== "sleep") return conclusion.ofResult(result);
    const until = Math.ceil(at + delayMs);
    return { kind: "slept", ...place, until, ...result };
  }

  private write(record: JournalRecord): void {
    this.state.apply(record);
    this.records.push(record);
  }

  private pick(count: number): number {
    this.seed = (Math.imul(this.seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * count);
  }
}
