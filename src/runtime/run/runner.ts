import type { Awaited, JournalRecord } from "../../engine/records.js";
import { resumedRecord } from "../../engine/resume.js";
import { nextDueTime, nextWork } from "../../engine/scheduler.js";
import { Task } from "../../engine/scope.js";
import { standInFor } from "../../engine/stand-in.js";
import type { ExecutionState } from "../../engine/state.js";
import type { ChildOutcome, Wait } from "../../graph/wait.js";
import type { Json } from "../../values/json.js";
import { now, setTimerFor } from "../clock.js";
import type { JournalWriter } from "../commit/journal-writer.js";
import { AttemptAbort } from "./abort.js";
import { Attempt } from "./attempt.js";
import { Outlets } from "./outlets.js";
import { StandIns } from "./stand-ins.js";
import { type Surroundings, untilAvailable } from "./surroundings.js";
import { giveTurnBack } from "./turn.js";

/** How long one execution keeps the event loop before others get a turn. */
const SLICE_MS = 5;

/** Drives one execution: does what the scheduler says next, until there is nothing to do but wait. */
export class Runner {
  readonly state: ExecutionState;
  isClosed = false;
  private closingAbort: AttemptAbort | undefined;
  /** The last wait that ended with what it waited for. */
  private delivered: Wait | undefined;
  private readonly attempts = new Set<Attempt>();
  /** The tasks that don't know yet whether what they wait for came early. */
  private looking: Set<Task> | undefined;
  private readonly outlets: Outlets;
  private standIns: StandIns | undefined;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  /** It will be driven on by itself, after a turn of the event loop or a commit. */
  private isYielding = false;
  /** Set once it is to start nothing more; called when its last attempt has ended. */
  private onDrained: (() => void) | undefined;
  private drained: Promise<void> | undefined;

  constructor(
    private readonly surroundings: Surroundings,
    readonly journal: JournalWriter,
  ) {
    this.state = surroundings.state;
    this.outlets = new Outlets(this.state, journal);
  }

  /** Writes a record. Call `drive` afterwards. */
  write(record: JournalRecord): void {
    if (record.kind === "aborted") this.cancelAttempts();
    const task = record.kind === "finished" || record.kind === "backedOff" ? this.state.taskAt(record) : undefined;
    const ended = task?.wait;
    this.outlets.precede(record, task);
    this.journal.write(record);
    if (task && ended) this.endWait(task.run, ended);
    if (task?.turn && task.phase === "done") this.journal.afterCommit(() => giveTurnBack(this.surroundings, task));
    if (record.kind === "asked" || record.kind === "awaited") this.beginWait(record);
  }

  /** Ends a node run's wait with what it waited for, if it still waits for that. Call `drive` afterwards. */
  deliver(run: number, isAwaited: (wait: Wait) => boolean, payload: Json): void {
    const task = this.state.agenda.outside.get(run);
    if (task?.wait === undefined || !isAwaited(task.wait)) return;
    this.delivered = task.wait;
    const outcome = task.wait.kind === "child" ? (payload as ChildOutcome) : undefined;
    const shown = outcome ? { ...outcome, output: this.mask(outcome.output) } : this.mask(payload);
    this.write(resumedRecord(this.state, task, shown, this.surroundings.services.limits, now()));
  }

  /** What comes from outside may echo a secret that a call sent there. */
  mask(value: Json): Json {
    const { masker } = this.surroundings;
    return masker ? masker.value(value) : value;
  }

  /**
   * Looks whether what a node waits for has come already. Both sides write first and look afterwards, so one of them
   * sees the other. The execution stays owned until the look is over, so that a crash repeats it.
   */
  lookFor(task: Task): void {
    const { run, wait } = task;
    const { tenant, services } = this.surroundings;
    if (wait === undefined || !services.outside.mayHaveCome(wait)) return;
    const release = this.journal.hold();
    this.looking ??= new Set();
    if (!services.outside.lookUpWaits) this.looking.add(task);
    this.journal.afterCommit(() =>
      untilAvailable(this.closing, () => services.outside.lookUp(tenant, wait)).then(
        (arrival) =>
          this.guarded(() => {
            if (arrival) this.deliver(run, (current) => current === wait, arrival.payload);
            this.looking?.delete(task);
            release();
            this.drive();
          }),
        (error: unknown) => this.guarded(() => this.journal.refused(error)),
      ),
    );
  }

  /** Cuts off all that is in flight, unless that has happened already. Call `drive` afterwards. */
  stop(): void {
    if (!this.state.aborted && !this.state.ended) this.write({ kind: "aborted", at: now(), error: undefined });
  }

  drive(): void {
    // Unless it was stopped, an execution whose node types are gone waits for a process that has them.
    if (!this.isYielding && (this.state.plan.runnable || this.state.aborted)) this.guarded(this.work);
  }

  /** Starts nothing more, and hands the execution over. Resolves once the attempts in flight have ended. */
  drain(): Promise<void> {
    this.journal.handOver();
    this.drained ??= new Promise((resolve) => {
      this.onDrained = resolve;
      if (this.attempts.size === 0) resolve();
    });
    return this.drained;
  }

  /** Lets go of the execution. Attempts in flight are aborted and leave no record, as after a crash. */
  close(): void {
    this.isClosed = true;
    this.closingAbort?.abort(new Error("The execution was let go."));
    clearTimeout(this.timer);
    this.cancelAttempts();
    this.outlets.close();
  }

  /** A fault of our own ends this execution's turn here, and not the process. */
  private guarded(action: () => void): void {
    if (this.isClosed) return;
    try {
      action.call(this);
    } catch (error) {
      this.journal.refused(error);
    }
  }

  private get closing(): AttemptAbort {
    this.closingAbort ??= new AttemptAbort();
    return this.closingAbort;
  }

  private beginWait(record: Awaited): void {
    const task = this.state.taskAt(record);
    const wait = record.wait as Wait;
    const { at: since, iteration, until: expiresAt } = record;
    this.journal.noteWait(task.run, { wait, nodeId: task.node.id, iteration, since, expiresAt });
    this.lookFor(task);
  }

  private endWait(run: number, wait: Wait): void {
    const { tenant, services } = this.surroundings;
    this.journal.noteWait(run, undefined);
    if (wait !== this.delivered) this.journal.afterCommit(() => services.outside.abandon(tenant, wait));
  }

  private work(): void {
    const { state, journal } = this;
    const { limits } = this.surroundings.services;
    const sliceEnd = now() + SLICE_MS;
    for (let at = now(); at < sliceEnd && !journal.isBehind; at = now()) {
      if (this.looking?.size && this.wouldExpireUnseen(at)) return;
      const work = this.standIns?.nextAtOnce(at) ?? nextWork(state, limits, at) ?? this.standIns?.nextInOrder(at);
      if (work === undefined) {
        this.setTimer();
        return;
      }
      if (work instanceof Promise) {
        work.then(this.yield(), (error: unknown) => this.guarded(() => journal.refused(error)));
        return;
      }
      if (!(work instanceof Task)) this.write(work);
      else if (this.onDrained) return;
      else this.begin(work, at);
    }
    if (journal.isBehind) journal.afterCommit(this.yield());
    else setImmediate(this.yield());
  }

  /** It does nothing more until the function that this gives is called. */
  private yield(): () => void {
    this.isYielding = true;
    // Or an instance that runs no nodes would hand over a stop that it has half recorded.
    const release = this.onDrained && this.journal.hold();
    return () => {
      this.isYielding = false;
      if (!this.isClosed) release?.();
      this.drive();
    };
  }

  /** What came in time must not lose to a timer because the look for it is slow. The end of the look drives on. */
  private wouldExpireUnseen(at: number): boolean {
    const sleeper = this.state.agenda.nextToWake();
    return sleeper !== undefined && (sleeper.wakeAt as number) <= at && this.looking?.has(sleeper) === true;
  }

  private begin(task: Task, at: number): void {
    const standIn = standInFor(this.state, task);
    const attempt = new Attempt(this.surroundings, task, at, this.outlets);
    this.write(attempt.opening);
    if (standIn) {
      this.standIns ??= new StandIns(this.state, this.surroundings.services.limits);
      this.standIns.add(task, standIn);
      return;
    }
    if (!attempt.hasSideEffects) {
      if (!this.run(attempt)) this.attempts.add(attempt);
      return;
    }
    this.attempts.add(attempt);
    this.journal.afterCommit(() =>
      this.guarded(() => {
        if (this.attempts.has(attempt) && this.run(attempt)) this.ended(attempt);
      }),
    );
  }

  /** Whether the attempt ended at once. */
  private run(attempt: Attempt): boolean {
    const closing = attempt.run((conclude) =>
      this.guarded(() => {
        this.write(conclude());
        this.ended(attempt);
      }),
    );
    if (closing) this.write(closing);
    return closing !== undefined;
  }

  private ended(attempt: Attempt): void {
    this.attempts.delete(attempt);
    this.drive();
    if (this.attempts.size === 0) this.onDrained?.();
  }

  private cancelAttempts(): void {
    for (const attempt of this.attempts) attempt.cancel();
    this.attempts.clear();
    this.onDrained?.();
  }

  private setTimer(): void {
    const dueAt = nextDueTime(this.state);
    if (dueAt === this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = dueAt;
    if (dueAt === Infinity) return;
    this.timer = setTimerFor(dueAt, () => {
      this.timerAt = Infinity;
      this.drive();
    });
  }
}
