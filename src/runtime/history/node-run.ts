import type {
  Began,
  ExecutionFailure,
  Failure,
  Finished,
  Iteration,
  JournalRecord,
  OutputOrigin,
  SkipReason,
} from "../../engine/records.js";
import { OUTPUT_PORT, type Plan, type PlanNode } from "../../graph/plan.js";
import type { Packed } from "../../store/journal/packed.js";
import type { Json } from "../../values/json.js";

export const NODE_RUN_STATUSES = ["RUNNING", "WAITING", "SUCCEEDED", "FAILED", "SKIPPED", "STOPPED"] as const;
export type NodeRunStatus = (typeof NODE_RUN_STATUSES)[number];

export type Unpack = (packed: Packed) => Json | Promise<Json>;

/** One node in one round, as its records tell it. Its values are loaded only when asked for. */
export class NodeRun {
  readonly nodeId: string;
  readonly iteration: Iteration;
  origin: OutputOrigin = "EXECUTED";
  status: NodeRunStatus = "RUNNING";
  skipReason: SkipReason | null = null;
  attempts = 1;
  /** While it waits for another attempt, why the last one failed. */
  error: ExecutionFailure | null = null;
  logs: string[] = [];
  /** In milliseconds since 1970. */
  startedAt: number | null;
  durationMs: number | null = null;
  private finished: Finished<Packed> | undefined;

  constructor(
    plan: Plan,
    /** That of its first event, which orders an execution's node runs. */
    readonly seq: number,
    private readonly first: Began<Packed> | Finished<Packed>,
    private readonly unpack: Unpack,
  ) {
    this.nodeId = (plan.nodes[first.node] as PlanNode).id;
    this.iteration = first.iteration;
    this.startedAt = first.at;
    this.apply(first);
  }

  /** The config with templates and wires filled in, secrets masked. */
  input(): Json | Promise<Json> {
    return this.unpack(this.first.input);
  }

  output(): Json | Promise<Json> {
    return this.finished ? this.unpack(this.finished.output) : null;
  }

  /** The ports by which its output went on: none, unless it succeeded or `onError` handled its failure. */
  get ports(): string[] {
    return this.finished?.ports ?? (this.status === "SUCCEEDED" ? [OUTPUT_PORT] : []);
  }

  /** What its error carries beside the message, such as an HTTP reply. */
  errorDetails(): Json | Promise<Json> {
    return this.finished?.details ? this.unpack(this.finished.details) : null;
  }

  /** A container's names the node inside it that failed. */
  private failureOf({ code, message, nodeId = this.nodeId, iteration = this.iteration }: Failure): ExecutionFailure {
    return { code, message, nodeId, iteration };
  }

  /** Takes in a later record of this run. */
  apply(record: JournalRecord<Packed>): void {
    if (record.kind === "attempted") {
      this.attempts++;
      this.status = "RUNNING";
    } else if (record.kind === "throttled") {
      this.attempts--;
      this.status = "WAITING";
    } else if (
      record.kind === "slept" ||
      record.kind === "backedOff" ||
      record.kind === "asked" ||
      record.kind === "awaited"
    ) {
      this.status = "WAITING";
      this.logs = record.logs ?? [];
      this.error = record.kind === "backedOff" ? this.failureOf(record.error) : null;
    } else if (record.kind === "finished") {
      const isSkipped = record.status === "SKIPPED";
      this.finished = record;
      this.status = record.status;
      this.origin = record.origin ?? "EXECUTED";
      this.skipReason = record.skipReason ?? null;
      this.attempts = record.attempts;
      this.error = record.error ? this.failureOf(record.error) : null;
      this.logs = record.logs ?? [];
      this.startedAt = isSkipped ? null : Math.round((record.at - record.durationMs) * 1000) / 1000;
      this.durationMs = isSkipped ? null : record.durationMs;
    }
  }
}
