import { setImmediate as nextTurn } from "node:timers/promises";
import { type Doubt, either } from "../../engine/forecast/doubt.js";
import { Doubts } from "../../engine/forecast/doubts.js";
import { Prospects } from "../../engine/forecast/prospects.js";
import { type NodeForecast, type Prospect, Tally } from "../../engine/forecast/tally.js";
import type { Entered, JournalRecord } from "../../engine/records.js";
import type { Recordings } from "../../engine/reuse/recordings.js";
import { mayDiffer } from "../../engine/reuse/rule.js";
import { nextWork } from "../../engine/scheduler.js";
import { addressOf, Task } from "../../engine/scope.js";
import { standInFor } from "../../engine/stand-in.js";
import type { ExecutionState } from "../../engine/state.js";
import { isLoop } from "../../graph/compile-bodies.js";
import type { PlanNode } from "../../graph/plan.js";
import { now } from "../clock.js";
import { Attempt } from "../run/attempt.js";
import { StandIns } from "../run/stand-ins.js";
import type { Recall } from "./pasts.js";
import type { SealedSurroundings } from "./sealed-surroundings.js";

/** How long a forecast keeps the event loop before others get a turn. */
const SLICE_MS = 5;

/** Past either, the rest is not examined. */
export interface Budget {
  nodeRuns: number;
  ms: number;
}

export interface DryRunOptions {
  recall: Recall | undefined;
  recordings: Recordings | undefined;
  budget: Budget;
  isCustom(node: PlanNode): boolean;
}

/** Drives a state as a `Runner` would, but stores nothing, and runs only the nodes that always give the same. */
export class DryRun {
  private readonly state: ExecutionState;
  private readonly standIns: StandIns;
  private readonly doubts: Doubts;
  private readonly prospects: Prospects;
  private readonly tally: Tally;
  /** Its clock stands still, so the workflow's timeout never falls due. */
  private readonly at = now();
  private readonly deadline: number;
  /** A round without nodes counts too. */
  private stepsLeft: number;

  constructor(
    private readonly surroundings: SealedSurroundings,
    { recall, recordings, budget, isCustom }: DryRunOptions,
  ) {
    const { state, services } = surroundings;
    const rule = recall?.(state);
    state.past = rule;
    this.state = state;
    this.standIns = new StandIns(state, services.limits);
    this.doubts = new Doubts(state, isCustom);
    this.prospects = new Prospects(state, rule, recordings);
    this.tally = new Tally(state.plan);
    this.deadline = this.at + budget.ms;
    this.stepsLeft = budget.nodeRuns;
  }

  /** The state must have been started. It has ended afterwards, unless the budget ran out. */
  async run(): Promise<NodeForecast[]> {
    const { state, standIns, at } = this;
    const { limits } = this.surroundings.services;
    for (let sliceEnd = now() + SLICE_MS; this.stepsLeft >= 0; ) {
      const work = standIns.nextAtOnce(at) ?? nextWork(state, limits, at) ?? standIns.nextInOrder(at);
      if (work === undefined) break;
      const waiting = work instanceof Promise ? work : work instanceof Task ? this.begin(work) : this.apply(work);
      if (waiting) await waiting;
      if (now() < sliceEnd) continue;
      if (now() >= this.deadline) break;
      await nextTurn();
      sliceEnd = now() + SLICE_MS;
    }
    this.prospects.noteTheRest(this.tally);
    return this.tally.result();
  }

  private apply(record: JournalRecord): undefined {
    const { state, doubts } = this;
    if (record.kind === "roundEnded") {
      if (state.plan.nodes[record.node]?.body?.nodes.length === 0) this.stepsLeft--;
      state.apply(doubts.roundEnded(record));
    } else if (record.kind === "finished" && record.status === "SKIPPED") {
      this.skip(state.taskAt(record));
      state.apply(record);
    } else if (record.kind === "finished" && record.status !== "STOPPED") {
      state.apply(doubts.known(state.taskAt(record), record));
    } else if (record.kind === "backedOff" || record.kind === "slept" || "wait" in record) {
      const task = state.taskAt(record);
      this.giveUp(task, [task.node]);
    } else state.apply(record);
  }

  private skip(task: Task): void {
    const { node, scope } = task;
    this.doubts.arrive(task);
    this.note(task, { outcome: this.state.route?.leavesOut(node, scope) ? "OUTSIDE" : "SKIPPED" });
  }

  private note(task: Task, prospect: Prospect): void {
    const { node, scope } = task;
    this.stepsLeft--;
    if (this.doubts.ofBlindness(scope)) this.tally.note(node, prospect, true);
    else this.tally.count(node, scope.iteration, prospect, () => this.prospects.changedInputsOf(task));
  }

  private begin(task: Task): Promise<void> | undefined {
    const { state, doubts, prospects } = this;
    const { node, scope } = task;
    const reach = doubts.arrive(task);
    const blindness = doubts.ofBlindness(scope);
    const reads = blindness ?? doubts.ofReads(task);
    const isFixed = state.directions.pins?.[node.index] || state.route?.isOutside(node, scope);
    const standIn = isFixed || reads === undefined ? standInFor(state, task) : undefined;
    if (standIn) {
      this.note(task, { outcome: standIn.origin, waitsOn: reach });
      this.open(task);
      this.standIns.add(task, standIn);
      return undefined;
    }

    const prospect = blindness ? prospects.ofAnyRound(node, blindness) : prospects.ofTask(task, reach, reads);
    this.note(task, prospect);
    if (node.body) return this.enter(task, reads);
    const isOpaque = mayDiffer(node) || node.config.readsSecrets;
    if (!isOpaque && reads === undefined) return this.evaluate(task);
    this.open(task);
    this.giveUp(task, isOpaque && prospect.outcome !== "MAY_RUN" ? [node] : reads);
    return undefined;
  }

  private enter(task: Task, reads: Doubt): Promise<void> | undefined {
    const { doubts } = this;
    const doubt = either(reads, either(doubts.ofContainer(task, "began"), doubts.ofContainer(task, "entered")));
    if (doubt === undefined) return this.evaluate(task);
    this.open(task);
    if (isLoop(task.node) || !doubts.ofBlindness(task.scope)) doubts.blindFromStart(task, doubt);
    this.state.apply(enteredBlindly(task, this.at));
    return undefined;
  }

  private open(task: Task): void {
    this.state.apply({ kind: "began", at: this.at, ...addressOf(task), input: null });
  }

  private giveUp(task: Task, doubt: Doubt): void {
    this.state.apply(this.doubts.unknown(task, doubt, this.at));
  }

  private evaluate(task: Task): Promise<void> | undefined {
    const { surroundings } = this;
    const refusals = surroundings.refusals;
    const conclude = (closing: JournalRecord | undefined): void => {
      if (closing && surroundings.refusals === refusals) this.apply(closing);
      else this.giveUp(task, [task.node]);
    };
    const attempt = new Attempt(surroundings, task, this.at);
    this.state.apply(attempt.opening);
    let onLater: (make: (() => JournalRecord) | undefined) => void;
    const closing = attempt.run((make) => onLater(make));
    if (closing) return void conclude(closing);

    this.doubts.noteDelay(task);
    const timer = setTimeout(() => onLater(undefined), Math.max(0, this.deadline - now()));
    return new Promise<Parameters<typeof onLater>[0]>((resolve) => {
      onLater = resolve;
    }).then((make) => {
      clearTimeout(timer);
      attempt.cancel();
      conclude(make?.());
    });
  }
}

/** Opens one round, for a container whose config is unknown. */
function enteredBlindly(task: Task, at: number): Entered {
  return {
    kind: "entered",
    at,
    ...addressOf(task),
    run: task.run,
    items: [null],
    state: null,
    concurrency: 1,
    maxRounds: 1,
    onRoundError: "fail",
    keepsResults: false,
    more: true,
  };
}
