import type { Append } from "../store/journal/append.js";

/** Gets each commit of what it watches; undefined when something may have changed that it must read for itself. */
export type Listener = (append: Append | undefined) => void;

/** Watch this in place of an id for every commit that begins or ends a wait. */
export const ALL_WAITS = "waits";

/** Tells those who watch an execution or a workflow of its commits. It keeps nothing for them. */
export class Hub {
  isClosed = false;
  private readonly listeners = new Map<string, Set<Listener>>();

  /** `id` is an execution's or a workflow's. Gives the function that ends the watch. */
  watch(id: string, listener: Listener): () => void {
    const group = this.listeners.get(id) ?? new Set();
    this.listeners.set(id, group.add(listener));
    return () => {
      if (group.delete(listener) && group.size === 0) this.listeners.delete(id);
    };
  }

  publish(append: Append): void {
    if (this.listeners.size === 0) return;
    this.tell(append.execution.id, append);
    this.tell(append.execution.workflowId, append);
    if (append.waits === undefined) return;
    this.tell(ALL_WAITS, append);
    // A child's question shows on the executions above it.
    for (const id of append.execution.parent?.ancestors ?? []) this.nudge(id);
  }

  nudge(id: string): void {
    this.tell(id, undefined);
  }

  /** Wakes every listener one last time. */
  close(): void {
    this.isClosed = true;
    for (const id of [...this.listeners.keys()]) this.nudge(id);
  }

  private tell(id: string, append: Append | undefined): void {
    for (const listener of this.listeners.get(id) ?? []) listener(append);
  }
}
