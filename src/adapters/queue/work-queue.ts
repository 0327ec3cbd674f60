import type { StepgraphError } from "../../errors/stepgraph-error.js";

/**
 * Lets tenants take turns at the workers. A job names a tenant that has executions due, and a tenant has one job at
 * most. The database says which executions those are, so a job that is lost or repeated costs only time.
 */
export interface WorkQueue {
  /** Set while the queue can't be reached. */
  readonly problem: StepgraphError | undefined;
  /** Puts the tenant at the end of the line, unless it is in it. */
  offer(tenant: string): Promise<void>;
  /** Takes the first tenant out of the line. Undefined if none came for a while, or the queue is closed. */
  take(): Promise<string | undefined>;
  close(): Promise<void>;
}

/** For the embedded database, which only one process can open. */
export class MemoryQueue implements WorkQueue {
  readonly problem = undefined;
  private readonly line = new Set<string>();
  private wake: (() => void) | undefined;

  async offer(tenant: string): Promise<void> {
    this.line.add(tenant);
    this.wake?.();
  }

  async take(): Promise<string | undefined> {
    if (this.line.size === 0) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    const [tenant] = this.line;
    if (tenant !== undefined) this.line.delete(tenant);
    return tenant;
  }

  async close(): Promise<void> {
    this.wake?.();
  }
}
