import type { Ended } from "../../engine/records.js";
import type { Execution } from "../../store/executions.js";
import type { Append } from "../../store/journal/append.js";
import type { Log } from "../log.js";

const WINDOW_MS = 10_000;
const FAILURES_PER_WINDOW = 100;

function namesOf({ id, workflowId, version, tenant, mode, status }: Execution): object {
  return { executionId: id, workflowId, version, tenant, mode, status };
}

/** An error's message may quote data, so only its code and node are shown. */
function describeEnd(execution: Execution, { at, error }: Ended): object {
  const durationMs = Math.max(Math.floor(at) - execution.startedAt, 0);
  return { ...namesOf(execution), durationMs, ...(error && { code: error.code, nodeId: error.nodeId }) };
}

/** Logs the starts and ends of executions. A failure is the workflow's and not Stepgraph's, so it is no warning. */
export class ExecutionLog {
  private failures = 0;
  private window: NodeJS.Timeout | undefined;

  constructor(private readonly log: Log) {}

  see({ execution, records }: Append): void {
    if (records[0]?.kind === "started") {
      this.log.debug?.({ ...namesOf(execution), status: undefined }, "An execution started.");
    }
    const end = execution.finishedAt === null ? undefined : records.findLast((record) => record.kind === "ended");
    if (end === undefined) return;
    if (end.status === "FAILED" && this.admitFailure())
      this.log.info(describeEnd(execution, end), "An execution failed.");
    else this.log.debug?.(describeEnd(execution, end), "An execution ended.");
  }

  /** Says how many failures were left out, and begins to count anew. */
  flush(): void {
    const count = this.failures - FAILURES_PER_WINDOW;
    clearTimeout(this.window);
    this.window = undefined;
    this.failures = 0;
    try {
      if (count > 0) this.log.info({ count }, "More executions failed than are logged one by one.");
    } catch {
      // A host's logger that throws in a timer would end the process, and there is nowhere else to report it.
    }
  }

  private admitFailure(): boolean {
    this.window ??= setTimeout(() => this.flush(), WINDOW_MS).unref();
    return ++this.failures <= FAILURES_PER_WINDOW;
  }
}
