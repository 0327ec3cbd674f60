import { setTimeout as sleep } from "node:timers/promises";
import { StepgraphError } from "../errors/stepgraph-error.js";

/** How long the last answers and events get to reach their clients. */
export const CLOSE_GRACE_MS = 1000;

/** Counts the operations under way, so that closing can let them finish before it cuts the rest off. */
export class Activity {
  private isClosing = false;
  private count = 0;
  private readonly cuts = new Set<() => void>();

  assertOpen(): void {
    if (this.isClosing) throw new StepgraphError("UNAVAILABLE", "The server is shutting down.");
  }

  begin(): void {
    this.count++;
  }

  end(): void {
    this.count--;
  }

  /** Has `cut` called at the end of closing. Gives the function that takes it back. */
  onClose(cut: () => void): () => void {
    this.cuts.add(cut);
    return () => this.cuts.delete(cut);
  }

  async close(): Promise<void> {
    this.isClosing = true;
    const deadline = performance.now() + CLOSE_GRACE_MS;
    while (this.count > 0 && performance.now() < deadline) await sleep(5);
    for (const cut of this.cuts) cut();
  }
}
