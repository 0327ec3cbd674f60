import { now } from "../clock.js";

/** A place that becomes free on a full worker is kept for the queue for this long. */
const KEPT_MS = 25;

/** Counts the executions that a worker runs. */
export class Capacity {
  used = 0;
  /** Until then a new execution would overtake those that have waited. */
  private queueFirstUntil = 0;
  private onRoom: (() => void) | undefined;

  constructor(public size: number) {}

  get room(): number {
    return Math.max(this.size - this.used, 0);
  }

  get admitsNewcomers(): boolean {
    return this.used < this.size && (this.queueFirstUntil === 0 || this.queueFirstUntil < now());
  }

  /** For an execution that has not come through the queue. */
  takeForNewcomer(): boolean {
    return this.admitsNewcomers && this.take();
  }

  take(evenIfFull = false): boolean {
    if (this.size === 0 || (this.used >= this.size && !evenIfFull)) return false;
    if (++this.used >= this.size) this.queueFirstUntil = Infinity;
    return true;
  }

  release(): void {
    this.used--;
    this.onRoom?.();
  }

  /** Notes that the worker has room, and now asks the queue for work. */
  noteAsking(): void {
    if (this.queueFirstUntil === Infinity) this.queueFirstUntil = now() + KEPT_MS;
  }

  /** Calls back whenever a place becomes free. */
  watch(onRoom: () => void): void {
    this.onRoom = onRoom;
  }

  /** No place is given out from now on. */
  close(): void {
    this.size = 0;
  }
}
