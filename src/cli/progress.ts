import type { Ended } from "../engine/records.js";
import { quote } from "../graph/diagnostic.js";
import type { Plan } from "../graph/plan.js";
import type { ExecutionEvent } from "../runtime/history/events.js";
import type { NodeRun } from "../runtime/history/node-run.js";
import { printLines } from "./terminal.js";

const MAX_COLUMN_WIDTH = 24;

function formatDuration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

function describeOutcome({ status, skipReason, attempts, durationMs, error }: NodeRun): string {
  if (status === "SKIPPED") return `skipped (${skipReason})`;
  const tries = attempts > 1 ? ` and ${attempts} attempts` : "";
  const reason = error ? `: ${error.code}: ${error.message}` : "";
  return `${status.toLowerCase()} in ${formatDuration(durationMs ?? 0)}${tries}${reason}`;
}

/** Tells of a run on standard error: a line when a node ends, and one before for a node that takes a while. */
export class Progress {
  private readonly width: number;
  private readonly startedAt = performance.now();
  private lines: string[] = [];
  private readonly running = new Set<string>();
  private isScheduled = false;

  constructor({ nodes }: Plan) {
    const longest = nodes.reduce((width, { id }) => Math.max(width, id.length), 0);
    this.width = Math.min(longest, MAX_COLUMN_WIDTH);
  }

  see(event: ExecutionEvent): void {
    if (event.type === "NodeExecuteBefore") {
      this.running.add(event.nodeId);
    } else if (event.type === "NodeExecuteAfter") {
      this.running.delete(event.nodeId);
      for (const line of event.nodeRun.logs) this.add(event.nodeId, `log: ${line}`);
      this.add(event.nodeId, describeOutcome(event.nodeRun));
    }
    // Events come a commit at a time. A node that began and ended in the same one needs no line for its start.
    if (!this.isScheduled) queueMicrotask(() => this.flush());
    this.isScheduled = true;
  }

  end({ status, error }: Ended): void {
    const where = error?.nodeId ? ` at node ${quote(error.nodeId)}` : "";
    const reason = error ? `: ${error.code}: ${error.message}` : ".";
    const took = formatDuration(performance.now() - this.startedAt);
    const outcome = status === "STOPPED" ? "was stopped" : status.toLowerCase();
    this.lines.push(`The run ${outcome}${where} after ${took}${reason}`);
    this.flush();
  }

  private add(nodeId: string, text: string): void {
    this.lines.push(`${nodeId.padEnd(this.width)}  ${text}`);
  }

  private flush(): void {
    for (const nodeId of this.running) this.add(nodeId, "running");
    printLines(process.stderr, this.lines);
    this.running.clear();
    this.lines = [];
    this.isScheduled = false;
  }
}
