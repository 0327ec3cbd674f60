import { Conclusion } from "../../src/engine/conclusion.js";
import { isEvent, type JournalRecord, mapValues } from "../../src/engine/records.js";
import { addressOf, nextDueTime, nextWork } from "../../src/engine/scheduler.js";
import { Task } from "../../src/engine/scope.js";
import { ExecutionState } from "../../src/engine/state.js";
import { TaskView } from "../../src/engine/task-view.js";
import { NodeError } from "../../src/errors/node-error.js";
import type { Plan } from "../../src/graph/plan.js";
import { decodeChunk, encodeChunk } from "../../src/store/journal/codec.js";
import { type Inline, inline } from "../../src/store/journal/packed.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import type { Fate } from "./model.js";
import { type NodeSketch, outputFor, type Sketch } from "./random-graph.js";

export type Pace = "run" | "step all" | "step one";

const MAX_RECORDS = 2000;

/** Plays a sketch on the engine. The seed decides what ends when, and how time passes. */
export class Simulation {
  readonly state: ExecutionState;
  readonly records: JournalRecord[] = [];
  private inFlight: Task[] = [];
  private clock = 1_800_000_000_000;

  constructor(
    readonly sketch: Sketch,
    readonly plan: Plan,
    private readonly pace: Pace,
    private seed: number,
  ) {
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
      finished.map(({ node, skipReason, status, output }) => [
        this.plan.nodes[node].id,
        { fate: skipReason ?? status, output },
      ]),
    );
  }

  sketchOf(node: number): NodeSketch {
    return this.sketch.nodes.find(({ id }) => id === this.plan.nodes[node].id) as NodeSketch;
  }

  private advance(): void {
    const { state, inFlight } = this;
    this.clock = Math.round(this.clock * 1000 + this.pick(1500)) / 1000;
    const work = nextWork(state, DEFAULT_LIMITS, this.clock);
    const held = state.agenda.held.all();
    const dueAt = nextDueTime(state);

    if (inFlight.length > 0 && (work === undefined || this.pick(4) === 0)) {
      this.write(this.outcomeOf(inFlight.splice(this.pick(inFlight.length), 1)[0]));
    } else if (work instanceof Task) this.attempt(work);
    else if (work) this.write(work);
    else if (held.length > 0 && (dueAt === Infinity || this.pick(2) === 0)) {
      const only = this.pace === "step one" ? addressOf(held[this.pick(held.length)]) : undefined;
      this.write({ kind: "stepped", at: this.clock, only });
    } else if (dueAt < Infinity) this.clock = dueAt;
    else throw new Error("The execution is stuck.");
  }

  private attempt(task: Task): void {
    const place = { at: this.clock, ...addressOf(task) };
    this.write(
      task.run === 0 ? { kind: "began", ...place, input: {} } : { kind: "attempted", ...place, run: task.run },
    );
    this.inFlight.push(task);
  }

  private outcomeOf(task: Task): JournalRecord {
    const { state, clock: at } = this;
    const { id, kind, failures, takes, delayMs } = this.sketchOf(task.node.index);
    const conclusion = new Conclusion(state, task, DEFAULT_LIMITS, at, undefined);
    const failed = this.records.filter((record) => record.kind === "backedOff" && record.run === task.run).length;
    if (failed < failures) return conclusion.ofFailure(new NodeError("test.failed", id, { retryable: true }));

    const output = outputFor(id, new TaskView(state, task, new Map(), at, state.variables).inputs());
    const result = { output, ports: kind === "branch" ? takes : undefined, assigned: undefined };
    if (kind !== "sleep") return conclusion.ofResult(result);
    const until = Math.ceil(at + delayMs);
    return { kind: "slept", at, ...addressOf(task), run: task.run, until, logs: undefined, ...result };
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
