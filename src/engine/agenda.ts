import TinyQueue from "tinyqueue";
import type { Phase, Task } from "./scope.js";
import { TaskQueue } from "./task-queue.js";

interface Timer {
  at: number;
  task: Task;
}

/** Keeps every unfinished task of an execution in the queue of its phase, and hands out the concurrency slots. */
export class Agenda {
  readonly held = new TaskQueue("held");
  readonly ready = new TaskQueue("ready");
  readonly skipping = new TaskQueue("skipping");
  readonly stopping = new TaskQueue("stopping");
  running = 0;
  waiting = 0;
  private readonly queued = new TaskQueue("queued");
  private timers: TinyQueue<Timer> | undefined;

  constructor(private freeSlots: number) {}

  /** Whether anything runs, or can without a timer or a step. */
  get isBusy(): boolean {
    return this.running > 0 || (this.ready.first() ?? this.skipping.first() ?? this.stopping.first()) !== undefined;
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
    else if (task.phase === "waiting") this.waiting--;
    task.phase = phase;

    if (phase === "running") this.running++;
    else if (phase === "waiting") this.setTimer(task);
    else if (phase !== "done") this.queueOf(phase).push(task);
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

  private queueOf(phase: "ready" | "skipping" | "queued" | "held" | "stopping"): TaskQueue {
    return phase === "ready" ? this.ready : this[phase];
  }

  private setTimer(task: Task): void {
    this.waiting++;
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
