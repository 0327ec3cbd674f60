import type { Ended, Iteration } from "../engine/records.js";
import { quote } from "../graph/diagnostic.js";
import type { Plan, PlanNode } from "../graph/plan.js";
import type { ExecutionEvent } from "../runtime/history/events.js";
import type { NodeRun, NodeRunStatus } from "../runtime/history/node-run.js";
import { ReplyLines } from "./reply-lines.js";
import { printLines } from "./terminal.js";

const MAX_COLUMN_WIDTH = 24;
/** Of a node that runs many times, so many runs get a line, and so many failures. The rest are counted. */
const SHOWN_RUNS = 3;
const SHOWN_FAILURES = 10;
/** Counts come at this interval or, in a long run, each time that it has grown by a tenth. */
const COUNT_INTERVAL_MS = 2000;

interface Tally {
  name: string;
  begun: number;
  ended: number;
  reused: number;
  byStatus: Map<NodeRunStatus, number>;
}

function formatDuration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function formatRounds(iteration: Iteration): string {
  return iteration.map((index) => `[${index}]`).join("");
}

function describeOutcome({ status, origin, skipReason, attempts, durationMs, error }: NodeRun): string {
  if (status === "SKIPPED") return `skipped (${skipReason})`;
  const tries = attempts > 1 ? ` and ${attempts} attempts` : "";
  const reason = error ? `: ${error.code}: ${error.message}` : "";
  if (origin !== "EXECUTED") return `${status.toLowerCase()} (${origin.toLowerCase()})${reason}`;
  return `${status.toLowerCase()} in ${formatDuration(durationMs ?? 0)}${tries}${reason}`;
}

function describeTally({ ended, reused, byStatus }: Tally): string {
  const counts = [...byStatus].map(([status, count]) => `${formatCount(count)} ${status.toLowerCase()}`);
  return `${formatCount(ended)} runs in all: ${counts.join(", ")}${reused > 0 ? ` (${formatCount(reused)} reused)` : ""}`;
}

export function describeEnd({ status, error }: Ended, tookMs?: number): string {
  const where = error?.nodeId ? ` at node ${quote(error.nodeId)}${formatRounds(error.iteration ?? [])}` : "";
  const reason = error ? `: ${error.code}: ${error.message}` : ".";
  const took = tookMs === undefined ? "" : ` after ${formatDuration(tookMs)}`;
  return `The run ${status === "STOPPED" ? "was stopped" : status.toLowerCase()}${where}${took}${reason}`;
}

/** Tells of a run on standard error: a line when a node ends, and one before for a node that takes a while. */
export class Progress {
  private width: number;
  private startedAt = performance.now();
  private countedAt = this.startedAt;
  private lines: string[] = [];
  private readonly running = new Set<string>();
  private readonly tallies = new Map<PlanNode, Tally>();
  /** Those that have had runs without a line since the last count. */
  private readonly uncounted = new Set<Tally>();
  private readonly replies = new ReplyLines((label, line) => this.add(label, line));
  private isScheduled = false;
  private holds = 0;

  constructor(
    { nodes }: Plan,
    /** The file of a sub-workflow. */
    private readonly fileOf: (plan: Plan) => string | undefined,
  ) {
    const longest = nodes.reduce((width, { id, containers }) => Math.max(width, id.length + containers.length * 3), 0);
    this.width = Math.min(longest, MAX_COLUMN_WIDTH);
  }

  /** Such as `check`, `check[4]` in a loop, or `child.json/check` in a sub-workflow. */
  labelOf(plan: Plan, nodeId: string, iteration: Iteration = []): string {
    const file = this.fileOf(plan);
    return `${file === undefined ? "" : `${file}/`}${nodeId}${formatRounds(iteration)}`;
  }

  see(event: ExecutionEvent, plan: Plan): void {
    if (!("nodeId" in event)) return;
    if (event.type === "NodeOutputDelta" && !event.isReply) return;
    const tally = this.tallyOf(plan, event.nodeId);
    const label = tally.name + formatRounds(event.iteration);
    if (event.type === "NodeOutputDelta") this.replies.add(label, event);
    else if (event.type === "NodeExecuteAfter") this.noteEnd(tally, label, event.nodeRun);
    else if (++tally.begun <= SHOWN_RUNS) this.running.add(label);
    // Events come a commit at a time. A node that began and ended in the same one needs no line for its start.
    if (!this.isScheduled) queueMicrotask(() => this.flush());
    this.isScheduled = true;
  }

  /** Keeps lines back while a person types, until `release`. */
  hold(): void {
    this.replies.flush();
    this.flush();
    this.holds++;
  }

  release(): void {
    this.holds--;
    this.flush();
  }

  /** Times what follows from now on. */
  begin(): void {
    this.startedAt = performance.now();
    this.countedAt = this.startedAt;
  }

  /** Gives the totals of the nodes that ran many times, and counts afresh. */
  sumUp(): void {
    for (const tally of this.tallies.values()) if (tally.ended > SHOWN_RUNS) this.add(tally.name, describeTally(tally));
    this.tallies.clear();
    this.uncounted.clear();
    this.flush();
  }

  /** `cause` stands in for the last line, where the command itself stopped the run. */
  end(ended: Ended, cause?: string): void {
    this.sumUp();
    printLines(process.stderr, [cause ?? describeEnd(ended, performance.now() - this.startedAt)]);
  }

  private tallyOf(plan: Plan, nodeId: string): Tally {
    const node = plan.nodesById.get(nodeId) as PlanNode;
    const tally = this.tallies.get(node) ?? {
      name: this.labelOf(plan, nodeId),
      begun: 0,
      ended: 0,
      reused: 0,
      byStatus: new Map(),
    };
    this.tallies.set(node, tally);
    return tally;
  }

  private noteEnd(tally: Tally, label: string, run: NodeRun): void {
    this.replies.end(label);
    const alike = (tally.byStatus.get(run.status) ?? 0) + 1;
    tally.byStatus.set(run.status, alike);
    tally.ended++;
    if (run.origin === "REUSED") tally.reused++;
    this.running.delete(label);
    if (tally.ended > SHOWN_RUNS && (run.status !== "FAILED" || alike > SHOWN_FAILURES)) {
      this.uncounted.add(tally);
      return;
    }
    for (const line of run.logs) this.add(label, `log: ${line}`);
    this.add(label, describeOutcome(run));
  }

  private add(label: string, text: string): void {
    this.width = Math.max(this.width, Math.min(label.length, MAX_COLUMN_WIDTH));
    this.lines.push(`${label.padEnd(this.width)}  ${text}`);
  }

  private addCounts(): void {
    const now = performance.now();
    if (this.uncounted.size === 0 || now - this.countedAt < Math.max(COUNT_INTERVAL_MS, (now - this.startedAt) / 10))
      return;
    const counts = [...this.uncounted].map(({ name, ended }) => `${name} ${formatCount(ended)}`);
    this.lines.push(`Runs after ${formatDuration(now - this.startedAt)}: ${counts.join("; ")}`);
    this.uncounted.clear();
    this.countedAt = now;
  }

  private flush(): void {
    this.isScheduled = false;
    if (this.holds > 0) return;
    for (const label of this.running) this.add(label, "running");
    this.addCounts();
    printLines(process.stderr, this.lines);
    this.running.clear();
    this.lines = [];
  }
}
