import TinyQueue from "tinyqueue";
import { Conclusion, finishedRecord } from "../../engine/conclusion.js";
import type { Outcome } from "../../engine/past.js";
import type { JournalRecord } from "../../engine/records.js";
import { RoundKeeper } from "../../engine/rounds.js";
import { nextWork } from "../../engine/scheduler.js";
import { type Round, Signal, type Task } from "../../engine/scope.js";
import { recordOfStandIn } from "../../engine/stand-in.js";
import { ExecutionState } from "../../engine/state.js";
import { NodeError } from "../../errors/node-error.js";
import type { Plan } from "../../graph/plan.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { Attempt } from "../run/attempt.js";
import type { Surroundings } from "../run/surroundings.js";
import type { RecordedRun, RecordedTest } from "./format.js";
import { Judge, type Verdict } from "./judge.js";
import { offlineSurroundings } from "./offline.js";
import { isAnswerable, type Request, requestOf } from "./request.js";
import { requestMismatch, Script } from "./script.js";

/** The order of what the recording doesn't know. */
const AT_ONCE = -1;

/** These keep a config from being filled in for reasons that lie with the server, and not with the workflow. */
const SERVERS_REFUSALS = ["secret.missing", "limit.exceeded"];

interface Cue {
  order: number;
  /** Keeps those of one order in the order of their coming. */
  arrival: number;
  act(): void | Promise<void>;
}

type Answer = Pick<RecordedRun, "status" | "output" | "ports" | "assigned" | "breaks" | "error">;

function outcomeOf({ status, output = null, ports, assigned, breaks, error }: Answer): Outcome {
  return { status, output, ports, assigned, breaks, error, details: error?.details, logs: undefined };
}

/**
 * Drives a test. Where the `Runner` goes by the clock and by what answers first, this lets every node and round begin
 * and end in the recorded order, so that each race comes out as it did, and no timer is needed.
 */
class Playback {
  private readonly state: ExecutionState;
  private readonly limits: Limits;
  private readonly script: Script;
  private readonly judge: Judge;
  private readonly cues = new TinyQueue<Cue>([], (a, b) => a.order - b.order || a.arrival - b.arrival);
  private readonly attempts = new Set<Attempt>();
  private arrivals = 0;

  constructor(
    private readonly test: RecordedTest,
    private readonly surroundings: Surroundings,
  ) {
    this.state = surroundings.state;
    this.limits = surroundings.services.limits;
    this.script = new Script(this.state, test);
    this.judge = new Judge(test, this.state.plan);
    this.state.past = this.script;
  }

  async play(): Promise<Verdict> {
    const { state, script, judge } = this;
    const { input, trigger, variables: assigned } = this.test;
    state.apply({ kind: "started", at: script.now, input, trigger, assigned });
    try {
      while (!state.ended && !judge.difference) {
        this.cueWhatIsDue();
        // With no task left in its queues, the scheduler only skips nodes and ends the run.
        const record = nextWork(state, this.limits, script.now) as JournalRecord | undefined;
        const acting = record ? this.apply(record) : (this.cues.pop() as Cue).act();
        if (acting) await acting;
      }
    } finally {
      for (const attempt of this.attempts) attempt.cancel();
    }
    if (state.ended) judge.seeEnd(state.ended);
    return judge.verdict();
  }

  private cue(order: number | undefined, act: Cue["act"]): void {
    this.cues.push({ order: order ?? AT_ONCE, arrival: this.arrivals++, act });
  }

  /** Takes what could go on now out of the scheduler's queues, to wait for its turn. An open task is in none. */
  private cueWhatIsDue(): void {
    const { state, script, limits } = this;
    const { agenda } = state;
    const keeperOf = (task: Task): RoundKeeper => new RoundKeeper(state, task, limits, script.now);
    for (const task of agenda.ready.all()) {
      const run = script.pair(task);
      agenda.move(task, "open");
      this.cue(run?.order[0], () => this.begin(task, run));
    }
    for (const scope of agenda.settled.all()) {
      const { loop, index } = scope.round as Round;
      scope.phase = "open";
      this.cue(script.runOf(loop.task)?.roundEnds?.[index], () => this.apply(keeperOf(loop.task).endRound(scope)));
    }
    for (const task of agenda.closing.all()) {
      agenda.move(task, "open");
      this.cue(script.runOf(task)?.order[1], () => this.apply(keeperOf(task).close()));
    }
  }

  private apply(record: JournalRecord): undefined {
    if (record.kind === "finished") {
      const task = this.state.taskAt(record);
      this.judge.seeResult(task, record, this.script.runOf(task));
    }
    this.state.apply(record);
  }

  private begin(task: Task, recorded: RecordedRun | undefined): void {
    const run = recorded?.status === "SKIPPED" ? undefined : recorded;
    if (run === undefined && task.scope.halted) {
      task.cause = Signal.ended;
      this.apply(finishedRecord(task, "SKIPPED", this.script.now));
    } else if (run?.pinned) this.answer(task, null, run);
    else if (!isAnswerable(task.node)) this.attempt(task);
    else {
      const request = requestOf(this.state, task);
      const refusal = run?.input === null ? run.error?.code : undefined;
      if (run && refusal && SERVERS_REFUSALS.includes(refusal)) this.answer(task, null, run);
      else if (task.node.sideEffects) this.call(task, request, run);
      else if (
        request instanceof NodeError ||
        !run ||
        run.status === "STOPPED" ||
        requestMismatch(task, run, request)
      ) {
        this.attempt(task);
      } else this.answer(task, request.input, run);
    }
  }

  /** A side effect never runs: it is answered, or it is the difference. */
  private call(task: Task, request: Request | NodeError, run: RecordedRun | undefined): void {
    if (request instanceof NodeError) {
      this.answer(task, null, { status: "FAILED", error: { code: request.code, message: request.message } });
    } else if (!run?.call) {
      this.judge.fail("EXTRA_CALL", task, { path: ["input"], left: undefined, right: request.input });
    } else {
      const mismatch = requestMismatch(task, run, request);
      this.judge.seeCall(run);
      if (mismatch) this.judge.fail("CHANGED_REQUEST", task, mismatch);
      else this.answer(task, request.input, run);
    }
  }

  private answer(task: Task, input: Json, answer: Answer): void {
    const { state, script, limits } = this;
    state.apply({ kind: "began", at: script.now, node: task.node.index, iteration: task.scope.iteration, input });
    this.cue(script.runOf(task)?.order[1], () => {
      if (answer.status === "STOPPED" && !task.scope.halted) this.unanswered(task);
      else {
        const outcome = outcomeOf(answer);
        this.apply(recordOfStandIn(state, task, { origin: "REUSED", outcome }, limits, script.now));
      }
    });
  }

  private unanswered(task: Task): void {
    this.judge.fail("UNANSWERED", task, { path: ["input"], left: undefined, right: task.input });
  }

  /** Really runs a node that has no side effects. */
  private attempt(task: Task): void {
    const attempt = new Attempt(this.surroundings, task, this.script.now);
    this.state.apply(attempt.opening);
    let record: JournalRecord | undefined;
    const later = new Promise<() => JournalRecord>((resolve) => {
      record = attempt.run(resolve);
      if (record) resolve(() => record as JournalRecord);
    });
    if (record?.kind === "finished" || record?.kind === "entered") {
      this.apply(record);
      return;
    }
    this.attempts.add(attempt);
    this.cue(this.script.runOf(task)?.order[1], async () => {
      this.conclude(task, (await later)());
      this.attempts.delete(attempt);
    });
  }

  /** Every timer is due at once. */
  private conclude(task: Task, record: JournalRecord): void {
    const { state, limits, script } = this;
    const waits = record.kind !== "finished" && record.kind !== "entered";
    if (waits && task.scope.halted) this.apply(finishedRecord(task, "STOPPED", script.now));
    else if (record.kind === "asked" || record.kind === "awaited") this.unanswered(task);
    else if (record.kind === "slept") {
      this.conclude(task, new Conclusion(state, task, limits, script.now, record.logs).ofResult(record));
    } else {
      this.apply(record);
      if (record.kind === "backedOff") this.attempt(task);
    }
  }
}

/** Runs a recording against a workflow, in memory: with no side effect, timer, database or network. */
export async function playBack(test: RecordedTest, plan: Plan, limits: Limits): Promise<Verdict> {
  // The recorded order already holds what the limit on concurrency did, and a test's own duration means nothing.
  const document = { ...plan.document, settings: { maxConcurrency: Infinity } };
  // A debug session would wait for steps. `$execution` still gives the recorded mode.
  const state = new ExecutionState({ ...plan, document }, { ...test.execution, mode: "MANUAL" });
  return new Playback(test, await offlineSurroundings(state, test, limits)).play();
}
