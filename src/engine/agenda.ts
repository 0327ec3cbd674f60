import TinyQueue from "tinyqueue";
import { PhaseQueue } from "./phase-queue.js";
import type { Phase, Scope, Task } from "./scope.js";

interface Timer {
  at: number;
  task: Task;
}

/** Keeps every unfinished task of an execution in the queue of its phase, and hands out the concurrency slots. */
export class Agenda {
  readonly held = new PhaseQueue<Task>("held");
  readonly queued = new PhaseQueue<Task>("queued");
  readonly ready = new PhaseQueue<Task>("ready");
  readonly skipping = new PhaseQueue<Task>("skipping");
  readonly stopping = new PhaseQueue<Task>("stopping");
  readonly closing = new PhaseQueue<Task>("closing");
  /** Rounds whose result is yet to be recorded. */
  readonly settled = new PhaseQueue<Scope>("settled");
  /** The tasks that wait for something outside, by their `run`. */
  readonly outside = new Map<number, Task>();
  /** How many of those wait for a person. */
  questions = 0;
  running = 0;
  waiting = 0;
  private timers: TinyQueue<Timer> | undefined;

  constructor(private freeSlots: number) {}

  /** Whether anything runs, or can without a timer or a step. */
  get isBusy(): boolean {
    if (this.running > 0 || this.ready.first() || this.skipping.first()) return true;
    return (this.stopping.first() ?? this.settled.first() ?? this.closing.first()) !== undefined;
  }

  /** Makes a task ready, or queues it for a slot. */
  admit(task: Task): void {
    if (task.node.sideEffects && !task.holdsSlot) {
      if (this.freeSlots === 0) {
        this.move(task, "queued");
        return;
      }
      this.freeSlots--;
      task.holdsSlot = true;
    }
    this.move(task, "ready");
  }

  move(task: Task, phase: Phase): void {
    if (task.phase === "running") this.running--;
    else if (task.phase === "waiting") this.endWait(task);
    task.phase = phase;

    if (phase === "running") this.running++;
    else if (phase === "waiting") this.beginWait(task);
    else if (phase !== "done" && phase !== "open") this.queueOf(phase).push(task);
    if (task.holdsSlot && phase !== "ready" && phase !== "running") this.releaseSlot(task);
  }

  /** The waiting task that is due first. */
  nextToWake(): Task | undefined {
    for (let timer = this.timers?.peek(); timer !== undefined; timer = this.timers?.peek()) {
      if (timer.task.phase === "waiting" && timer.task.wakeAt === timer.at) return timer.task;
      this.timers?.pop();
    }
    return undefined;
  }

  private queueOf(phase: "ready" | "skipping" | "queued" | "held" | "stopping" | "closing"): PhaseQueue<Task> {
    return phase === "ready" ? this.ready : this[phase];
  }

  private endWait(task: Task): void {
    this.waiting--;
    if (task.wait) this.outside.delete(task.run);
    if (task.wait?.kind === "question") this.questions--;
  }

  private beginWait(task: Task): void {
    this.waiting++;
    if (task.wait) this.outside.set(task.run, task);
    if (task.wait?.kind === "question") this.questions++;
    if (task.wakeAt === undefined) return;
    this.nextToWake();
    this.timers ??= new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.task.run - b.task.run);
    this.timers.push({ at: task.wakeAt, task });
  }

  private releaseSlot(task: Task): void {
    task.holdsSlot = false;
    this.freeSlots++;
    const next = this.queued.first();
    if (next !== undefined) this.admit(next);
  }
}
