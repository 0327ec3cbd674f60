import type { JournalRecord } from "../../engine/records.js";
import { ReuseRule } from "../../engine/reuse/rule.js";
import type { ExecutionState } from "../../engine/state.js";
import * as stepping from "../../engine/stepping.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { now } from "../clock.js";
import { type Pause, pauseOf } from "../debug/pauses.js";
import type { Runner } from "../run/runner.js";
import { KeptJournal } from "./kept-journal.js";
import { type LocalRuns, type LocalWorkflow, type StartOptions, startedRecord } from "./local-runs.js";

export interface LocalSessionOptions {
  runs: LocalRuns;
  workflow: LocalWorkflow;
  limits: Limits;
}

/** Someone who waits for the session to come to rest. */
interface Waiter {
  /** Whether the rest may be one in which a timer, a question or a child is still waited for. */
  takesAnyRest: boolean;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * A debug session in memory. Its moves come one at a time, and each resolves once it has paused or ended.
 * One that is refused changes nothing.
 */
export class LocalSession {
  /** That of its present execution. A step back goes on in another. */
  journal: KeptJournal;
  private runner: Runner;
  private waiter: Waiter | undefined;
  private fault: { error: unknown } | undefined;

  constructor(private readonly options: LocalSessionOptions) {
    this.journal = new KeptJournal(options.runs.newState(options.workflow.plan, "DEBUG"));
    this.runner = this.open(this.journal);
  }

  get state(): ExecutionState {
    return this.journal.state;
  }

  /** Undefined unless a step could be taken. */
  get pause(): Pause | undefined {
    const { last, plan } = this.state;
    return last?.kind === "paused" && last.next.length > 0 ? pauseOf(last, plan) : undefined;
  }

  /** Pauses before the first node. The input is the caller's to check. */
  start(input: Json, options: Pick<StartOptions, "directions"> = {}): Promise<void> {
    return this.move([startedRecord(input, options)]);
  }

  /** Where no node is next yet, it waits on for the last step. */
  async step(request: stepping.Step = {}): Promise<void> {
    this.assertGoesOn();
    const waitsOn = this.pause === undefined && request.nodeId === undefined;
    await this.move(waitsOn ? [] : stepping.step(this.state, now(), request));
  }

  async continue(named: readonly stepping.NamedBreakpoint[]): Promise<void> {
    this.assertGoesOn();
    await this.move(stepping.continueTo(this.state, now(), stepping.checkBreakpoints(this.state.plan, named)));
  }

  async setVariable(name: string, value: Json): Promise<void> {
    this.assertGoesOn();
    await this.move(stepping.setVariable(this.state, now(), name, value, this.options.limits), true);
  }

  /** Holds the next nodes, and lets the move under way resolve as soon as no call is in flight. */
  interrupt(): void {
    if (this.waiter === undefined || this.state.ended) return;
    this.waiter.takesAnyRest = true;
    this.write(stepping.pause(this.state, now()));
  }

  /** Undoes the last step or continue, also one that led to the end. */
  async stepBack(): Promise<void> {
    await this.move(this.state.ended ? [] : stepping.leaveForFork(this.state, now()));
    const { state: original, records } = this.journal;
    const keptUpTo = original.session?.lastStep?.position;
    if (keptUpTo === undefined) throw stepping.nothingToUndo();
    const { id } = original.identity;
    const recordings = this.journal.recordings().withoutAnswersAfter(id, keptUpTo);

    const state = this.options.runs.newState(original.plan, "DEBUG");
    const kept = records.slice(0, keptUpTo);
    for (const record of kept) state.apply(record);
    state.past = new ReuseRule(state, "STEP_BACK", recordings);
    this.runner.close();
    this.journal = new KeptJournal(state, recordings, kept);
    this.runner = this.open(this.journal);
    const basis = { kind: "STEP_BACK", id, position: original.position, keptUpTo } as const;
    await this.move([{ kind: "forked", at: now(), basis }], true);
  }

  /** Cuts off all that is in flight. A move under way resolves with the end. */
  abort(): void {
    this.runner.stop();
    this.write([]);
  }

  /** Resolves once it has ended. */
  stop(): Promise<void> {
    this.abort();
    return this.move([]);
  }

  private assertGoesOn(): void {
    const { ended } = this.state;
    if (ended) throw new StepgraphError("CONFLICT", `The session has ended as ${ended.status}. Step back, or quit.`);
  }

  private open(journal: KeptJournal): Runner {
    const { runs, workflow } = this.options;
    return runs.open(journal.state, workflow.secrets, {
      onCommitted: (records) => {
        journal.add(records);
        this.settle();
      },
      onRefused: (error) => {
        this.fault = { error };
        this.settle();
      },
    });
  }

  private move(records: JournalRecord[], takesAnyRest = false): Promise<void> {
    return new Promise((resolve, reject) => {
      this.waiter = { takesAnyRest, resolve, reject };
      this.write(records);
    });
  }

  private write(records: JournalRecord[]): void {
    for (const record of records) this.runner.write(record);
    this.runner.drive();
    this.settle();
  }

  private settle(): void {
    const { waiter, fault, state } = this;
    if (waiter === undefined) return;
    const isAtRest = state.status === "WAITING" ? waiter.takesAnyRest : state.status !== "RUNNING";
    if (fault) waiter.reject(fault.error);
    else if (isAtRest && this.journal.records.length === state.position) waiter.resolve();
    else return;
    this.waiter = undefined;
  }
}
